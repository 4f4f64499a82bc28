/*
 * A large result travels and is stored in pieces: a head, then batches of runs, of one run's
 * intervals, or of one run's parts. A piece has the members that Append takes and GetResult gives.
 */
#pragma once

#include "common/model/result.h"
#include "common/wire/json_reader.h"
#include "common/wire/json_writer.h"

/* A piece is closed once it has this many bytes, so one large run or interval can exceed it. */
#define PIECE_SIZE ((size_t)64 * 1024)

/* As stored in pieces.has_runs. */
enum piece_kind {
	PIECE_INTERVALS = 0,
	PIECE_RUNS = 1,
	PIECE_HEAD = 2,  /* of an upload, until that is complete */
	PIECE_PARTS = 3, /* it has no "variant" of its own, so that release 0.1 refuses it */
};

/* Cuts a result up. */
struct piece_cursor {
	const struct result *result;
	bool intervals_only;             /* the runs are in the head */
	bool splits_parts;               /* those of a run that has very many */
	bool packs_runs;                 /* as Append's packedRuns */
	size_t first_variant, first_run; /* added to the indices, if the result is itself a piece */

	/* The rest starts as zero. */
	enum piece_kind kind; /* of the last piece */
	size_t variant, run, interval;
	size_t runs_written; /* of this variant */
	size_t parts_left;   /* of the last of those */
};

/* Write the next piece's members into the open object. False if there is none left. */
bool piece_next(struct piece_cursor *cursor, struct json_writer *w);
bool piece_would_split_parts(const struct run *run);
/* Write the member of a piece of parts, with as many as fill it. Returns how many that was. */
size_t piece_write_parts(struct json_writer *w, size_t variant, size_t run,
			 const struct part *parts, size_t n);
/* Append the runs of the member "packedRuns", if there is one. */
void piece_unpack_runs(struct json_reader *r, struct json_object *piece, struct variant *into);
/* Add a piece to the result that its head began. */
void piece_apply(struct json_reader *r, struct json_object *piece, struct result *result);
