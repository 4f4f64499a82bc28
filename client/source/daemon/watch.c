#include "client/source/daemon/watch.h"

#include <poll.h>

#include "client/source/interrupt.h"
#include "client/source/intervals.h"
#include "client/source/profile/functions.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"

#define RECONNECT_FOR_NS (10 * NS_PER_S)
#define RECONNECT_EVERY_MS 100
#define LONGEST_LAG_NS (100 * NS_PER_MS)
#define REASON_GONE "the daemon went away"

/* Returns 1 if a reply was taken, and 0 after the last one or once a signal has been caught. */
static int take_next(struct stream *stream, struct error *err)
{
	int r = stream->totals ? 0 : connection_wait(stream->connection, err);

	return r <= 0 ? r : stream_receive(stream, err) ?: 1;
}

static int follow(struct stream *stream, const char *id, bool stop_on_call, struct error *err)
{
	int r = stream_begin(stream, id, stop_on_call, err) ?: 1;

	while (r > 0)
		r = take_next(stream, err);
	return r;
}

/* Sending a short interval and waking up for it cost more than printing it. */
static int start(struct stream *stream, const struct start_spec *spec, int pidfd, char **ret_id,
		 struct error *err)
{
	struct start_spec batched = *spec;

	if (stream->sink.may_lag && spec->interval_ns && 2 * spec->interval_ns < LONGEST_LAG_NS)
		batched.batch_size = LONGEST_LAG_NS / spec->interval_ns;
	int r = session_start(stream->connection, &batched, pidfd, ret_id, err);
	/* An older daemon sends each by itself. */
	if (r == -EREMOTEIO && err->kind == ERROR_INVALID_PARAMETER &&
	    streq(err->subject, "batchSize"))
		r = session_start(stream->connection, spec, pidfd, ret_id, err);
	return r;
}

static int conclude(struct stream *stream, int r, const char *id, struct result **ret_result)
{
	if (r == -ECONNRESET && stream_has_intervals(stream)) {
		AUTO_FREE char *name = xasprintf("session %s", id);

		stream_salvage(stream, name, REASON_GONE);
		strv_add(&stream->totals->warnings,
			 REASON_GONE ": the totals are those of the intervals that arrived");
	} else if (r < 0) {
		return r;
	}
	*ret_result = STEAL(stream->totals);
	return 0;
}

int watch_target(struct connection *connection, const struct start_spec *spec, int pidfd,
		 const struct interval_sink *sink, struct result **ret_result, struct error *err)
{
	SCOPED(stream) struct stream stream = { .connection = connection, .sink = *sink };
	SCOPED(functions) struct functions functions = { 0 };
	AUTO_FREE char *id = NULL;

	interrupt_catch();
	int r = start(&stream, spec, pidfd, &id, err);
	if (r < 0)
		return r;
	functions_begin(&functions, spec, pidfd);
	r = follow(&stream, id, true, err) ?: stream_stop(&stream, id, err);
	if (r == 0 && session_run(stream.totals)->end != END_INTERRUPTED)
		r = functions_finish(&functions, connection, id, session_run(stream.totals),
				     &stream.totals->warnings, err);
	r = conclude(&stream, r, id, ret_result);
	if (r == 0) {
		(*ret_result)->user_only |= spec->user_only;
		dict_extend(&(*ret_result)->tags, &spec->tags);
	}
	return r;
}

/* One of several sessions that are added up. */
struct member {
	struct stream stream;
	char *id;
	struct interval pending; /* what has arrived since the last sum was passed on */
	uint64_t ticks;          /* that have arrived in all */
};

struct ensemble {
	struct member *members;
	size_t n;
	struct stream sum; /* it has no connection */
};

static void ensemble_clear(struct ensemble *ensemble)
{
	FOREACH(member, ensemble->members, ensemble->n) {
		stream_clear(&member->stream);
		interval_clear(&member->pending);
		free(member->id);
	}
	free(ensemble->members);
	stream_clear(&ensemble->sum);
}

static int hold_interval(void *data, const struct interval *interval, struct error *err)
{
	struct member *member = data;

	interval_extend(&member->pending, interval);
	member->ticks += interval->ticks;
	return 0;
}

static int pass_on_sum(struct ensemble *ensemble, struct error *err)
{
	SCOPED(interval) struct interval sum = { 0 };

	FOREACH(member, ensemble->members, ensemble->n) {
		if (member->pending.ticks > 0)
			interval_join(&sum, &member->pending);
		interval_clear(&member->pending);
		member->pending = (struct interval){ 0 };
	}
	if (sum.ticks == 0)
		return 0;
	/* The sessions began a moment apart, and each has its own clock. */
	sum.start_ns = ensemble->sum.sum.end_ns;
	sum.end_ns = MAX(sum.end_ns, sum.start_ns);
	interval_derive(&sum);
	return stream_take(&ensemble->sum, &sum, err);
}

/* Bring every member that still runs to the same tick, beyond the last one. */
static int take_round(struct ensemble *ensemble, struct error *err)
{
	uint64_t goal = 0;

	FOREACH(member, ensemble->members, ensemble->n)
		goal = MAX(goal, member->ticks + 1);
	FOREACH(member, ensemble->members, ensemble->n) {
		int r = 1;

		while (r > 0 && member->ticks < goal)
			r = take_next(&member->stream, err);
		if (r < 0)
			return r;
	}
	return 0;
}

static bool has_running_member(const struct ensemble *ensemble)
{
	FOREACH(member, ensemble->members, ensemble->n)
		if (!member->stream.totals)
			return true;
	return false;
}

