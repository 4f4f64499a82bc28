#include "client/source/daemon/stored.h"

#include <time.h>

#include "client/source/daemon/session.h"
#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/wire/decode.h"
#include "common/wire/encode.h"
#include "common/wire/piece.h"

#define PAGE_ENTRIES 1000
#define FEW_RUNS 16
#define CALLS_AHEAD 16
#define FIRST_PAGE_ENTRIES 100

/* Small results go in one call. */
static bool is_small(const struct result *result)
{
	size_t runs = 0;

	FOREACH(variant, result->variants, result->n_variants) {
		runs += variant->n_runs;
		FOREACH(run, variant->runs, variant->n_runs)
			if (run->n_intervals > 0 || (run->parts.n > 0 && runs > 1) ||
			    piece_would_split_parts(run))
				return false;
	}
	return runs <= FEW_RUNS;
}

/* Take replies until only `left` calls are unanswered. The first refusal says why. */
static int take_replies(struct connection *connection, size_t *unanswered, size_t left,
			struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	int r = 0;

	for (; r == 0 && *unanswered > left; --*unanswered)
		r = connection_receive(connection, &reply, err);
	for (; r < 0 && *unanswered > 0; --*unanswered)
		connection_receive(connection, &reply, &(struct error){ 0 });
	return r;
}

/* Calls go ahead of their replies, so that neither side, nor a slow link, keeps the other idle. */
static int append_pieces(struct connection *connection, struct piece_cursor *cursor, const char *id,
			 struct error *err)
{
	for (size_t unanswered = 0;;) {
		struct json_writer *w = connection_begin_call(connection, "Append", false);

		jw_string(w, "id", id);
		if (!piece_next(cursor, w)) {
			jw_uint(w, "variant", 0);
			jw_bool(w, "last", true);
			/* It must not commit a result of which a piece was refused. */
			return take_replies(connection, &unanswered, 0, err)
				       ?: connection_call(connection, NULL, err);
		}
		unanswered++;
		int r = connection_send_call(connection, -1, err)
				?: take_replies(connection, &unanswered, CALLS_AHEAD, err);
		if (r < 0)
			return r;
	}
}

static int upload(struct connection *connection, struct result *result, bool is_old_daemon,
		  struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_writer *w = connection_begin_call(connection, "SaveResult", false);
	struct json_reader reader = { .err = err };
	bool in_pieces = !is_small(result);

	encode_result(w, "result", result, in_pieces ? ENCODE_NO_RUNS : 0);
	if (in_pieces)
		jw_bool(w, "incomplete", true);
	int r = connection_call(connection, &reply, err);
	if (r < 0)
		return r;

	jr_require(&reader, reply.parameters, "id");
	const char *id = jr_string(&reader, reply.parameters, "id");
	r = connection_check_reply(&reader);
	if (r == 0 && in_pieces)
		r = append_pieces(connection,
				  &(struct piece_cursor){ .result = result,
							  .splits_parts = !is_old_daemon,
							  .packs_runs = !is_old_daemon },
				  id, err);
	if (r == 0)
		string_set(&result->id, id);
	return r;
}

int stored_save(struct connection *connection, struct result *result, struct error *err)
{
	int r = upload(connection, result, false, err);

	/* A daemon of release 0.1 needs each run whole, in one message. */
	if (r == -EREMOTEIO && err->kind == ERROR_INVALID_PARAMETER &&
	    (streq(err->subject, "packedRuns") || streq(err->subject, "moreParts")))
		r = upload(connection, result, true, err);
	return r;
}

static int ask_for(struct connection *connection, const char *id, enum stored_extent extent,
		   struct varlink_message *reply, struct error *err)
{
	struct json_writer *w = connection_begin_call(connection, "GetResult", true);

	jw_string(w, "id", id);
	jw_optional_bool(w, "totalsOnly", extent == STORED_TOTALS);
	jw_bool(w, "takesParts", true);
	int r = connection_call(connection, reply, err);
	if (r != -EREMOTEIO || err->kind != ERROR_INVALID_PARAMETER)
		return r;

	/* An older daemon takes the id alone, and always sends the intervals. */
	jw_string(connection_begin_call(connection, "GetResult", true), "id", id);
	return connection_call(connection, reply, err);
}

static int download(struct connection *connection, const char *id, enum stored_extent extent,
		    struct result **ret_result, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_reader reader = { .err = err };

	int r = ask_for(connection, id, extent, &reply, err);
	if (r == -EREMOTEIO && err->kind == ERROR_NOT_FOUND && extent == STORED_OR_RUNNING)
		return session_so_far(connection, id, ret_result, err);
	if (r < 0)
		return r;

	AUTO(result)
	struct result *result =
		decode_result(&reader, jr_object(&reader, reply.parameters, "result"));
	while (result && reply.continues && !reader.failed) {
		r = connection_receive(connection, &reply, err);
		if (r < 0)
			return r;
		if (extent != STORED_TOTALS || !jr_has(reply.parameters, "intervals"))
			piece_apply(&reader, reply.parameters, result);
	}
	r = connection_check_reply(&reader);
	if (r == 0)
		*ret_result = STEAL(result);
	return r;
}

int stored_get(struct connection *connection, const char *id, enum stored_extent extent,
	       struct result **ret_result, struct error *err)
{
	int r = download(connection, id, extent, ret_result, err);

