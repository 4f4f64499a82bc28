#include "daemon/api/watchers.h"

#include "common/base/alloc.h"
#include "common/wire/encode.h"
#include "daemon/session/render.h"

/* A late watcher gets the latest intervals one by one, and all before them as one. */
#define REPLAYED_INTERVALS 100
#define BYTES_PER_CELL 200 /* of JSON, roughly */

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

static void write_interval(const struct session *session, const struct slice *slice,
			   struct buffer *into)
{
	SCOPED(interval) struct interval interval = { 0 };

	buffer_reserve(into, BYTES_PER_CELL * (1 + slice->width * slice->n_rows));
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

/* `reply` is the interval as a message. It is written by the first watcher that needs it. */
static void offer(struct watcher *watcher, const struct slice *interval, struct buffer *reply)
{
	if (watcher->backlog || connection_is_congested(watcher->connection)) {
		hold_back(watcher, interval);
		return;
	}
	if (reply->size == 0)
		write_interval(watcher->watchers->session, interval, reply);
	connection_send(watcher->connection, reply, true);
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

		offer(watcher, log->slices[i], &reply);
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

	*watcher = (struct watcher){ .watchers = watchers, .connection = connection, .kind = kind };
	LIST_INSERT_HEAD(&watchers->watchers, watcher, link);
	connection_set_hooks(connection, kind == WATCH_UNTIL_CALL ? &hooks_until_call : &hooks,
			     watcher);
	if (kind != WATCH_TOTALS)
		replay(watcher);
}

void watchers_send_interval(struct watchers *watchers, const struct slice *interval)
{
	SCOPED(buffer) struct buffer reply = { 0 };
	struct watcher *watcher;

	LIST_FOREACH(watcher, &watchers->watchers, link)
		if (watcher->kind != WATCH_TOTALS)
			offer(watcher, interval, &reply);
}

void watchers_send_totals(struct watchers *watchers, const struct result *result)
{
	SCOPED(buffer) struct buffer reply = { 0 };
	struct json_writer w = varlink_begin_reply(&reply, false);

	encode_result(&w, "result", result, 0);
	varlink_end(&w);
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
