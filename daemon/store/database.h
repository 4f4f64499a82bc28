/* The SQLite file behind the store: opening it safely, and running statements. */
#pragma once

#include <sqlite3.h>
#include <stdatomic.h>

#include "daemon/store/folder.h"

/* Raise it with each change to the tables or to what they hold, and add a migration. */
#define DATABASE_VERSION 1
#define DATABASE_STATEMENTS 64
/* What a row is charged besides its JSON, for indexes and headers. */
#define DATABASE_ROW_BYTES 256

/* As stored in results.state. */
enum stored_state {
	STORED_DONE = 0,
	STORED_CHECKPOINT = 1, /* of a running session; it shows only if its daemon dies */
	STORED_INCOMPLETE = 2, /* half uploaded or half deleted; dropped if its daemon dies */
};

struct database {
	struct folder folder;
	sqlite3 *db;  /* NULL until it is open */
	bool has_log; /* it is in WAL mode */
	atomic_bool has_long_log;
	struct {
		const char *sql;
		sqlite3_stmt *statement;
	} prepared[DATABASE_STATEMENTS];
	int code; /* the first SQLite failure since database_open, or SQLITE_OK */
	char cause[256];
	char *damaged; /* the folder of a file that was set aside, until it has been salvaged */
	atomic_uint set_aside, replaced; /* files that were damaged, and that vanished */
};

/*
 * Open it unless it is open, and forget earlier failures. If the file is corrupt or has gone, a new
 * one is made. -EPROTO: it is from a newer version, or not ours, and has not been touched.
 */
int database_open(struct database *database, struct error *err);
/* Open a file that was set aside, for reading alone. `database` starts as zero. */
void database_open_damaged(struct database *database, const char *aside);
void database_disconnect(struct database *database);

/*
 * Bind the arguments to a statement, which is kept prepared: `sql` must be a literal. `types` has
 * 'i' for each int64_t and 't' for each string. After a failure, statements do nothing.
 */
sqlite3_stmt *database_query(struct database *database, const char *sql, const char *types, ...);
/* Whether there is another row. A statement is reset at its end. */
bool database_step(struct database *database, sqlite3_stmt *statement);
/* Step to the end, and return the first column of the first row, or 0. */
int64_t database_finish(struct database *database, sqlite3_stmt *statement);
#define DATABASE_RUN(database, ...)                                                                \
	database_finish((database), database_query((database), __VA_ARGS__))
/* Never NULL. */
const char *database_text(sqlite3_stmt *row, int column);
/* A column that holds a JSON object. If it does not, the file is corrupt, and this gives NULL. */
const char *database_json(struct database *database, sqlite3_stmt *row, int column);

/* Whether commits wait for the disk. One that does not is made durable by the next that does. */
void database_sync_commits(struct database *database, bool syncs);
void database_commit(struct database *database);
/* Copy what no reader needs of the log into the file. Commits are durable without it. */
void database_flush_log(struct database *database);
/* Empty the log into the file, so that the next transaction needs no new room for it. */
void database_rewind_log(struct database *database);
/* Give the file's unused pages back to the disk, if they are many. */
void database_shrink(struct database *database);
/*
 * End an operation: roll back what is not committed, and turn a failure into err. After -ENOSPC
 * and -EUCLEAN (the file was corrupt, or has gone) a second try may succeed.
 */
int database_settle(struct database *database, struct error *err);
