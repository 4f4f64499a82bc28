#include "daemon/store/salvage.h"

#include <fcntl.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/wire/decode.h"
#include "common/wire/encode.h"

#define WARNING_CUT "the store was damaged, and some intervals of this result were lost"

struct salvage {
	struct database *to, from;
	int64_t *keys;
	size_t n_keys, n_kept, n_cut, n_lost;
};

static int by_key(const void *a, const void *b)
{
	int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;

	return (x > y) - (x < y);
}

/* A scan ends at a damaged page, so come at it from both sides, and through an index too. */
static void find_keys(struct salvage *s)
{
	static const char *const scans[] = {
		"SELECT key FROM results NOT INDEXED ORDER BY key",
		"SELECT key FROM results NOT INDEXED ORDER BY key DESC",
		"SELECT key FROM results INDEXED BY results_by_owner ORDER BY owner, key",
	};

	FOREACH(scan, scans, ARRAY_SIZE(scans)) {
		s->from.code = SQLITE_OK;
		sqlite3_stmt *row = database_query(&s->from, *scan, "");
		while (database_step(&s->from, row))
			*PUSH(s->keys, s->n_keys) = sqlite3_column_int64(row, 0);
	}
	if (s->n_keys > 0)
		qsort(s->keys, s->n_keys, sizeof(*s->keys), by_key);
}

enum copied {
	COPIED_ALL,
	COPIED_TOTALS, /* intervals are missing from some point on */
	COPIED_TOO_LITTLE,
};

/* `list` gives the numbers of the result's pieces, and whether each has runs. */
static enum copied copy_pieces(struct salvage *s, const char *id, const char *list, int64_t *bytes)
{
	enum copied copied = COPIED_ALL;

	s->from.code = SQLITE_OK;
	sqlite3_stmt *listed = database_query(&s->from, list, "t", id);
	while (database_step(&s->from, listed)) {
		int64_t number = sqlite3_column_int64(listed, 0);
		int64_t has_runs = sqlite3_column_int64(listed, 1);
		sqlite3_stmt *row = database_query(
			&s->from, "SELECT json FROM pieces WHERE number = ?1", "i", number);
		const char *json =
			database_step(&s->from, row) ? database_json(&s->from, row, 0) : NULL;

		s->from.code = SQLITE_OK;
		if (!json && has_runs)
			return COPIED_TOO_LITTLE;
		if (!json)
			copied = COPIED_TOTALS;
		if (copied == COPIED_TOTALS && !has_runs)
			continue;
		DATABASE_RUN(s->to, "INSERT OR REPLACE INTO pieces VALUES (?1, ?2, ?3, ?4)", "itit",
			     number, id, has_runs, json);
		*bytes += (int64_t)strlen(json) + DATABASE_ROW_BYTES;
	}
	return s->from.code == SQLITE_OK ? copied : COPIED_TOO_LITTLE;
}

static enum copied copy_row(struct salvage *s, int64_t key, sqlite3_stmt *row)
{
	const char *head = database_json(&s->from, row, 4), *id = database_text(row, 0);
	struct json_reader reader = { .err = &(struct error){ 0 } };
	AUTO_JSON struct json_object *json = NULL;
	int64_t owner = sqlite3_column_int64(row, 1), bytes = 0;

	if (!head || json_parse(head, strlen(head), SIZE_MAX, &json, reader.err) < 0)
		return COPIED_TOO_LITTLE;
	AUTO(result) struct result *result = decode_result(&reader, json);
	if (!result)
		return COPIED_TOO_LITTLE;

	AUTO_FREE char *title = result_title(result);
	DATABASE_RUN(s->to, "INSERT INTO results VALUES (?1, ?2, ?3, ?4, ?5, 0, ?6, ?7, ?8)",
		     "itiiittt", key, id, owner, (int64_t)sqlite3_column_int64(row, 2),
		     (int64_t)sqlite3_column_int64(row, 3), result->created_at, title, head);
	FOREACH(tag, result->tags.items, result->tags.n)
		DATABASE_RUN(s->to, "INSERT INTO tags VALUES (?1, ?2, ?3, ?4, ?5)", "iiitt", key,
			     (int64_t)(tag - result->tags.items), owner, tag->key, tag->value);

