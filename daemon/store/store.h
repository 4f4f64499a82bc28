/*
 * Stored results. All functions but store_health and store_has_long_log wait for the disk, so they
 * belong on one worker thread. A result is its owner's and root's; to anyone else it is
 * ERROR_NOT_FOUND.
 */
#pragma once

#include <sys/types.h>

#include "common/model/result.h"
#include "common/wire/piece.h"
#include "daemon/store/database.h"

#define ID_LENGTH 12

struct id {
	char text[ID_LENGTH + 1];
};

/* Random, so that an id tells nothing of what others do, and is never used twice. */
struct id id_new(void);
/* Fill err with an ERROR_NOT_FOUND. Returns -ENOENT. */
int id_not_found(const char *id, struct error *err);

struct store;

/* The file is opened by store_open, or on first use; after a failure, each use tries again. */
struct store *store_new(const char *directory);
int store_open(struct store *store, struct error *err);
void store_free(struct store *store);

struct store_health {
	bool ok; /* the last use worked */
	unsigned failures;
	unsigned set_aside, replaced; /* files that were damaged, and that vanished under us */
};

struct store_health store_health(const struct store *store);
/* For any thread: whether store_flush_log would spare a later write some waiting. */
bool store_has_long_log(const struct store *store);
void store_flush_log(struct store *store);

struct stored_piece {
	char *json; /* an object; see common/wire/piece.h */
	enum piece_kind kind;
};

/*
 * One transaction: all of it is stored, or none. It is synced, unless it is incomplete. A write may
 * extend a checkpoint that has meanwhile become a result because its daemon ended.
 */
struct store_write {
	struct id id;
	uid_t owner;
	enum stored_state state;
	/* Owned; its head is stored. NULL to add pieces to an earlier write. */
	struct result *result;
	bool drops_pieces; /* it starts afresh; otherwise -ESTALE if the earlier writes are gone */
	size_t n_replaced_pieces; /* first delete this many of the newest */
	struct stored_piece *pieces;
	size_t n_pieces;
	uint64_t result_limit, owner_limit, machine_limit;
};

/* Takes the limits from the settings, so call it on the loop's thread. */
struct store_write store_write_begin(struct id id, uid_t owner, enum stored_state state);
/* Add the pieces that the cursor has left. */
void store_write_add_pieces(struct store_write *write, struct piece_cursor *cursor);
void store_write_clear(struct store_write *write);
int store_write(struct store *store, struct store_write *write, struct error *err);
/* An unfinished write will not go on: a checkpoint becomes a result, and an upload is dropped. */
int store_abandon(struct store *store, const char *id, struct error *err);

/*
 * Append to `into` the JSON of a result with all its runs but no intervals. -EMSGSIZE, as an
 * ERROR_EXPECTED_MORE, if that is over `limit` bytes.
 */
int store_read_totals(struct store *store, const char *id, uid_t caller, size_t limit,
		      struct buffer *into, struct error *err);

/* Set the first group; the rest starts as zero. */
struct store_reader {
	const char *id;
	uid_t caller;
	bool skips_intervals;
	bool takes_parts; /* if not, pieces of parts are merged into the head */

	int64_t position; /* 0 until the head has been read */
	unsigned kinds;   /* a bit for each kind of piece that is still to come */
};

/*
 * Put into `into`, which is empty, the JSON of the head, and at each later call that of the next
 * piece. Returns 1 if another follows.
 */
int store_read_next(struct store *store, struct store_reader *reader, struct buffer *into,
		    struct error *err);

struct store_query {
	uid_t caller;
	bool all_users;
	const struct dict *tags;
	const char *before; /* may be NULL */
	size_t limit;
};

/* `into` starts empty. */
int store_list(struct store *store, const struct store_query *query, struct entries *into,
	       struct error *err);
/* Append what every user should know of the store's past: that it was found damaged. */
void store_warnings(const struct store *store, struct strv *into);

struct stored_usage {
	uid_t owner;
	uint64_t bytes;
};

/* Of each user who has stored something. The caller frees the array. */
int store_usage(struct store *store, struct stored_usage **ret_items, size_t *ret_n,
		struct error *err);
/* It works on a full disk too. */
int store_delete(struct store *store, const char *id, uid_t caller, struct error *err);
/* Delete what was stored longer ago than this. */
int store_expire(struct store *store, uint64_t age_ns, struct error *err);
