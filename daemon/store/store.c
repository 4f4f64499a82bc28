#include "daemon/store/store.h"

#include <sys/random.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/wire/decode.h"
#include "common/wire/encode.h"
#include "daemon/policy/policy.h"
#include "daemon/policy/settings.h"
#include "daemon/store/salvage.h"

/* A summary takes time with the square of the number of metrics, which a client chooses. */
#define MOST_SUMMARISED 128
/* For a client that needs all of a run in one reply. */
#define MOST_MERGED_BYTES ((size_t)32 << 20)
#define ENTRY_COLUMNS "SELECT r.key, r.id, r.owner, r.created_at, r.title, r.stored_at "

struct store {
	struct database database;
	atomic_bool failing;
	atomic_uint failures;
};

struct id id_new(void)
{
	/* Without the letters that look like digits. */
	static const char alphabet[] = "0123456789abcdefghjkmnpqrstvwxyz";
	struct id id = { 0 };

	if (TEMP_FAILURE_RETRY(getrandom(id.text, ID_LENGTH, GRND_INSECURE)) != ID_LENGTH &&
	    TEMP_FAILURE_RETRY(getrandom(id.text, ID_LENGTH, 0)) != ID_LENGTH)
		abort();
	FOREACH(c, &id.text[0], ID_LENGTH)
		*c = alphabet[(unsigned char)*c % (sizeof(alphabet) - 1)];
	return id;
}

int id_not_found(const char *id, struct error *err)
{
	return error_raise(err, -ENOENT, ERROR_NOT_FOUND, id, "%s", "");
}

struct store *store_new(const char *directory)
{
	struct store *store = NEW(struct store);

	store->database.folder =
		(struct folder){ xstrdup(directory), .claim_fd = -1, .probe_fd = -1 };
	return store;
}

void store_free(struct store *store)
{
	if (!store)
		return;
	database_disconnect(&store->database);
	folder_close(&store->database.folder);
	free(store->database.folder.path);
	free(store->database.damaged);
	free(store);
}

struct store_health store_health(const struct store *store)
{
	return (struct store_health){ !store->failing, store->failures, store->database.set_aside,
				      store->database.replaced };
}

bool store_has_long_log(const struct store *store)
{
	return store->database.has_long_log;
}

void store_flush_log(struct store *store)
{
	database_flush_log(&store->database);
}

static int note_outcome(struct store *store, int r)
{
	store->failing = r < 0;
	store->failures += r < 0;
	return r;
}

static int open_database(struct database *db, struct error *err)
{
	int r = database_open(db, err);

	if (r == 0 && db->damaged) {
		AUTO_FREE char *aside = STEAL(db->damaged);

		salvage_copy(db, aside);
		r = database_open(db, err);
	}
	return r;
}

/*
 * Open the database, evaluate `operation`, and give what it gave, unless the database has failed.
 * After a failure that has been mended, such as a damaged file, it is evaluated once more.
 */
#define PERFORM(store, err, operation)                                                             \
	({                                                                                         \
		int outcome_ = 0, failure_, tries_ = 0;                                            \
		do {                                                                               \
			failure_ = open_database(&(store)->database, (err));                       \
			if (failure_ < 0)                                                          \
				break;                                                             \
			outcome_ = (operation);                                                    \
			failure_ = database_settle(&(store)->database, (err));                     \
		} while ((failure_ == -EUCLEAN || failure_ == -ENOSPC) && ++tries_ < 2);           \
		note_outcome((store), failure_) ?: outcome_;                                       \
	})

/* A checkpoint becomes a result, and an upload is dropped. */
static int end_unfinished(struct database *db, const char *id)
{
	DATABASE_RUN(db, "DELETE FROM results WHERE id = ?1 AND state = 2", "t", id);
	DATABASE_RUN(db, "UPDATE results SET state = 0 WHERE id = ?1 AND state != 0", "t", id);
	return 0;
}

/* End what daemons that have died left unfinished. */
static int recover(struct database *db)
{
	SCOPED(strv) struct strv orphans = { 0 };
	sqlite3_stmt *row = database_query(db, "SELECT id FROM results WHERE state != 0", "");

	while (database_step(db, row))
		if (!folder_is_claimed(&db->folder, database_text(row, 0)))
			strv_add(&orphans, database_text(row, 0));
	FOREACH(id, orphans.items, orphans.n)
		end_unfinished(db, *id);
	/* On a disk that takes no writes, what is stored can still be read. */
	if (orphans.n > 0 && db->code != SQLITE_CORRUPT)
		db->code = SQLITE_OK;
	return 0;
}