	enum copied copied = copy_pieces(
		s, id, "SELECT number, has_runs FROM pieces WHERE id = ?1 ORDER BY number", &bytes);
	if (copied == COPIED_TOO_LITTLE && s->from.code != SQLITE_OK) {
		bytes = 0;
		copied = copy_pieces(
			s, id,
			"SELECT number, has_runs FROM pieces NOT INDEXED WHERE id = ?1 ORDER BY number",
			&bytes);
	}

	SCOPED(buffer) struct buffer warned = { 0 };
	if (copied == COPIED_TOTALS) {
		strv_add_once(&result->warnings, WARNING_CUT);
		encode_result(&(struct json_writer){ .out = &warned }, NULL, result,
			      ENCODE_SUMMARY);
		head = warned.data;
	}
	bytes += (int64_t)(strlen(head) + strlen(title) + strlen(result->created_at) +
			   DATABASE_ROW_BYTES * (1 + result->tags.n));
	DATABASE_RUN(s->to, "UPDATE results SET bytes = ?2, head = ?3 WHERE key = ?1", "iit", key,
		     bytes, head);
	return copied;
}

static void copy_result(struct salvage *s, int64_t key)
{
	s->from.code = SQLITE_OK;
	sqlite3_stmt *row = database_query(
		&s->from, "SELECT id, owner, state, stored_at, head FROM results WHERE key = ?1",
		"i", key);
	bool is_there = database_step(&s->from, row);

	if (is_there && sqlite3_column_int64(row, 2) == STORED_INCOMPLETE)
		return;

	enum copied copied = is_there ? copy_row(s, key, row) : COPIED_TOO_LITTLE;
	if (copied == COPIED_TOO_LITTLE)
		DATABASE_RUN(s->to, "DELETE FROM results WHERE key = ?1", "i", key);
	s->n_kept += copied != COPIED_TOO_LITTLE;
	s->n_cut += copied == COPIED_TOTALS;
	s->n_lost += copied == COPIED_TOO_LITTLE;
}

static void write_report(const char *aside, const char *outcome)
{
	AUTO_FREE char *now = clock_format(clock_realtime_ns());
	AUTO_FREE char *path = xasprintf("%s/report", aside);
	AUTO_FREE char *text = xasprintf(
		"the store was found damaged on %.10s: %s. The damaged file is kept in %s, and this warning lasts until that folder is removed",
		now, outcome, aside);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	log_error("%s", text);
	if (fd >= 0)
		file_write_all(fd, text, strlen(text));
}

void salvage_copy(struct database *into, const char *aside)
{
	struct salvage s = { .to = into };
	SCOPED(buffer) struct buffer outcome = { 0 };
	struct error err;

	database_open_damaged(&s.from, aside);
	if (s.from.code == SQLITE_OK)
		find_keys(&s);
	DATABASE_RUN(into, "BEGIN IMMEDIATE", "");
	for (size_t i = 0; i < s.n_keys && into->code == SQLITE_OK; i++)
		if (i == 0 || s.keys[i] != s.keys[i - 1])
			copy_result(&s, s.keys[i]);
	database_commit(into);
	database_disconnect(&s.from);
	free(s.keys);

	if (database_settle(into, &err) < 0) {
		buffer_printf(&outcome, "no result could be recovered (%s)", err.message);
	} else if (s.n_kept == 0) {
		buffer_puts(&outcome, "no result could be recovered");
	} else {
		buffer_printf(&outcome, "of all users' results, %zu were recovered", s.n_kept);
		if (s.n_cut > 0)
			buffer_printf(&outcome, " (%zu without some intervals)", s.n_cut);
		buffer_printf(&outcome, " and %zu found unreadable", s.n_lost);
	}
	write_report(aside, outcome.data);
}

void salvage_reports(const char *directory, struct strv *into)
{
	SCOPED(strv) struct strv names = { 0 };

	file_list_at(AT_FDCWD, directory, &names);
	strv_sort(&names);
	FOREACH(name, names.items, names.n) {
		AUTO_FREE char *report = text_after(*name, "corrupt-")
						 ? file_read_text("%s/%s/report", directory, *name)
						 : NULL;

		if (report)
			strv_add(into, report);
	}
}