	/* The daemon passes stored text on without reading it. */
	if (r == -EBADMSG)
		error_fill_remedy(err, "result %s may be damaged; perfmonctl delete removes it",
				  id);
	return r;
}

/* Append one page of entries. `wanted` is at most PAGE_ENTRIES. */
static int list_page(struct connection *connection, const struct stored_query *query,
		     const char *before, size_t wanted, struct entries *into, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_writer *w = connection_begin_call(connection, "ListResults", false);
	struct json_reader reader = { .err = err };

	if (query->tags)
		jw_dict(w, "tags", query->tags);
	jw_optional_string(w, "before", before);
	jw_uint(w, "limit", wanted);
	jw_bool(w, "allUsers", query->all_users);
	int r = connection_call(connection, &reply, err);
	if (r < 0)
		return r;

	decode_entries(&reader, reply.parameters, "results", into);
	if (query->warnings && query->warnings->n == 0)
		jr_strv(&reader, reply.parameters, "warnings", query->warnings);
	return connection_check_reply(&reader);
}

int stored_list(struct connection *connection, const struct stored_query *query,
		struct entries *into, struct error *err)
{
	AUTO_FREE char *before = xstrdup(query->before);
	uint64_t left = query->limit ?: UINT64_MAX;

	while (left > 0) {
		SCOPED(entries) struct entries page = { 0 };
		size_t wanted = query->owner ? PAGE_ENTRIES : MIN(left, PAGE_ENTRIES);

		int r = list_page(connection, query, before, wanted, &page, err);
		if (r < 0)
			return r;
		FOREACH(entry, page.items, page.n) {
			string_set(&before, entry->id);
			if (left > 0 && (!query->owner || entry->owner_uid == *query->owner)) {
				*PUSH(into->items, into->n) = *entry;
				*entry = (struct entry){ 0 };
				left--;
			}
		}
		if (page.n != wanted)
			break;
	}
	return 0;
}

int64_t stored_date_ms(const char *rfc3339)
{
	struct tm parts = { 0 }, zone = { 0 };
	const char *rest = strptime(rfc3339, "%Y-%m-%dT%H:%M:%S", &parts);
	int64_t ms = 0;

	if (!rest)
		return 0;
	if (*rest == '.')
		for (int64_t weight = 100; *++rest >= '0' && *rest <= '9'; weight /= 10)
			ms += (*rest - '0') * weight;
	if (strptime(rest, "%z", &zone))
		ms -= zone.tm_gmtoff * 1000;
	return timegm(&parts) * 1000 + ms;
}

struct dated_entry {
	int64_t date_ms;
	size_t index;
	struct entry entry;
};

static int by_falling_date(const void *a, const void *b)
{
	const struct dated_entry *x = a, *y = b;

	if (x->date_ms != y->date_ms)
		return x->date_ms > y->date_ms ? -1 : 1;
	return x->index < y->index ? -1 : 1;
}

/* Entries of the same date keep their order. */
static void keep_latest(struct entries *entries, size_t limit)
{
	AUTO_FREE struct dated_entry *dated = xcalloc(entries->n, sizeof(*dated));
	SCOPED(entries) struct entries dropped = { 0 };
	size_t n = entries->n;

	for (size_t i = 0; i < n; i++)
		dated[i] = (struct dated_entry){ stored_date_ms(entries->items[i].created_at), i,
						 entries->items[i] };
	qsort(dated, n, sizeof(*dated), by_falling_date);
	free(entries->items);
	*entries = (struct entries){ 0 };
	for (size_t i = 0; i < n; i++) {
		struct entries *to = i < limit ? entries : &dropped;

		*PUSH(to->items, to->n) = dated[i].entry;
	}
}

int stored_list_measured(struct connection *connection, const struct dict *tags, size_t limit,
			 struct entries *into, struct error *err)
{
	const struct stored_query query = { .tags = tags };
	AUTO_FREE char *before = NULL;

	for (size_t wanted = FIRST_PAGE_ENTRIES;; wanted = PAGE_ENTRIES) {
		size_t had = into->n;

		int r = list_page(connection, &query, before, wanted, into, err);
		if (r < 0 || into->n - had != wanted) {
			keep_latest(into, limit);
			return r;
		}

		const struct entry *oldest = &into->items[into->n - 1];
		int64_t stored_ms =
			oldest->stored_at ? stored_date_ms(oldest->stored_at) : INT64_MAX;
		string_set(&before, oldest->id);
		if (into->n < limit)
			continue;
		/* Nothing is measured after it is stored, so the rest cannot be later than these.
		 */
		keep_latest(into, limit);
		if (limit == 0 || stored_ms <= stored_date_ms(into->items[limit - 1].created_at))
			return 0;
	}
}

static void encode_measurements(const struct result *result, struct buffer *into)
{
	struct json_writer w = { .out = into };

	buffer_puts(into, "");
	FOREACH(variant, result->variants, result->n_variants) {
		jw_string(&w, NULL, variant->name);
		FOREACH(run, variant->runs, variant->n_runs)
			encode_metrics(&w, NULL, &run->metrics);
	}
}

bool stored_is_copy(const struct result *a, const struct result *b)
{
	SCOPED(buffer) struct buffer of_a = { 0 }, of_b = { 0 };

	if (!streq(a->created_at, b->created_at))
		return false;
	encode_measurements(a, &of_a);
	encode_measurements(b, &of_b);
	return streq(of_a.data, of_b.data);
}