int store_open(struct store *store, struct error *err)
{
	int r = PERFORM(store, err, recover(&store->database));

	if (r == 0)
		folder_keep_reserve(&store->database.folder);
	return r;
}

static bool has_few_metrics(const struct variant *variant)
{
	SCOPED(strv) struct strv names = { 0 };

	FOREACH(run, variant->runs, variant->n_runs) {
		FOREACH(value, run->metrics.values, run->metrics.n) {
			if (!strv_contains(&names, value->name))
				strv_add(&names, value->name);
			if (names.n > MOST_SUMMARISED)
				return false;
		}
	}
	return true;
}

static void encode_totals(const struct result *result, bool has_all_runs, struct buffer *into)
{
	bool summarises = has_all_runs;

	FOREACH(variant, result->variants, result->n_variants)
		summarises = summarises && has_few_metrics(variant);
	encode_result(&(struct json_writer){ .out = into }, NULL, result,
		      summarises ? ENCODE_SUMMARY : 0);
}

struct store_write store_write_begin(struct id id, uid_t owner, enum stored_state state)
{
	uint64_t machine_limit = settings.numbers[MAX_STORED];

	return (struct store_write){
		.id = id,
		.owner = owner,
		.state = state,
		.result_limit = settings.numbers[MAX_RESULT_SIZE],
		.owner_limit = settings.numbers[MAX_STORED_PER_USER],
		.machine_limit = owner == 0 ? machine_limit : settings_less_reserve(machine_limit),
	};
}

void store_write_add_pieces(struct store_write *write, struct piece_cursor *cursor)
{
	for (;;) {
		SCOPED(buffer) struct buffer json = { 0 };
		struct json_writer w = { .out = &json };

		jw_object(&w, NULL);
		if (!piece_next(cursor, &w))
			return;
		jw_end_object(&w);
		*PUSH(write->pieces, write->n_pieces) =
			(struct stored_piece){ buffer_steal(&json), cursor->kind };
	}
}

void store_write_clear(struct store_write *write)
{
	FOREACH(piece, write->pieces, write->n_pieces)
		free(piece->json);
	free(STEAL(write->pieces));
	write->n_pieces = 0;
	result_free(STEAL(write->result));
}

/*
 * Each change to a row writes all of it again. So while an upload lasts, its head waits among the
 * pieces, as a PIECE_HEAD, and its row stays small.
 */
static void write_head(struct database *db, const struct store_write *write)
{
	const struct result *result = write->result;
	const char *id = write->id.text;
	bool is_upload = write->state == STORED_INCOMPLETE;
	AUTO_FREE char *title = result_title(result);
	SCOPED(buffer) struct buffer head = { 0 };

	encode_totals(result, !is_upload, &head);
	if (!write->drops_pieces) {
		DATABASE_RUN(db,
			     "UPDATE results SET head = ?2,"
			     " bytes = bytes + ?3 - length(CAST(head AS BLOB)) WHERE id = ?1",
			     "tti", id, head.data, (int64_t)head.size);
		return;
	}
	DATABASE_RUN(
		db,
		"INSERT INTO results (id, owner, state, stored_at, bytes, created_at, title, head)"
		" VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
		"tiiiittt", id, (int64_t)write->owner, (int64_t)write->state,
		(int64_t)clock_realtime_ns(),
		(int64_t)(head.size + strlen(title) + strlen(result->created_at) +
			  DATABASE_ROW_BYTES * (1 + result->tags.n)),
		result->created_at, title, is_upload ? "" : head.data);
	FOREACH(tag, result->tags.items, result->tags.n)
		DATABASE_RUN(
			db,
			"INSERT INTO tags SELECT key, ?2, owner, ?3, ?4 FROM results WHERE id = ?1",
			"titt", id, (int64_t)(tag - result->tags.items), tag->key, tag->value);
	if (is_upload)
		DATABASE_RUN(db, "INSERT INTO pieces (id, has_runs, json) VALUES (?1, 2, ?2)", "tt",
			     id, head.data);
}

