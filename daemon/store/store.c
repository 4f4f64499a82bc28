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

/* What a row costs besides its JSON, in indexes and headers. */
#define ROW_BYTES 256
/* A summary takes time with the square of the number of metrics, which a client chooses. */
#define MOST_SUMMARISED 128
#define ENTRY_COLUMNS "SELECT r.key, r.id, r.owner, r.created_at, r.title "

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

	store->database.directory = xstrdup(directory);
	store->database.lock_fd = -1;
	return store;
}

void store_free(struct store *store)
{
	if (!store)
		return;
	database_close(&store->database);
	free(store->database.directory);
	free(store);
}

struct store_health store_health(const struct store *store)
{
	return (struct store_health){ !store->failing, store->failures, store->database.set_aside };
}

static int note_outcome(struct store *store, int r)
{
	store->failing = r < 0;
	store->failures += r < 0;
	return r;
}

int store_open(struct store *store, struct error *err)
{
	int r = database_open(&store->database, err);

	return r < 0 ? note_outcome(store, r) : 0;
}

/* End an operation that came to `r`. A failure of the database goes before that. */
static int conclude(struct store *store, int r, struct error *err)
{
	int failure = note_outcome(store, database_settle(&store->database, err));

	return failure < 0 ? failure : r;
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
			(struct stored_piece){ buffer_steal(&json), cursor->wrote_runs };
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

#define RUN(database, ...) database_finish((database), database_query((database), __VA_ARGS__))

/* Returns the result's size, or 0 if another's result has this id. */
static int64_t write_head(struct database *db, const struct store_write *write, int64_t added,
			  int64_t now_ns)
{
	const struct result *result = write->result;
	AUTO_FREE char *title = result_title(result);
	SCOPED(buffer) struct buffer head = { 0 };

	encode_totals(result, write->state != STORED_INCOMPLETE, &head);
	added += (int64_t)(head.size + strlen(title) + strlen(result->created_at));
	int64_t bytes = RUN(
		db,
		"INSERT INTO results (id, owner, state, stored_at, bytes, created_at, title, head)"
		" VALUES (?1, ?2, ?3, ?4, ?5 + ?9, ?6, ?7, ?8) ON CONFLICT (id) DO UPDATE"
		" SET key = (SELECT max(key) + 1 FROM results), state = ?3, stored_at = ?4, head = ?8,"
		" bytes = bytes + ?5 - length(CAST(head || title || created_at AS BLOB))"
		" WHERE owner = ?2 AND state != 0 RETURNING bytes",
		"tiiiittti", write->id.text, (int64_t)write->owner, (int64_t)write->state, now_ns,
		added, result->created_at, title, head.data,
		(int64_t)(ROW_BYTES * (1 + result->tags.n)));

	FOREACH(tag, result->tags.items, bytes > 0 ? result->tags.n : 0)
		RUN(db,
		    "INSERT OR IGNORE INTO tags SELECT key, ?2, owner, ?3, ?4 FROM results WHERE id = ?1",
		    "titt", write->id.text, (int64_t)(tag - result->tags.items), tag->key,
		    tag->value);
	return bytes;
}

static int check_usage(struct database *db, const struct store_write *write, uint64_t bytes,
		       struct error *err)
{
	uint64_t of_owner =
		RUN(db, "SELECT bytes FROM usage WHERE owner = ?1", "i", (int64_t)write->owner);
	uint64_t of_all = RUN(db, "SELECT sum(bytes) FROM usage", "");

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
	int64_t now_ns = (int64_t)clock_realtime_ns(), added = 0, bytes;

	RUN(db, "BEGIN IMMEDIATE", "");
	if (write->drops_pieces)
		RUN(db, "DELETE FROM results WHERE id = ?1 AND state != 0", "t", write->id.text);
	FOREACH(piece, write->pieces, write->n_pieces)
		added += (int64_t)strlen(piece->json) + ROW_BYTES;

	if (write->result)
		bytes = write_head(db, write, added, now_ns);
	else
		bytes = RUN(
			db,
			"UPDATE results SET key = (SELECT max(key) + 1 FROM results), state = ?2,"
			" stored_at = ?3, bytes = bytes + ?4 WHERE id = ?1 AND state != 0 RETURNING bytes",
			"tiii", write->id.text, (int64_t)write->state, now_ns, added);
	if (bytes == 0)
		return error_raise(err, -ESTALE, ERROR_STORAGE_FAILED, "",
				   "the store has lost the beginning of result %s", write->id.text);

	int r = check_usage(db, write, bytes, err);
	if (r < 0)
		return r;
	FOREACH(piece, write->pieces, write->n_pieces)
		RUN(db, "INSERT INTO pieces (id, has_runs, json) VALUES (?1, ?2, ?3)", "tit",
		    write->id.text, (int64_t)piece->has_runs, piece->json);
	RUN(db, "COMMIT", "");
	return 0;
}

int store_write(struct store *store, struct store_write *write, struct error *err)
{
	int r = store_open(store, err);
	if (r < 0)
		return r;

	if (write->result)
		string_set(&write->result->id, write->id.text);
	return conclude(store, write_rows(&store->database, write, err), err);
}

int store_abandon(struct store *store, const char *id, struct error *err)
{
	int r = store_open(store, err);
	if (r < 0)
		return r;

	RUN(&store->database, "DELETE FROM results WHERE id = ?1 AND state = ?2", "ti", id,
	    (int64_t)STORED_INCOMPLETE);
	RUN(&store->database, "UPDATE results SET state = 0 WHERE id = ?1 AND state != 0", "t", id);
	return database_settle(&store->database, err);
}

static const char *column_text(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column) ?: "";
}