static struct result *join_totals(struct ensemble *ensemble)
{
	struct result *result = ensemble->members[0].stream.totals;
	struct run *run = session_run(result);
	SCOPED(strv) struct strv names = { 0 };
	struct interval sum = { 0 };

	FOREACH(member, ensemble->members, ensemble->n) {
		const struct result *totals = member->stream.totals;
		const struct run *more = session_run(totals);

		interval_join(&sum,
			      &(struct interval){ .metrics = more->metrics, .parts = more->parts });
		strv_add(&names, totals->variants[0].name);
		/* Of the ways to end, the later in the list say more of the whole. */
		run->end = MAX(run->end, more->end);
		FOREACH(warning, totals->warnings.items, totals != result ? totals->warnings.n : 0)
			strv_add_once(&result->warnings, "%s", *warning);
	}
	interval_derive(&sum);
	metrics_clear(&run->metrics);
	parts_clear(&run->parts);
	run->metrics = sum.metrics;
	run->parts = sum.parts;
	free(result->variants[0].name);
	result->variants[0].name = strv_join(&names, " + ");
	result->origin = ORIGIN_CLIENT;
	return STEAL(ensemble->members[0].stream.totals);
}

int watch_targets(const struct watched_target *targets, size_t n, const struct interval_sink *sink,
		  struct result **ret_result, struct error *err)
{
	SCOPED(ensemble)
	struct ensemble ensemble = { xcalloc(n, sizeof(struct member)), n, { .sink = *sink } };
	int r = 0;

	interrupt_catch();
	for (size_t i = 0; i < n && r == 0; i++) {
		struct member *member = &ensemble.members[i];
		struct start_spec spec = *targets[i].spec;

		spec.no_save = true;
		member->stream =
			(struct stream){ .connection = targets[i].connection,
					 .sink = { .handle = hold_interval, .data = member } };
		r = session_start(targets[i].connection, &spec, targets[i].pidfd, &member->id, err)
			    ?: stream_begin(&member->stream, member->id, true, err);
	}
	while (r == 0 && has_running_member(&ensemble) && !interrupt_signal())
		r = take_round(&ensemble, err) ?: pass_on_sum(&ensemble, err);
	FOREACH(member, ensemble.members, n)
		r = r ?: stream_stop(&member->stream, member->id, err);
	r = r ?: pass_on_sum(&ensemble, err);
	if (r == 0) {
		ensemble.sum.totals = join_totals(&ensemble);
		stream_hand_over_intervals(&ensemble.sum);
	}
	return conclude(&ensemble.sum, r, "of several processes", ret_result);
}

static int read_totals_so_far(struct stream *stream, const struct address *address, const char *id,
			      struct error *err)
{
	AUTO(connection) struct connection *second = NULL;

	int r = address_connect(address, ADDRESS_NO_PRIVATE, &second, err);
	if (r == 0)
		r = session_totals(second, "Read", id, &stream->totals, err);
	if (r == 0)
		stream_hand_over_intervals(stream);
	return r;
}

/* Whether a daemon answers again before we tire, or are interrupted. */
static bool reconnect(struct connection **connection, const struct address *address)
{
	uint64_t deadline_ns = clock_monotonic_ns() + RECONNECT_FOR_NS;
	struct error ignored;

	log_notice("lost the connection to the daemon; waiting for it to come back");
	do {
		connection_free(STEAL(*connection));
		poll(&(struct pollfd){ .fd = interrupt_fd(), .events = POLLIN }, 1,
		     RECONNECT_EVERY_MS * (address->host ? 20 : 1));
		if (!interrupt_signal() &&
		    address_connect(address, ADDRESS_NO_PRIVATE, connection, &ignored) == 0) {
			connection_begin_call(*connection, "ListSessions", false);
			if (connection_call(*connection, NULL, &ignored) == 0)
				return true;
		}
	} while (!interrupt_signal() && clock_monotonic_ns() < deadline_ns);
	return false;
}

/* A session that did not survive is stored up to its last checkpoint, and we may have seen more. */
static bool has_seen_more(const struct stream *stream)
{
	const struct run *run = session_run(stream->totals);

	FOREACH(seen, stream->sum.metrics.values,
		run->end == END_INTERRUPTED ? stream->sum.metrics.n : 0) {
		const struct value *stored = metrics_find(&run->metrics, seen->name);

		if (seen->kind == VALUE_COUNT && value_is_known(seen) && value_is_known(stored) &&
		    seen->number > stored->number * (1 + 1e-9))
			return true;
	}
	return false;
}

int watch_session(struct connection **connection, const struct address *address, const char *id,
		  const struct interval_sink *sink, struct result **ret_result, struct error *err)
{
	SCOPED(stream)
	struct stream stream = { .connection = *connection, .sink = *sink, .sums_parts = true };

	interrupt_catch();
	int r = follow(&stream, id, false, err);
	while (r == -ECONNRESET && !interrupt_signal() && reconnect(connection, address)) {
		stream_resume(&stream, *connection);
		r = follow(&stream, id, false, err);
		bool is_forgotten = r == -EREMOTEIO && err->kind == ERROR_NOT_FOUND;
		if (stream_has_intervals(&stream) &&
		    (is_forgotten || (stream.totals && has_seen_more(&stream))))
			return conclude(&stream, -ECONNRESET, id, ret_result);
	}
	if (r >= 0 && !stream.totals)
		r = read_totals_so_far(&stream, address, id, err);
	return conclude(&stream, r, id, ret_result);
}
