/*
 * A large result travels and is stored in pieces: a head, then batches of runs or of one run's
 * intervals. A piece has the members that Append takes and GetResult gives.
 */
#pragma once

#include "common/model/result.h"
#include "common/wire/json_reader.h"
#include "common/wire/json_writer.h"

/* A piece is closed once it has this many bytes, so one large run or interval can exceed it. */
#define PIECE_SIZE ((size_t)64 * 1024)

/* Cuts a result up. */
struct piece_cursor {
	const struct result *result;
	bool intervals_only;             /* the runs are in the head */
	size_t first_variant, first_run; /* added to the indices, if the result is itself a piece */

	/* The rest starts as zero. */
	bool wrote_runs; /* in the last piece */
	size_t variant, run, interval;
	size_t runs_written; /* of this variant */
};

/* Write the next piece's members into the open object. False if there is none left. */
bool piece_next(struct piece_cursor *cursor, struct json_writer *w);
/* Add a piece to the result that its head began. */
void piece_apply(struct json_reader *r, struct json_object *piece, struct result *result);