/* The result's key, or a negative errno. Its head is appended to `head`, unless that is NULL. */
static int64_t find(struct database *db, const char *id, uid_t caller, struct buffer *head,
		    struct error *err)
{
	sqlite3_stmt *row = database_query(
		db, "SELECT key, owner, head FROM results WHERE id = ?1 AND state = 0", "t", id);

	if (!database_step(db, row) || !policy_may_see(caller, (uid_t)sqlite3_column_int64(row, 1)))
		return id_not_found(id, err);
	if (head)
		buffer_puts(head, column_text(row, 2));

	int64_t key = sqlite3_column_int64(row, 0);
	sqlite3_reset(row);
	return key;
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

	int r = find(db, id, caller, &head, err) < 0 ? -ENOENT : 0;
	sqlite3_stmt *row = database_query(
		db, "SELECT json FROM pieces WHERE id = ?1 AND has_runs ORDER BY number", "t", id);
	for (size_t bytes = head.size; r == 0 && database_step(db, row);) {
		bytes += sqlite3_column_bytes(row, 0);
		if (bytes > limit)
			return error_raise(err, -EMSGSIZE, ERROR_EXPECTED_MORE, "", "%s", "");
		if (!result)
			r = parse_stored(head.data, &result, err);
		if (r == 0)
			r = parse_stored(column_text(row, 0), &result, err);
	}
	if (r == 0 && result)
		encode_totals(result, true, into);
	else if (r == 0)
		buffer_append(into, head.data, head.size);
	return r;
}

int store_read_totals(struct store *store, const char *id, uid_t caller, size_t limit,
		      struct buffer *into, struct error *err)
{
	int r = store_open(store, err);

	return r < 0 ? r
		     : conclude(store, read_totals(&store->database, id, caller, limit, into, err),
				err);
}

static int read_next(struct database *db, const char *id, uid_t caller, int64_t *position,
		     struct buffer *into, struct error *err)
{
	if (find(db, id, caller, *position == 0 ? into : NULL, err) < 0)
		return -ENOENT;

	sqlite3_stmt *row = database_query(
		db,
		"SELECT number, json FROM pieces WHERE id = ?1 AND number >= ?2 ORDER BY number",
		"ti", id, *position);
	if (*position > 0) {
		if (!database_step(db, row))
			return id_not_found(id, err);
		buffer_puts(into, column_text(row, 1));
	}
	if (!database_step(db, row))
		return 0;
	*position = sqlite3_column_int64(row, 0);
	return 1;
}

int store_read_next(struct store *store, const char *id, uid_t caller, int64_t *position,
		    struct buffer *into, struct error *err)
{
	int r = store_open(store, err);

	return r < 0 ? r
		     : conclude(store, read_next(&store->database, id, caller, position, into, err),
				err);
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
	int64_t before =
		query->before ? find(db, query->before, query->caller, NULL, err) : INT64_MAX;
	if (before < 0)
		return -ENOENT;

	sqlite3_stmt *row = select_entries(db, query, before);
	while (into->n < query->limit && database_step(db, row)) {
		sqlite3_stmt *tag = database_query(
			db, "SELECT name, value FROM tags WHERE key = ?1 ORDER BY position", "i",
			(int64_t)sqlite3_column_int64(row, 0));
		struct dict tags = { 0 };

		while (database_step(db, tag))
			dict_set(&tags, column_text(tag, 0), column_text(tag, 1));
		if (!has_tags(&tags, query->tags)) {
			dict_clear(&tags);
			continue;
		}
		*PUSH(into->items, into->n) = (struct entry){
			.id = xstrdup(column_text(row, 1)),
			.owner_uid = (uid_t)sqlite3_column_int64(row, 2),
			.created_at = xstrdup(column_text(row, 3)),
			.title = xstrdup(column_text(row, 4)),
			.tags = tags,
		};
	}
	return 0;
}

int store_list(struct store *store, const struct store_query *query, struct entries *into,
	       struct error *err)
{
	int r = store_open(store, err);

	return r < 0 ? r : conclude(store, list(&store->database, query, into, err), err);
}

int store_delete(struct store *store, const char *id, uid_t caller, struct error *err)
{
	int r = store_open(store, err);
	if (r < 0)
		return r;

	r = find(&store->database, id, caller, NULL, err) < 0 ? -ENOENT : 0;
	if (r == 0)
		RUN(&store->database, "DELETE FROM results WHERE id = ?1", "t", id);
	return conclude(store, r, err);
}

int store_expire(struct store *store, uint64_t age_ns, struct error *err)
{
	int r = store_open(store, err);
	if (r < 0)
		return r;

	RUN(&store->database, "DELETE FROM results WHERE state = 0 AND stored_at < ?1", "i",
	    (int64_t)clock_realtime_ns() - (int64_t)age_ns);
	int expired = sqlite3_changes(store->database.db);
	r = conclude(store, 0, err);
	if (r == 0 && expired > 0)
		log_notice("deleted %d results that were older than ExpireAfter=", expired);
	return r;
}