/* Bring the row of an earlier write up to date, and to the front of the lists. */
static void renew_row(struct database *db, const struct store_write *write)
{
	const char *id = write->id.text;

	DATABASE_RUN(
		db,
		"UPDATE results SET key = (SELECT max(key) + 1 FROM results), state = ?2,"
		" stored_at = ?3,"
		" head = coalesce((SELECT json FROM pieces WHERE id = ?1 AND has_runs = 2), head)"
		" WHERE id = ?1",
		"tii", id, (int64_t)write->state, (int64_t)clock_realtime_ns());
	DATABASE_RUN(db, "DELETE FROM pieces WHERE id = ?1 AND has_runs = 2", "t", id);
}

#define NEWEST_PIECES "(SELECT number FROM pieces WHERE id = ?1 ORDER BY number DESC LIMIT ?2)"

/* Returns the bytes that they were charged. */
static int64_t delete_newest_pieces(struct database *db, const char *id, int64_t n)
{
	int64_t bytes = DATABASE_RUN(
		db,
		"SELECT sum(length(CAST(json AS BLOB)) + ?3) FROM pieces WHERE number IN " NEWEST_PIECES,
		"tii", id, n, (int64_t)DATABASE_ROW_BYTES);

	DATABASE_RUN(db, "DELETE FROM pieces WHERE number IN " NEWEST_PIECES, "ti", id, n);
	return bytes;
}

static int check_usage(struct database *db, const struct store_write *write, uint64_t bytes,
		       struct error *err)
{
	uint64_t of_owner = DATABASE_RUN(db, "SELECT bytes FROM usage WHERE owner = ?1", "i",
					 (int64_t)write->owner);
	uint64_t of_all = DATABASE_RUN(db, "SELECT sum(bytes) FROM usage", "");

	if (bytes > write->result_limit)
		return settings_refuse(MAX_RESULT_SIZE, bytes, write->result_limit, err);
	if (of_owner > write->owner_limit)
		return settings_refuse(MAX_STORED_PER_USER, of_owner, write->owner_limit, err);
	if (of_all > write->machine_limit)
		return settings_refuse(MAX_STORED, of_all, write->machine_limit, err);
	return 0;
}

static int write_rows(struct database *db, const struct store_write *write, struct error *err)
{
	const char *id = write->id.text;
	int64_t added = 0;

	if (write->state != STORED_DONE)
		folder_claim(&db->folder, id, true);
	if (write->state == STORED_INCOMPLETE)
		database_sync_commits(db, false);
	DATABASE_RUN(db, "BEGIN IMMEDIATE", "");
	if (write->drops_pieces)
		DATABASE_RUN(db, "DELETE FROM results WHERE id = ?1 AND owner = ?2", "ti", id,
			     (int64_t)write->owner);
	else if (!DATABASE_RUN(db, "SELECT 1 FROM results WHERE id = ?1 AND owner = ?2", "ti", id,
			       (int64_t)write->owner))
		return error_raise(err, -ESTALE, ERROR_STORAGE_FAILED, "",
				   "the store has lost the beginning of result %s", id);
	if (write->result)
		write_head(db, write);
	if (!write->drops_pieces && write->state != STORED_INCOMPLETE)
		renew_row(db, write);

	if (write->n_replaced_pieces > 0)
		added -= delete_newest_pieces(db, id, (int64_t)write->n_replaced_pieces);
	FOREACH(piece, write->pieces, write->n_pieces)
		added += (int64_t)strlen(piece->json) + DATABASE_ROW_BYTES;
	if (added != 0)
		DATABASE_RUN(db, "UPDATE results SET bytes = bytes + ?2 WHERE id = ?1", "ti", id,
			     added);
	int r = check_usage(db, write,
			    DATABASE_RUN(db, "SELECT bytes FROM results WHERE id = ?1", "t", id),
			    err);
	if (r < 0)
		return r;
	FOREACH(piece, write->pieces, write->n_pieces)
		DATABASE_RUN(db, "INSERT INTO pieces (id, has_runs, json) VALUES (?1, ?2, ?3)",
			     "tit", id, (int64_t)piece->kind, piece->json);
	database_commit(db);
	return 0;
}

