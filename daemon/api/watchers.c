#include "daemon/api/watchers.h"

#include "common/base/alloc.h"
#include "common/wire/encode.h"
#include "daemon/session/render.h"

/* A late watcher gets the latest intervals one by one, and all before them as one. */
#define REPLAYED_INTERVALS 100
#define BYTES_PER_CELL 200 /* of JSON, roughly */
/* More could fill a socket, and its watcher would then get merged intervals. */
#define MOST_BATCHED_BYTES ((size_t)48 * 1024)

struct watcher {
	LIST_ENTRY(watcher) link;
	struct watchers *watchers;
	struct connection *connection;
	enum watcher_kind kind;
	struct slice *backlog;
};

static void leave(void *userdata)
{
	struct watcher *watcher = userdata;

	LIST_REMOVE(watcher, link);
	slice_free(watcher->backlog);
	free(watcher);
}

static size_t rough_bytes(const struct session *session, const struct slice *slice)
{
	return BYTES_PER_CELL *
	       (1 + MAX(slice->width, session_plan(session)->n_metrics) * slice->n_rows);
}

static void write_interval(const struct session *session, const struct slice *slice,
			   struct buffer *into)
{
	SCOPED(interval) struct interval interval = { 0 };

	buffer_reserve(into, rough_bytes(session, slice));
	struct json_writer w = varlink_begin_reply(into, true);

	render_interval(session_plan(session), session_labels(session), slice, &interval);
	interval.user_only = session_is_user_only(session);
	encode_interval(&w, "interval", &interval);
	varlink_end(&w);
}

static void send_backlog(void *userdata)
{
	struct watcher *watcher = userdata;
	AUTO(slice) struct slice *backlog = STEAL(watcher->backlog);
	SCOPED(buffer) struct buffer reply = { 0 };

	if (!backlog)
		return;
	write_interval(watcher->watchers->session, backlog, &reply);
	connection_send(watcher->connection, &reply, true);
}

static void hold_back(struct watcher *watcher, const struct slice *interval)
{
	const struct plan *plan = session_plan(watcher->watchers->session);

	slice_merge(&watcher->backlog, interval);
	FOREACH(dropped, interval->samples, interval->n_samples)
		tally_add(&watcher->backlog->cells[plan->events[dropped->event].first_cell],
			  &(struct tally){ .lost_samples = 1 });
}

/* `replies` are the intervals as messages, written by the first watcher that needs them. */
static void offer(struct watcher *watcher, const struct slice *const *intervals, size_t n,
		  struct buffer *replies)
{
	if (watcher->backlog || connection_is_congested(watcher->connection)) {
		FOREACH(interval, intervals, n)
			hold_back(watcher, *interval);
		return;
	}
	if (replies->size == 0)
		FOREACH(interval, intervals, n)
			write_interval(watcher->watchers->session, *interval, replies);
	connection_send(watcher->connection, replies, true);
}

static void offer_to_all(struct watchers *watchers, const struct slice *const *intervals, size_t n)
{
	SCOPED(buffer) struct buffer replies = { 0 };
	struct watcher *watcher;

	LIST_FOREACH(watcher, &watchers->watchers, link)
		if (watcher->kind != WATCH_TOTALS)
			offer(watcher, intervals, n, &replies);
}

void watchers_clear(struct watchers *watchers)
{
	FOREACH(interval, watchers->batch, watchers->n_batched)
		slice_free(*interval);
	free(STEAL(watchers->batch));
	watchers->n_batched = 0;
}

static void send_batch(struct watchers *watchers)
{
	if (watchers->n_batched > 0)
		offer_to_all(watchers, (const struct slice *const *)watchers->batch,
			     watchers->n_batched);
	watchers_clear(watchers);
}

static void replay(struct watcher *watcher)
{
	const struct interval_log *log = session_interval_log(watcher->watchers->session);
	size_t i = 0;

	for (; i + REPLAYED_INTERVALS < log->n; i++)
		hold_back(watcher, log->slices[i]);
	send_backlog(watcher);
	for (; i < log->n; i++) {
		SCOPED(buffer) struct buffer reply = { 0 };

		offer(watcher, (const struct slice *const *)&log->slices[i], 1, &reply);
	}
}

static void stop_session(void *userdata)
{
	const struct watcher *watcher = userdata;

	watcher->watchers->stop(watcher->watchers->userdata, connection_peer(watcher->connection));
}

void watchers_add(struct watchers *watchers, struct connection *connection, enum watcher_kind kind)
{
	static const struct call_hooks hooks = { leave, send_backlog, NULL };
	static const struct call_hooks hooks_until_call = { leave, send_backlog, stop_session };
	struct watcher *watcher = NEW(struct watcher);

	/* The replay has those intervals too. */
	send_batch(watchers);
	*watcher = (struct watcher){ .watchers = watchers, .connection = connection, .kind = kind };
	LIST_INSERT_HEAD(&watchers->watchers, watcher, link);
	connection_set_hooks(connection, kind == WATCH_UNTIL_CALL ? &hooks_until_call : &hooks,
			     watcher);
	if (kind != WATCH_TOTALS)
		replay(watcher);
}

void watchers_send_interval(struct watchers *watchers, const struct slice *interval)
{
	size_t most = MIN(watchers->batch_size,
			  MOST_BATCHED_BYTES / rough_bytes(watchers->session, interval));

	/* A copy would lack the samples. */
	if (most < 2 || interval->n_samples > 0) {
		send_batch(watchers);
		offer_to_all(watchers, &interval, 1);
		return;
	}
	*PUSH(watchers->batch, watchers->n_batched) = slice_copy(interval);
	if (watchers->n_batched >= most)
		send_batch(watchers);
}

void watchers_send_totals(struct watchers *watchers, const struct result *result)
{
	SCOPED(buffer) struct buffer reply = { 0 };
	struct json_writer w = varlink_begin_reply(&reply, false);

	encode_result(&w, "result", result, 0);
	varlink_end(&w);
	send_batch(watchers);
	for (struct watcher *watcher = LIST_FIRST(&watchers->watchers), *next; watcher;
	     watcher = next) {
		next = LIST_NEXT(watcher, link);
		send_backlog(watcher);
		connection_send(watcher->connection, &reply, false);
		leave(watcher);
	}
}

bool watchers_are_gone(const struct watchers *watchers)
{
	return LIST_EMPTY(&watchers->watchers);
}
