#include "daemon/store/database.h"

#include <assert.h>
#include <stdarg.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/log.h"
#include "common/base/text.h"

#define APPLICATION_ID 1885760878 /* "pfmn" */
#define BUSY_TIMEOUT_MS 10000
#define PAGE_BYTES 4096
#define GROWTH_BYTES (8 * PAGE_BYTES)
#define PAGES_WORTH_SHRINKING 32
/* A short log is soon written over, which syncs faster than growing it. */
#define USUAL_LOG_PAGES 128
/* From here on, a commit does not leave the flush for a quiet moment. */
#define MOST_LOG_PAGES 512
#define STRINGIFY(number) #number
#define TEXT_OF(macro) STRINGIFY(macro)

/* Entry N takes the file from version N to N + 1. A released one never changes. */
static const char *const migrations[DATABASE_VERSION] = {
	/* `key` orders the results; `head` is the Result without its pieces, as JSON. */
	"CREATE TABLE results (key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,"
	" owner INTEGER NOT NULL, state INTEGER NOT NULL, stored_at INTEGER NOT NULL,"
	" bytes INTEGER NOT NULL, created_at TEXT NOT NULL, title TEXT NOT NULL, head TEXT NOT NULL);"
	"CREATE INDEX results_by_owner ON results (owner, key);"
	"CREATE INDEX results_unfinished ON results (state) WHERE state != 0;"
	"CREATE TABLE tags (key INTEGER NOT NULL REFERENCES results ON DELETE CASCADE ON UPDATE CASCADE,"
	" position INTEGER NOT NULL, owner INTEGER NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL,"
	" PRIMARY KEY (key, position)) WITHOUT ROWID;"
	"CREATE INDEX tags_by_value ON tags (owner, name, value, key);"
	"CREATE TABLE pieces (number INTEGER PRIMARY KEY,"
	" id TEXT NOT NULL REFERENCES results (id) ON DELETE CASCADE,"
	" has_runs INTEGER NOT NULL, json TEXT NOT NULL);"
	"CREATE INDEX pieces_by_id ON pieces (id, number, has_runs);"
	"CREATE TABLE usage (owner INTEGER PRIMARY KEY, bytes INTEGER NOT NULL);"
	"CREATE TRIGGER result_added AFTER INSERT ON results BEGIN"
	" INSERT INTO usage VALUES (new.owner, new.bytes)"
	" ON CONFLICT (owner) DO UPDATE SET bytes = bytes + new.bytes; END;"
	"CREATE TRIGGER result_resized AFTER UPDATE OF bytes ON results BEGIN"
	" UPDATE usage SET bytes = bytes + new.bytes - old.bytes WHERE owner = new.owner; END;"
	"CREATE TRIGGER result_removed AFTER DELETE ON results BEGIN"
	" UPDATE usage SET bytes = bytes - old.bytes WHERE owner = old.owner; END;"
	"PRAGMA application_id = " TEXT_OF(APPLICATION_ID),
};

static bool succeeded(struct database *database, int code)
{
	if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE &&
	    database->code == SQLITE_OK) {
		int system_error = database->db ? sqlite3_system_errno(database->db) : 0;
		bool has_detail =
			system_error != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN);

		database->code = has_detail && (system_error == ENOSPC || system_error == EDQUOT)
					 ? SQLITE_FULL
					 : code;
		TEXT_COPY(database->cause,
			  has_detail ? strerror(system_error) : sqlite3_errmsg(database->db));
	}
	return database->code == SQLITE_OK;
}