int store_write(struct store *store, struct store_write *write, struct error *err)
{
	struct database *db = &store->database;

	if (write->result)
		string_set(&write->result->id, write->id.text);
	int r = PERFORM(store, err, write_rows(db, write, err));
	if (db->db && write->state == STORED_INCOMPLETE)
		database_sync_commits(db, true);
	if (r < 0)
		return r;
	if (write->state == STORED_DONE)
		folder_claim(&db->folder, write->id.text, false);
	folder_keep_reserve(&db->folder);
	return 0;
}

int store_abandon(struct store *store, const char *id, struct error *err)
{
	struct database *db = &store->database;

	/* If this fails, the row is left unclaimed, for a later try. The store's health stays. */
	folder_claim(&db->folder, id, false);
	return open_database(db, err) ?: end_unfinished(db, id) ?: database_settle(db, err);
}

/* The result's key, or a negative errno. */
static int64_t find(struct database *db, const char *id, uid_t caller, struct error *err)
{
	sqlite3_stmt *row =
		database_query(db, "SELECT key, owner, state FROM results WHERE id = ?1", "t", id);

	if (!database_step(db, row) || !policy_may_see(caller, (uid_t)sqlite3_column_int64(row, 1)))
		return id_not_found(id, err);

	int64_t key = sqlite3_column_int64(row, 0), state = sqlite3_column_int64(row, 2);
	sqlite3_reset(row);
	if (state == STORED_INCOMPLETE ||
	    (state == STORED_CHECKPOINT && folder_is_claimed(&db->folder, id)))
		return id_not_found(id, err);
	return key;
}

static int read_head(struct database *db, const char *id, uid_t caller, struct buffer *into,
		     struct error *err)
{
	int64_t key = find(db, id, caller, err);
	if (key < 0)
		return -ENOENT;

	sqlite3_stmt *row = database_query(db, "SELECT head FROM results WHERE key = ?1", "i", key);
	const char *head = database_step(db, row) ? database_json(db, row, 0) : NULL;
	if (!head)
		return id_not_found(id, err);
	buffer_truncate(into, 0);
	buffer_puts(into, head);
	return 0;
}

static int parse_stored(const char *text, struct result **result, struct error *err)
{
	AUTO_JSON struct json_object *json = NULL;
	struct json_reader reader = { .err = err };

	if (json_parse(text, strlen(text), SIZE_MAX, &json, err) < 0)
		reader.failed = true;
	else if (*result)
		piece_apply(&reader, json, *result);
	else
		*result = decode_result(&reader, json);
	if (!reader.failed)
		return 0;
	return error_raise(err, -EUCLEAN, ERROR_STORAGE_FAILED, "",
			   "a stored result is damaged: %s", err->message);
}

static int read_totals(struct database *db, const char *id, uid_t caller, size_t limit,
		       struct buffer *into, struct error *err)
{
	AUTO(result) struct result *result = NULL;
	SCOPED(buffer) struct buffer head = { 0 };

	int r = read_head(db, id, caller, &head, err);
	sqlite3_stmt *row = database_query(
		db, "SELECT json FROM pieces WHERE id = ?1 AND has_runs ORDER BY number", "t", id);
	for (size_t bytes = head.size; r == 0 && database_step(db, row);) {
		bytes += sqlite3_column_bytes(row, 0);
		if (bytes > limit)
			return error_raise(err, -EMSGSIZE, ERROR_EXPECTED_MORE, "", "%s", "");
		if (!result)
			r = parse_stored(head.data, &result, err);
		if (r == 0)
			r = parse_stored(database_json(db, row, 0) ?: "", &result, err);
	}
	if (db->code != SQLITE_OK)
		return r;
	if (r == 0 && result)
		encode_totals(result, true, into);
	else if (r == 0)
		buffer_append(into, head.data, head.size);
	return r;
}

int store_read_totals(struct store *store, const char *id, uid_t caller, size_t limit,
		      struct buffer *into, struct error *err)
{
	return PERFORM(store, err, read_totals(&store->database, id, caller, limit, into, err));
}

/* The number of the first piece of one of these kinds from `first` on, or 0. */
static int64_t next_piece(struct database *db, const char *id, int64_t first, unsigned kinds)
{
	return DATABASE_RUN(db,
			    "SELECT number FROM pieces WHERE id = ?1 AND number >= ?2"
			    " AND ?3 >> has_runs & 1 ORDER BY number LIMIT 1",
			    "tii", id, first, (int64_t)kinds);
}

