#include "daemon/api/watchers.h"

#include "common/base/alloc.h"
#include "common/wire/encode.h"
#include "daemon/session/render.h"

/* A late watcher gets the latest intervals one by one, and all before them as one. */
#define REPLAYED_INTERVALS 100
#define BYTES_PER_CELL 200 /* of JSON, roughly */

struct seat {
	LIST_ENTRY(seat) link;
	struct audience *audience;
	struct connection *connection;
	enum seat_kind kind;
	struct slice *backlog;
};

static void leave(void *userdata)
{
	struct seat *seat = userdata;

	LIST_REMOVE(seat, link);
	slice_free(seat->backlog);
	free(seat);
}

static void write_interval(const struct session *session, const struct slice *slice,
			   struct buffer *into)
{
	SCOPED(interval) struct interval interval = { 0 };

	buffer_reserve(into, BYTES_PER_CELL * (1 + slice->width * slice->n_rows));
	struct json_writer w = varlink_begin_reply(into, true);

	render_interval(session_plan(session), session_labels(session), slice, &interval);
	encode_interval(&w, "interval", &interval);
	varlink_end(&w);
}

static void send_backlog(void *userdata)
{
	struct seat *seat = userdata;
	AUTO(slice) struct slice *backlog = STEAL(seat->backlog);
	SCOPED(buffer) struct buffer reply = { 0 };

	if (!backlog)
		return;
	write_interval(seat->audience->session, backlog, &reply);
	connection_send(seat->connection, &reply, true);
}

static void hold_back(struct seat *seat, const struct slice *interval)
{
	const struct plan *plan = session_plan(seat->audience->session);

	slice_merge(&seat->backlog, interval);
	FOREACH(dropped, interval->samples, interval->n_samples)
		tally_add(&seat->backlog->cells[plan->events[dropped->event].first_cell],
			  &(struct tally){ .lost_samples = 1 });
}

/* `reply` is the interval as a message. It is written by the first seat that needs it. */
static void offer(struct seat *seat, const struct slice *interval, struct buffer *reply)
{
	if (seat->backlog || connection_is_congested(seat->connection)) {
		hold_back(seat, interval);
		return;
	}
	if (reply->size == 0)
		write_interval(seat->audience->session, interval, reply);
	connection_send(seat->connection, reply, true);
}

static void replay(struct seat *seat)
{
	const struct history *history = session_history(seat->audience->session);
	size_t i = 0;

	for (; i + REPLAYED_INTERVALS < history->n; i++)
		hold_back(seat, history->slices[i]);
	send_backlog(seat);
	for (; i < history->n; i++) {
		SCOPED(buffer) struct buffer reply = { 0 };

		offer(seat, history->slices[i], &reply);
	}
}

static void stop_session(void *userdata)
{
	const struct audience *audience = ((struct seat *)userdata)->audience;

	audience->stop(audience->userdata);
}

void audience_seat(struct audience *audience, struct connection *connection, enum seat_kind kind)
{
	static const struct call_hooks hooks = { leave, send_backlog, NULL };
	static const struct call_hooks hooks_until_call = { leave, send_backlog, stop_session };
	struct seat *seat = NEW(struct seat);

	*seat = (struct seat){ .audience = audience, .connection = connection, .kind = kind };
	LIST_INSERT_HEAD(&audience->seats, seat, link);
	connection_set_hooks(connection, kind == SEAT_WATCH_UNTIL_CALL ? &hooks_until_call : &hooks,
			     seat);
	if (kind != SEAT_TOTALS)
		replay(seat);
}

void audience_show(struct audience *audience, const struct slice *interval)
{
	SCOPED(buffer) struct buffer reply = { 0 };
	struct seat *seat;

	LIST_FOREACH(seat, &audience->seats, link)
		if (seat->kind != SEAT_TOTALS)
			offer(seat, interval, &reply);
}

void audience_conclude(struct audience *audience, const struct result *result)
{
	SCOPED(buffer) struct buffer reply = { 0 };
	struct json_writer w = varlink_begin_reply(&reply, false);

	encode_result(&w, "result", result, 0);
	varlink_end(&w);
	for (struct seat *seat = LIST_FIRST(&audience->seats), *next; seat; seat = next) {
		next = LIST_NEXT(seat, link);
		send_backlog(seat);
		connection_send(seat->connection, &reply, false);
		leave(seat);
	}
}

bool audience_is_empty(const struct audience *audience)
{
	return LIST_EMPTY(&audience->seats);
}