static bool execute(struct database *database, const char *sql)
{
	return database->code == SQLITE_OK &&
	       succeeded(database, sqlite3_exec(database->db, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(struct database *database, const char *sql)
{
	FOREACH(slot, database->prepared, DATABASE_STATEMENTS) {
		if (!slot->sql && !succeeded(database, sqlite3_prepare_v2(database->db, sql, -1,
									  &slot->statement, NULL)))
			return NULL;
		slot->sql = slot->sql ?: sql;
		if (slot->sql == sql)
			return slot->statement;
	}
	assert(!"DATABASE_STATEMENTS is too small");
	return NULL;
}

sqlite3_stmt *database_query(struct database *database, const char *sql, const char *types, ...)
{
	sqlite3_stmt *statement = database->code == SQLITE_OK ? prepare(database, sql) : NULL;
	va_list args;

	if (!statement)
		return NULL;
	sqlite3_reset(statement);
	va_start(args, types);
	for (int i = 0; types[i]; i++) {
		if (types[i] == 'i')
			succeeded(database,
				  sqlite3_bind_int64(statement, i + 1, va_arg(args, int64_t)));
		else
			succeeded(database,
				  sqlite3_bind_text(statement, i + 1, va_arg(args, const char *),
						    -1, SQLITE_STATIC));
	}
	va_end(args);
	return statement;
}

bool database_step(struct database *database, sqlite3_stmt *statement)
{
	if (database->code != SQLITE_OK)
		return false;

	int code = sqlite3_step(statement);
	if (succeeded(database, code) && code == SQLITE_ROW)
		return true;
	sqlite3_reset(statement);
	return false;
}

int64_t database_finish(struct database *database, sqlite3_stmt *statement)
{
	int64_t first = 0;

	for (size_t row = 0; database_step(database, statement); row++)
		if (row == 0)
			first = sqlite3_column_int64(statement, 0);
	return first;
}

const char *database_text(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column) ?: "";
}

static void fail(struct database *database, int code, const char *cause)
{
	if (database->code != SQLITE_OK)
		return;
	database->code = code;
	TEXT_COPY(database->cause, cause);
}

/* SQLite notices any page of a long text being overwritten, except the last. */
const char *database_json(struct database *database, sqlite3_stmt *row, int column)
{
	const char *json = database_text(row, column);
	size_t size = sqlite3_column_bytes(row, column);

	if (json[0] == '{' && strlen(json) == size && json[size - 1] == '}')
		return json;
	fail(database, SQLITE_CORRUPT, "a result's text is damaged");
	return NULL;
}

void database_sync_commits(struct database *database, bool syncs)
{
	if (database->has_log)
		sqlite3_exec(database->db,
			     syncs ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL",
			     NULL, NULL, NULL);
}

static bool has_lost_files(const struct database *database)
{
	return folder_lost_database(&database->folder) || folder_lost_log(&database->folder);
}

void database_commit(struct database *database)
{
	/*
	 * New pages go to the log first. Claim their room in the file now, or a full disk could
	 * leave a log that can never be emptied, and with it no way to delete.
	 */
	sqlite3_int64 size = DATABASE_RUN(database, "PRAGMA page_count", "") * PAGE_BYTES;

	if (database->has_log && size > 0 &&
	    sqlite3_file_control(database->db, "main", SQLITE_FCNTL_SIZE_HINT, &size) != SQLITE_OK)
		fail(database, SQLITE_FULL, sqlite3_errstr(SQLITE_FULL));
	DATABASE_RUN(database, "COMMIT", "");
	if (folder_lost_database(&database->folder))
		fail(database, SQLITE_NOTFOUND, "it was deleted or replaced");
}

void database_flush_log(struct database *database)
{
	database->has_long_log = false;
	if (database->db)
		sqlite3_wal_checkpoint(database->db, NULL);
}

static int on_logged(void *context, sqlite3 *db, const char *name, int log_pages)
{
	struct database *database = context;

	database->has_long_log = log_pages >= USUAL_LOG_PAGES;
	if (log_pages >= MOST_LOG_PAGES)
		database_flush_log(database);
	return SQLITE_OK;
}

void database_rewind_log(struct database *database)
{
	/* Waiting for a reader, such as a backup, would hold up every user. */
	sqlite3_busy_timeout(database->db, 0);
	sqlite3_wal_checkpoint_v2(database->db, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
	sqlite3_busy_timeout(database->db, BUSY_TIMEOUT_MS);
}

void database_shrink(struct database *database)
{
	bool is_full = false;

	if (DATABASE_RUN(database, "PRAGMA freelist_count", "") < PAGES_WORTH_SHRINKING ||
	    !DATABASE_RUN(database, "PRAGMA auto_vacuum", ""))
		return;
	database_sync_commits(database, false);
	while (DATABASE_RUN(database, "PRAGMA freelist_count", "") > 0) {
		execute(database, is_full ? "PRAGMA incremental_vacuum(8)"
					  : "PRAGMA incremental_vacuum(256)");
		if (database->code == SQLITE_FULL && !is_full) {
			is_full = true;
			database->code = SQLITE_OK;
			folder_spend_reserve(&database->folder);
		}
		database_rewind_log(database);
	}
	database_sync_commits(database, true);
}

void database_disconnect(struct database *database)
{
	FOREACH(slot, database->prepared, DATABASE_STATEMENTS)
		sqlite3_finalize(slot->statement);
	memset(database->prepared, 0, sizeof(database->prepared));
	/* Closing removes the log by its name, which may now be another database's. */
	if (database->db && has_lost_files(database)) {
		sqlite3_wal_checkpoint_v2(database->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL,
					  NULL);
		sqlite3_db_config(database->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	}
	sqlite3_close(STEAL(database->db));
}

static bool is_corrupt(const struct database *database)
{
	return database->code == SQLITE_CORRUPT || database->code == SQLITE_NOTADB;
}

static void set_aside(struct database *database)
{
	/* Another daemon may have done it already. */
	bool is_still_there = !folder_lost_database(&database->folder);

	sqlite3_db_config(database->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	database_disconnect(database);
	if (!is_still_there)
		return;

	char *aside = folder_set_aside(&database->folder);
	log_error("%s/" FOLDER_DATABASE " is corrupt (%s)%s%s", database->folder.path,
		  database->cause,
		  aside ? "" : ", and cannot be set aside: ", aside ? "" : strerror(errno));
	database->set_aside += aside != NULL;
	free(database->damaged);
	database->damaged = aside;
}

int database_settle(struct database *database, struct error *err)
{
	FOREACH(slot, database->prepared, DATABASE_STATEMENTS)
		sqlite3_reset(slot->statement);
	if (database->db && !sqlite3_get_autocommit(database->db))
		sqlite3_exec(database->db, "ROLLBACK", NULL, NULL, NULL);
	if (database->code == SQLITE_OK)
		return 0;

	error_fill(err, ERROR_STORAGE_FAILED, "", "cannot use %s/" FOLDER_DATABASE ": %s",
		   database->folder.path, database->cause);
	if (database->code == SQLITE_FULL) {
		if (database->db)
			database_rewind_log(database);
		return error_advise(err, -ENOSPC,
				    "free some space on that disk, as with perfmonctl delete");
	}
	if (database->code == SQLITE_NOTFOUND)
		return error_advise(err, -EUCLEAN, "try again");
	if (!is_corrupt(database))
		return error_advise(err, -EIO, "check that folder's disk and permissions");
	set_aside(database);
	return error_advise(err, -EUCLEAN,
			    "what can be read is being kept; try again, and see perfmonctl list");
}

static int check_version(struct database *database, int64_t *ret_version, struct error *err)
{
	sqlite3_stmt *row = database_query(
		database,
		"SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version, pragma_application_id",
		"");
	if (!database_step(database, row))
		return 0;

	int64_t version = sqlite3_column_int64(row, 0);
	bool is_ours = sqlite3_column_int64(row, 1) == APPLICATION_ID && version > 0;
	bool is_new = version == 0 && sqlite3_column_int64(row, 2) == 0;
	sqlite3_reset(row);

	if (version > DATABASE_VERSION) {
		error_fill(err, ERROR_STORAGE_FAILED, "",
			   "%s/" FOLDER_DATABASE
			   " is from a newer perfmond: its format is %lld, and this one knows %d",
			   database->folder.path, (long long)version, DATABASE_VERSION);
		return error_advise(err, -EPROTO,
				    "install that release again, or move the file away");
	}
	if (!is_ours && !is_new) {
		error_fill(err, ERROR_STORAGE_FAILED, "",
			   "%s/" FOLDER_DATABASE " is some other program's database",
			   database->folder.path);
		return error_advise(err, -EPROTO, "move it away, or use another --state-dir");
	}
	*ret_version = version;
	return 0;
}

static int migrate(struct database *database, struct error *err)
{
	int64_t version = DATABASE_VERSION;

	/* Another private daemon may have come first. */
	execute(database, "BEGIN IMMEDIATE");
	int r = check_version(database, &version, err);
	if (r < 0)
		return r;
	for (; version < DATABASE_VERSION; version++)
		execute(database, migrations[version]);
	execute(database, "PRAGMA user_version = " TEXT_OF(DATABASE_VERSION) "; COMMIT");
	return 0;
}

/* Changing the journal mode does not wait for another process that is doing the same. */
static void set_journal_mode(struct database *database)
{
	/* The log's index is shared memory, which machines that mount one folder do not share. */
	database->has_log = !folder_is_on_network(&database->folder);
	const char *sql =
		database->has_log ? "PRAGMA journal_mode = WAL" : "PRAGMA journal_mode = TRUNCATE";
	int code = SQLITE_BUSY;

	for (int waited_ms = 0;
	     database->code == SQLITE_OK && code == SQLITE_BUSY && waited_ms < BUSY_TIMEOUT_MS;) {
		code = sqlite3_exec(database->db, sql, NULL, NULL, NULL);
		waited_ms += code == SQLITE_BUSY ? sqlite3_sleep(10) : 0;
	}
	succeeded(database, code);
}

static void open_file(struct database *database, const char *folder, int flags)
{
	AUTO_FREE char *path =
		xasprintf("%s%s/" FOLDER_DATABASE, folder[0] == '/' ? "" : "./", folder);

	database->code = SQLITE_OK;
	succeeded(database,
		  sqlite3_open_v2(path, &database->db, flags | SQLITE_OPEN_NOMUTEX, NULL));
	sqlite3_busy_timeout(database->db, BUSY_TIMEOUT_MS);
	/* Until the file is known to be ours, not even closing it may write to it. */
	sqlite3_db_config(database->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

void database_open_damaged(struct database *database, const char *aside)
{
	open_file(database, aside, SQLITE_OPEN_READONLY);
	/* With this, SQLite also reads a file that has lost its end. */
	execute(database, "PRAGMA writable_schema = ON");
}

/* Release 0.1 wrote one trigger in words that SQLite before 3.35 takes for corruption. */
static void reword_trigger(const char *folder)
{
	struct database database = { 0 };

	open_file(&database, folder, SQLITE_OPEN_READWRITE);
	execute(&database,
		"PRAGMA writable_schema = ON;"
		"UPDATE sqlite_master SET sql = replace(sql, 'CONFLICT DO', 'CONFLICT (owner) DO')"
		" WHERE name = 'result_added' AND instr(sql, 'CONFLICT DO')");
	database_disconnect(&database);
}

static int connect_to_file(struct database *database, struct error *err)
{
	struct folder *folder = &database->folder;
	int64_t version = 0;

	if (sqlite3_libversion_number() < 3035000)
		reword_trigger(folder->path);
	open_file(database, folder->path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
	folder_remember_files(folder);
	int r = check_version(database, &version, err);
	if (r == 0 && version == 0)
		execute(database, "PRAGMA page_size = " TEXT_OF(
					  PAGE_BYTES) "; PRAGMA auto_vacuum = INCREMENTAL");
	if (r == 0) {
		set_journal_mode(database);
		execute(database,
			"PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
			"PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608;"
			/* Zeroing freed pages would make deleting need as much room as it frees. */
			"PRAGMA secure_delete = FAST");
	}
	if (r == 0 && version < DATABASE_VERSION)
		r = migrate(database, err);
	r = r ?: database_settle(database, err);
	folder_remember_files(folder);
	if (r < 0) {
		database_disconnect(database);
		return r;
	}
	sqlite3_db_config(database->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
	sqlite3_wal_hook(database->db, on_logged, database);
	sqlite3_file_control(database->db, "main", SQLITE_FCNTL_CHUNK_SIZE, &(int){ GROWTH_BYTES });
	return 0;
}

int database_open(struct database *database, struct error *err)
{
	struct folder *folder = &database->folder;

	database->code = SQLITE_OK;
	if (database->db && !has_lost_files(database))
		return 0;
	if (database->db && folder_lost_database(folder)) {
		log_error("%s/" FOLDER_DATABASE " was deleted or replaced; opening it anew",
			  folder->path);
		database->replaced++;
		folder_close(folder);
	}
	database_disconnect(database);

	int r = folder_open(folder, err) ?: connect_to_file(database, err);
	if (r == -ENOSPC)
		folder_spend_reserve(folder);
	if (r == -ENOSPC || r == -EUCLEAN)
		r = connect_to_file(database, err);
	if (r < 0)
		folder_close(folder);
	return r;
}