static int read_piece(struct database *db, const char *id, int64_t number, struct buffer *into,
		      struct error *err)
{
	sqlite3_stmt *row = database_query(
		db, "SELECT json FROM pieces WHERE number = ?1 AND id = ?2", "it", number, id);

	if (!database_step(db, row))
		return id_not_found(id, err);
	buffer_puts(into, database_json(db, row, 0) ?: "");
	return 0;
}

static int read_first(struct database *db, struct store_reader *reader, struct buffer *into,
		      struct error *err)
{
	const char *id = reader->id;
	bool merges = !reader->takes_parts && next_piece(db, id, 0, 1U << PIECE_PARTS);

	reader->kinds = (reader->skips_intervals ? 0 : 1U << PIECE_INTERVALS) |
			(merges ? 0 : 1U << PIECE_RUNS | 1U << PIECE_PARTS);
	reader->position = next_piece(db, id, 0, reader->kinds);
	return merges ? read_totals(db, id, reader->caller, MOST_MERGED_BYTES, into, err)
		      : read_head(db, id, reader->caller, into, err);
}

int store_read_next(struct store *store, struct store_reader *reader, struct buffer *into,
		    struct error *err)
{
	struct database *db = &store->database;

	if (reader->position == 0)
		return PERFORM(store, err, read_first(db, reader, into, err))
			       ?: reader->position > 0;

	/* No second try: after a salvage, the head that was sent may no longer hold. */
	int r = open_database(db, err);
	if (r < 0)
		return note_outcome(store, r);
	r = read_piece(db, reader->id, reader->position, into, err);
	reader->position = next_piece(db, reader->id, reader->position + 1, reader->kinds);
	return note_outcome(store, database_settle(db, err)) ?: r ?: reader->position > 0;
}

/* The candidates, newest first, by whichever index narrows them most. */
static sqlite3_stmt *select_entries(struct database *db, const struct store_query *query,
				    int64_t before)
{
	const struct dict_entry *tag = query->tags->items;

	if (query->all_users)
		return database_query(
			db,
			ENTRY_COLUMNS
			"FROM results r WHERE key < ?1 AND state = 0 ORDER BY key DESC",
			"i", before);
	if (query->tags->n == 0)
		return database_query(
			db,
			ENTRY_COLUMNS
			"FROM results r WHERE key < ?1 AND owner = ?2 AND state = 0 ORDER BY key DESC",
			"ii", before, (int64_t)query->caller);
	return database_query(
		db,
		ENTRY_COLUMNS
		"FROM tags t JOIN results r USING (key) WHERE t.key < ?1 AND t.owner = ?2"
		" AND t.name = ?3 AND t.value = ?4 AND r.state = 0 ORDER BY t.key DESC",
		"iitt", before, (int64_t)query->caller, tag->key, tag->value);
}

static bool has_tags(const struct dict *tags, const struct dict *wanted)
{
	FOREACH(tag, wanted->items, wanted->n) {
		const char *value = dict_get(tags, tag->key);

		if (!value || !streq(value, tag->value))
			return false;
	}
	return true;
}

static int list(struct database *db, const struct store_query *query, struct entries *into,
		struct error *err)
{
	entries_clear(into);
	recover(db);

	int64_t before = query->before ? find(db, query->before, query->caller, err) : INT64_MAX;
	if (before < 0)
		return -ENOENT;

	sqlite3_stmt *row = select_entries(db, query, before);
	while (into->n < query->limit && database_step(db, row)) {
		sqlite3_stmt *tag = database_query(
			db, "SELECT name, value FROM tags WHERE key = ?1 ORDER BY position", "i",
			(int64_t)sqlite3_column_int64(row, 0));
		struct dict tags = { 0 };

		while (database_step(db, tag))
			dict_set(&tags, database_text(tag, 0), database_text(tag, 1));
		if (!has_tags(&tags, query->tags)) {
			dict_clear(&tags);
			continue;
		}
		*PUSH(into->items, into->n) = (struct entry){
			.id = xstrdup(database_text(row, 1)),
			.owner_uid = (uid_t)sqlite3_column_int64(row, 2),
			.created_at = xstrdup(database_text(row, 3)),
			.title = xstrdup(database_text(row, 4)),
			.stored_at = clock_format(sqlite3_column_int64(row, 5)),
			.tags = tags,
		};
	}
	return 0;
}

