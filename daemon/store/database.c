#include "daemon/store/database.h"

#include <assert.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/text.h"

#define FILE_NAME "results.db"
#define APPLICATION_ID 1885760878 /* "pfmn" */
#define BUSY_TIMEOUT_MS 10000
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
	" ON CONFLICT DO UPDATE SET bytes = bytes + new.bytes; END;"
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

		database->code = code;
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

static void disconnect(struct database *database)
{
	FOREACH(slot, database->prepared, DATABASE_STATEMENTS)
		sqlite3_finalize(slot->statement);
	memset(database->prepared, 0, sizeof(database->prepared));
	sqlite3_close(STEAL(database->db));
}

void database_close(struct database *database)
{
	disconnect(database);
	close_fd(&database->lock_fd);
}

static bool is_corrupt(const struct database *database)
{
	return database->code == SQLITE_CORRUPT || database->code == SQLITE_NOTADB;
}

/* Move the files into a new folder, as they are, where SQLite's own tools can still open them. */
static void set_aside(struct database *database)
{
	static const char *const files[] = { FILE_NAME "-wal", FILE_NAME "-shm", FILE_NAME };
	AUTO_FREE char *now = clock_format(clock_realtime_ns());
	AUTO_FREE char *folder = xasprintf("%s/corrupt-%.10s-XXXXXX", database->directory, now);

	sqlite3_db_config(database->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	disconnect(database);
	bool moved = mkdtemp(folder);
	FOREACH(file, files, ARRAY_SIZE(files)) {
		AUTO_FREE char *to = xasprintf("%s/%s", folder, *file);

		moved = moved &&
			(renameat(database->lock_fd, *file, AT_FDCWD, to) == 0 || errno == ENOENT);
	}
	if (!moved) {
		log_error("%s/" FILE_NAME " is corrupt, and cannot be set aside: %s",
			  database->directory, strerror(errno));
		return;
	}
	database->set_aside++;
	log_error("%s/" FILE_NAME
		  " is corrupt (%s); it is kept in %s, and a new one takes its place",
		  database->directory, database->cause, folder);
}

int database_settle(struct database *database, struct error *err)
{
	FOREACH(slot, database->prepared, DATABASE_STATEMENTS)
		sqlite3_reset(slot->statement);
	if (database->db && !sqlite3_get_autocommit(database->db))
		sqlite3_exec(database->db, "ROLLBACK", NULL, NULL, NULL);
	if (database->code == SQLITE_OK)
		return 0;

	error_fill(err, ERROR_STORAGE_FAILED, "", "cannot use %s/" FILE_NAME ": %s",
		   database->directory, database->cause);
	if (database->code == SQLITE_FULL) {
		/* The log can then be written over from its start, which is room enough to delete.
		 */
		sqlite3_wal_checkpoint_v2(database->db, NULL, SQLITE_CHECKPOINT_RESTART, NULL,
					  NULL);
		return error_advise(err, -ENOSPC, "free some space on that disk");
	}
	if (!is_corrupt(database))
		return error_advise(err, -EIO, "check that folder's disk and permissions");
	set_aside(database);
	return error_advise(err, -EUCLEAN, "the daemon's log says where the damaged file is kept");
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
			   "%s/" FILE_NAME
			   " is from a newer perfmond: its format is %lld, and this one knows %d",
			   database->directory, (long long)version, DATABASE_VERSION);
		return error_advise(err, -EPROTO,
				    "install that release again, or move the file away");
	}
	if (!is_ours && !is_new) {
		error_fill(err, ERROR_STORAGE_FAILED, "",
			   "%s/" FILE_NAME " is some other program's database",
			   database->directory);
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

/* What an earlier daemon left unfinished. A daemon that still runs holds the folder's lock. */
static void recover(struct database *database)
{
	if (flock(database->lock_fd, LOCK_EX | LOCK_NB) == 0 && database->code == SQLITE_OK) {
		execute(database, "DELETE FROM results WHERE state != 0 AND state = 2;"
				  "UPDATE results SET state = 0 WHERE state != 0");
		/* On a full disk, what is stored can still be read. */
		if (!is_corrupt(database))
			database->code = SQLITE_OK;
	}
	flock(database->lock_fd, LOCK_SH);
}

/* Switching to WAL does not wait for another process that is doing the same. */
static void enter_wal_mode(struct database *database)
{
	int code = SQLITE_BUSY;

	for (int waited_ms = 0;
	     database->code == SQLITE_OK && code == SQLITE_BUSY && waited_ms < BUSY_TIMEOUT_MS;) {
		code = sqlite3_exec(database->db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
		waited_ms += code == SQLITE_BUSY ? sqlite3_sleep(10) : 0;
	}
	succeeded(database, code);
}

static int connect_to_file(struct database *database, struct error *err)
{
	AUTO_FREE char *path = xasprintf(
		"%s%s/" FILE_NAME, database->directory[0] == '/' ? "" : "./", database->directory);
	int64_t version = 0;

	database->code = SQLITE_OK;
	succeeded(database,
		  sqlite3_open_v2(path, &database->db,
				  SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
				  NULL));
	sqlite3_busy_timeout(database->db, BUSY_TIMEOUT_MS);
	/* Until the file is known to be ours, not even closing it may write to it. */
	sqlite3_db_config(database->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	int r = check_version(database, &version, err);
	if (r == 0) {
		enter_wal_mode(database);
		execute(database,
			"PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
			"PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608;"
			/* A short log is soon written over, which syncs faster than growing it. */
			"PRAGMA wal_autocheckpoint = 128");
	}
	if (r == 0 && version < DATABASE_VERSION)
		r = migrate(database, err);
	if (r == 0) {
		recover(database);
		r = database_settle(database, err);
	}
	if (r < 0)
		disconnect(database);
	else
		sqlite3_db_config(database->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
	return r;
}

int database_open(struct database *database, struct error *err)
{
	database->code = SQLITE_OK;
	if (database->db)
		return 0;

	if (database->lock_fd < 0) {
		int r = file_make_directories(database->directory, S_IRWXU);

		database->lock_fd = open(database->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (database->lock_fd < 0) {
			error_fill(err, ERROR_STORAGE_FAILED, "",
				   "cannot use the state directory %s: %s", database->directory,
				   strerror(r < 0 ? -r : errno));
			return error_advise(
				err, -EIO,
				"the daemon must be able to write there without any capability");
		}
	}
	int r = connect_to_file(database, err);
	return r == -EUCLEAN ? connect_to_file(database, err) : r;
}
