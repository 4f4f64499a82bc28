/* The SQLite file behind the store: opening it safely, and running statements. For store.c. */
#pragma once

#include <sqlite3.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "common/base/error.h"

/* Raise it with each change to the tables or to what they hold, and add a migration. */
#define DATABASE_VERSION 1
#define DATABASE_STATEMENTS 24

/* As stored in results.state. */
enum stored_state {
	STORED_DONE = 0,
	STORED_CHECKPOINT = 1, /* of a running session; it shows only if the daemon dies */
	STORED_INCOMPLETE = 2, /* an upload that has more to come */
};

struct database {
	char *directory;
	int lock_fd;
	sqlite3 *db; /* NULL until it is open */
	struct {
		const char *sql;
		sqlite3_stmt *statement;
	} prepared[DATABASE_STATEMENTS];
	int code; /* the first SQLite failure since database_open, or SQLITE_OK */
	char cause[256];
	atomic_uint set_aside; /* corrupt files */
};

/*
 * Open it unless it is open, and forget earlier failures. A corrupt file is set aside, and a new
 * one made. -EPROTO: it is from a newer version, or not ours, and has not been touched.
 */
int database_open(struct database *database, struct error *err);
void database_close(struct database *database);

/*
 * Bind the arguments to a statement, which is kept prepared: `sql` must be a literal. `types` has
 * 'i' for each int64_t and 't' for each string. After a failure, this and the next two do nothing.
 */
sqlite3_stmt *database_query(struct database *database, const char *sql, const char *types, ...);
/* Whether there is another row. A statement is reset at its end. */
bool database_step(struct database *database, sqlite3_stmt *statement);
/* Step to the end, and return the first column of the first row, or 0. */
int64_t database_finish(struct database *database, sqlite3_stmt *statement);
/* End an operation: roll back what is not committed, and turn a failure into err. */
int database_settle(struct database *database, struct error *err);