int store_list(struct store *store, const struct store_query *query, struct entries *into,
	       struct error *err)
{
	return PERFORM(store, err, list(&store->database, query, into, err));
}

void store_warnings(const struct store *store, struct strv *into)
{
	salvage_reports(store->database.folder.path, into);
}

static int read_usage(struct database *db, struct stored_usage **items, size_t *n)
{
	sqlite3_stmt *row =
		database_query(db, "SELECT owner, bytes FROM usage WHERE bytes > 0", "");

	free(STEAL(*items));
	*n = 0;
	while (database_step(db, row))
		*PUSH(*items, *n) = (struct stored_usage){ (uid_t)sqlite3_column_int64(row, 0),
							   sqlite3_column_int64(row, 1) };
	return 0;
}

int store_usage(struct store *store, struct stored_usage **ret_items, size_t *ret_n,
		struct error *err)
{
	AUTO_FREE struct stored_usage *items = NULL;
	size_t n = 0;

	int r = PERFORM(store, err, read_usage(&store->database, &items, &n));
	if (r == 0) {
		*ret_items = STEAL(items);
		*ret_n = n;
	}
	return r;
}

/* On a full disk the log has room for little, so hide the result and take it apart bit by bit. */
static void delete_in_steps(struct database *db, int64_t key)
{
	static const char *const steps[] = {
		"UPDATE results SET state = 2, head = '' WHERE key = ?1 AND state != 2",
		"DELETE FROM tags WHERE key = ?1 AND position IN"
		" (SELECT position FROM tags WHERE key = ?1 LIMIT 8)",
		"DELETE FROM pieces WHERE number IN"
		" (SELECT number FROM pieces JOIN results USING (id) WHERE key = ?1 LIMIT 8)",
		"DELETE FROM results WHERE key = ?1",
	};

	FOREACH(step, steps, ARRAY_SIZE(steps)) {
		do {
			database_rewind_log(db);
			DATABASE_RUN(db, *step, "i", key);
		} while (db->code == SQLITE_OK && sqlite3_changes(db->db) > 0);
	}
}

static void delete_row(struct database *db, int64_t key)
{
	DATABASE_RUN(db, "DELETE FROM results WHERE key = ?1", "i", key);
	if (db->code == SQLITE_FULL) {
		database_settle(db, &(struct error){ 0 });
		db->code = SQLITE_OK;
		folder_spend_reserve(&db->folder);
		delete_in_steps(db, key);
	}
}

/* What was deleted is gone whether or not this works. */
static void shrink(struct database *db)
{
	database_shrink(db);
	database_settle(db, &(struct error){ 0 });
}

static int delete_result(struct database *db, const char *id, uid_t caller, struct error *err)
{
	int64_t key = find(db, id, caller, err);

	if (key < 0)
		return -ENOENT;
	delete_row(db, key);
	return 0;
}

int store_delete(struct store *store, const char *id, uid_t caller, struct error *err)
{
	int r = PERFORM(store, err, delete_result(&store->database, id, caller, err));

	if (r == 0)
		shrink(&store->database);
	return r;
}

#define EXPIRED "FROM results WHERE state = 0 AND stored_at < ?1"

/* Returns how many there were. */
static int delete_expired(struct database *db, int64_t before_ns)
{
	int n = 0;

	DATABASE_RUN(db, "DELETE " EXPIRED, "i", before_ns);
	if (db->code != SQLITE_FULL)
		return sqlite3_changes(db->db);
	database_settle(db, &(struct error){ 0 });
	db->code = SQLITE_OK;
	for (int64_t key;
	     (key = DATABASE_RUN(db, "SELECT key " EXPIRED " LIMIT 1", "i", before_ns)); n++)
		delete_row(db, key);
	return n;
}

int store_expire(struct store *store, uint64_t age_ns, struct error *err)
{
	int64_t before_ns = (int64_t)clock_realtime_ns() - (int64_t)age_ns;
	int n = PERFORM(store, err, delete_expired(&store->database, before_ns));

	if (n <= 0)
		return n;
	log_notice("deleted %d results that were older than ExpireAfter=", n);
	shrink(&store->database);
	return 0;
}
