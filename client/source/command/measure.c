#include "client/source/command/measure.h"

#include <sys/timerfd.h>

#include "client/source/command/combine.h"
#include "client/source/interrupt.h"
#include "client/source/profile/functions.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#define REFUSAL_NO_DAEMON "counters need perfmond, which is not installed"

/* A run, from before its command is held until it is in the result. */
struct pending_run {
	struct stream stream;
	uint64_t started_ns; /* on the real-time clock */

	char *id; /* of its session, or NULL if nothing counts it */
	bool is_shared;
	char *reply; /* to ReadNumbers or Stop */
	struct functions functions;
	struct launch_outcome outcome;
	size_t window; /* of the other work */
	struct result *result;
	struct variant *variant;
};

static void pending_run_free(struct pending_run *run)
{
	if (!run)
		return;
	stream_clear(&run->stream);
	functions_clear(&run->functions);
	free(run->id);
	free(run->reply);
	free(run);
}
DEFINE_AUTO(pending_run)

static void append_run(struct measure *measure, struct pending_run *pending)
{
	struct result *result = pending->result, *totals = pending->stream.totals;
	struct variant *variant = pending->variant;

	if (measure->assignment.has_target && !variant->counted && !measure->lost_daemon)
		variant->counted = xstrdup(totals->variants[0].name);
	other_work_add_run(&measure->other_work, pending->window, variant,
			   pending->outcome.wall_ns);
	*variant_add_run(variant, END_EXITED) = *session_run(totals);
	*session_run(totals) = (struct run){ 0 };
	if (!result->host)
		result->host = STEAL(totals->host);
	result->user_only |= totals->user_only || measure->spec->user_only;
	FOREACH(warning, totals->warnings.items, totals->warnings.n)
		strv_add_once(&result->warnings, "%s", *warning);
}

static int decode_reply(struct measure *measure, struct pending_run *run, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };

	int r = varlink_parse_reply(run->reply, strlen(run->reply), &reply, err);
	if (r < 0)
		return r;
	return run->is_shared ? session_decode_numbers(&reply, &measure->last_read,
						       &run->stream.totals, err)
			      : session_decode_totals(&reply, &run->stream.totals, err);
}

/* The functions take the place of every part but the regions. */
static int name_functions(struct measure *measure, struct pending_run *pending, struct error *err)
{
	struct result *totals = pending->stream.totals;
	struct run *run = session_run(totals);
	SCOPED(parts) struct parts earlier = run->parts;

	run->parts = (struct parts){ 0 };
	int r = functions_finish(&pending->functions, measure->connection, pending->id, run,
				 &totals->warnings, err);
	FOREACH(part, earlier.items, earlier.n) {
		if (part_kind(part) != PART_REGION)
			continue;
		*PUSH(run->parts.items, run->parts.n) = *part;
		*part = (struct part){ 0 };
	}
	return r;
}

/* Put the run into its result. `r` is how the talk with the daemon has gone. */
static int record_run(struct measure *measure, struct pending_run *pending, int r,
		      struct error *err)
{
	struct stream *stream = &pending->stream;

	if (r >= 0 && pending->reply)
		r = decode_reply(measure, pending, err);
	if (r == -ECONNRESET)
		stream_salvage(stream, pending->variant->name, REASON_LOST);
	else if (r < 0)
		return r;
	else if (!pending->id)
		stream->totals = combine_without_counters(&measure->assignment, measure->refusal);

	struct run *run = session_run(stream->totals);
	if (pending->is_shared ? run->end != END_RUNNING : run->end == END_INTERRUPTED) {
		measure->lost_daemon = true;
		combine_loss(stream->totals, &measure->assignment);
	}
	if (!run->started_at || pending->is_shared) {
		free(run->started_at);
		run->started_at = clock_format(pending->started_ns);
	}
	combine_run(stream->totals, &measure->assignment, &pending->outcome);
	r = pending->functions.is_wanted && !measure->lost_daemon
		    ? name_functions(measure, pending, err)
		    : 0;
	if (r == 0)
		append_run(measure, pending);
	return r;
}

static int record_answered(struct measure *measure, struct error *err)
{
	AUTO(pending_run) struct pending_run *run = STEAL(measure->answered);

	return run ? record_run(measure, run, 0, err) : 0;
}

/* Record the run before last while the daemon reads the counters, and then take its reply. */
static int advance(struct measure *measure, struct error *err)
{
	AUTO(pending_run) struct pending_run *run = STEAL(measure->asked);
	const char *text;

	int recorded = record_answered(measure, err);
	if (run && run->id && !run->stream.totals) {
		int r = connection_peek(measure->connection, &text, err);
		if (r < 0)
			return recorded ?: record_run(measure, run, r, err);
		run->reply = xstrdup(text);
		connection_skip(measure->connection);
	}
	measure->answered = STEAL(run);
	return recorded;
}

int measure_settle(struct measure *measure, struct error *err)
{
	int r = advance(measure, err) ?: record_answered(measure, err);

	if (r < 0)
		measure->outcome.status = 0;
	return r;
}

static int ask_start(const struct measure *measure, int pidfd, bool each_exec, struct error *err)
{
	const struct assignment *assignment = &measure->assignment;
	struct start_spec spec = *measure->spec;

	spec.metrics = assignment->metrics;
	spec.optional_metrics = assignment->optional;
	spec.tags = (struct dict){ 0 };
	spec.no_save = true;
	spec.by_process &= assignment->is_sampled;
	spec.by_function &= assignment->is_sampled;
	if (assignment->has_target)
		return session_ask_start(measure->connection, &spec, measure->pidfd, err);
	spec.target =
		(struct target_spec){ .pidfd = true, .on_exec = true, .each_exec = each_exec };
	return session_ask_start(measure->connection, &spec, pidfd, err);
}

/* Take the answer to Start. With no error and no id, the runs go on without counters. */
static int receive_id(struct measure *measure, char **ret_id, struct error *err)
{
	const struct assignment *assignment = &measure->assignment;

	int r = session_receive_id(measure->connection, ret_id, err);
	if (r != -EREMOTEIO)
		return r;
	if (!assignment->needs_counters &&
	    (err->cause == CAUSE_PARANOID || err->cause == CAUSE_SECCOMP)) {
		measure->refusal = xasprintf("%s; %s", err->message, err->remedy);
		return 0;
	}
	if (err->kind == ERROR_INVALID_PARAMETER && !err->remedy[0] &&
	    (streq(err->subject, "by") || streq(err->subject, "formulas")))
		error_fill_remedy(err, "a daemon of release 0.1 is too old for this: upgrade it");
	/* Only the client knows of these ways out. */
	if (err->cause == CAUSE_NO_HARDWARE && assignment->counts_whole_command)
		error_fill_remedy(
			err,
			"-m simulated-instructions works without them, and perfmonctl events lists what else does");
	else if (err->cause == CAUSE_SECCOMP && assignment->counts_whole_command)
		error_fill_remedy(err,
				  "allow perf_event_open there, or ask only for " CLIENT_METRICS);
	return r;
}

static int open_shared(struct measure *measure, struct error *err)
{
	AUTO_CLOSE int pidfd = launcher_open_pidfd(measure->launcher);
	if (pidfd < 0)
		return error_errno(err, "cannot refer to the process that starts the commands");

	int r = measure_settle(measure, err) ?: ask_start(measure, pidfd, true, err);
	r = r ?: receive_id(measure, &measure->shared_id, err);
	/* A daemon of release 0.1 does not know eachExec. Any other refusal comes again. */
	if (r == -EREMOTEIO) {
		measure->shares_session = false;
		return 0;
	}
	measure->launches = launcher_count(measure->launcher);
	launcher_adopt_orphans(measure->launcher, measure->shared_id);
	return r;
}

static int close_shared(struct measure *measure, struct error *err)
{
	AUTO_FREE char *id = STEAL(measure->shared_id);

	launcher_adopt_orphans(measure->launcher, false);
	int r = measure_settle(measure, err);
	/* If this fails, so does whatever needs the daemon next. */
	if (r == 0 && id && !measure->lost_daemon)
		connection_call_id(measure->connection, "Stop", id, NULL, &(struct error){ 0 });
	return r;
}

/*
 * Counters on the spawner are inherited by all that it starts. So what another command added is
 * read and dropped, and while any descendant lives on, each run gets a session of its own.
 */
static int choose_session(struct measure *measure, struct error *err)
{
	bool shares = measure->shares_session && measure->assignment.suits_shared_session &&
		      !measure->refusal && !launcher_has_orphans(measure->launcher);

	if (!measure->shared_id)
		return shares ? open_shared(measure, err) : 0;
	if (!shares)
		return close_shared(measure, err);
	if (measure->launches != launcher_count(measure->launcher))
		return connection_call_id(measure->connection, "Read", measure->shared_id, NULL,
					  err);
	return 0;
}

/* What else there is to do is done while the daemon opens the counters. */
static int start_own_session(struct measure *measure, struct pending_run *run, int pidfd,
			     struct error *err)
{
	struct error settle_err = { 0 };

	int r = ask_start(measure, pidfd, false, err);
	other_work_begin(&measure->other_work, launcher_cpu_s(measure->launcher));
	int settled = measure_settle(measure, &settle_err);
	r = r ?: receive_id(measure, &run->id, err);
	if (settled < 0)
		*err = settle_err;
	r = settled ?: r;
	if (r == 0 && measure->assignment.is_sampled)
		functions_begin(&run->functions, measure->spec,
				measure->assignment.has_target ? measure->pidfd : pidfd);
	if (r == 0 && measure->spec->interval_ns && !measure->delay_ns)
		r = stream_begin(&run->stream, run->id, true, err);
	return r;
}

/* With intervals or a delay, we make other calls while the command runs. */
static bool spawner_may_call(const struct measure *measure)
{
	return !measure->refusal && !measure->spec->interval_ns && !measure->delay_ns;
}

static void begin_call_for_totals(struct connection *connection, const struct pending_run *run)
{
	connection_begin_call_id(connection, run->is_shared ? "ReadNumbers" : "Stop", run->id);
}

static void release_command(struct measure *measure, const struct pending_run *run)
{
	const char *socket = run->id ? connection_socket(measure->connection) : NULL;
	SCOPED(strv) struct strv variables = { 0 };
	bool calls = spawner_may_call(measure);

	if (socket)
		strv_add_once(&variables, "PERFMON_REGIONS=%s:%s", run->id, socket);
	if (measure->spec->paused)
		strv_add_once(&variables, "PERFMON_SESSION=%s", run->id);
	if (calls)
		begin_call_for_totals(measure->connection, run);
	launch_release(measure->launcher, &variables,
		       calls ? connection_end_call(measure->connection) : "");
}

/* Hold the command, see that it will be counted, and let it go. */
static int begin_run(struct measure *measure, struct pending_run *run,
		     const struct launch_spec *command, struct error *err)
{
	bool has_own_session = !measure->shared_id && !measure->refusal;
	int connection = spawner_may_call(measure) ? connection_fd(measure->connection) : -1;
	int pidfd = -1;

	int r = launch_hold(measure->launcher, command, connection, has_own_session ? &pidfd : NULL,
			    err);
	if (r < 0)
		return r;

	if (!has_own_session)
		other_work_begin(&measure->other_work, launcher_cpu_s(measure->launcher));
	run->is_shared = measure->shared_id;
	run->id = xstrdup(measure->shared_id);
	r = has_own_session ? start_own_session(measure, run, pidfd, err) : advance(measure, err);
	if (r == 0 && measure->lost_daemon)
		r = error_set(err, -ECONNRESET, "the daemon went away");
	if (r == 0 && interrupt_signal())
		r = error_set(err, -EINTR, "interrupted");
	if (r < 0)
		launch_cancel(measure->launcher);
	else
		release_command(measure, run);
	return r;
}

/* As launch_wait: 1 if the command outlasts the delay. */
static int await_delay(struct measure *measure, struct error *err)
{
	AUTO_CLOSE int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	struct itimerspec once = { .it_value = { (time_t)(measure->delay_ns / NS_PER_S),
						 (long)(measure->delay_ns % NS_PER_S) } };

	timerfd_settime(timer, 0, &once, NULL);
	return launch_wait(measure->launcher, timer, &measure->outcome, err);
}

static int ask_totals(struct measure *measure, struct pending_run *run, struct error *err)
{
	if (measure->spec->interval_ns)
		return stream_stop(&run->stream, run->id, err);
	if (measure->outcome.has_called)
		return 0;
	begin_call_for_totals(measure->connection, run);
	return connection_send_call(measure->connection, -1, err);
}

/* Wait for the command, whatever becomes of the session, and then ask for the totals. */
static int end_run(struct measure *measure, struct pending_run *run, struct error *err)
{
	struct connection *connection = measure->connection;
	struct stream *stream = &run->stream;
	bool is_watched = measure->spec->interval_ns > 0;
	struct error launch_err;
	int r = 0, waiting = 1;

	if (measure->delay_ns) {
		waiting = await_delay(measure, &launch_err);
		if (waiting > 0)
			r = connection_call_id(connection, "Resume", run->id, NULL, err);
		/* Any later call would end the watch. It still gets the intervals so far. */
		if (r == 0 && is_watched)
			r = stream_begin(stream, run->id, true, err);
	}
	while (waiting > 0) {
		bool streams = is_watched && r >= 0 && !stream->totals;

		if (!streams || !connection_has_reply(connection))
			waiting = launch_wait(measure->launcher,
					      streams ? connection_fd(connection) : -1,
					      &measure->outcome, &launch_err);
		if (waiting > 0)
			r = stream_receive(stream, err);
	}
	if (r >= 0 && run->id)
		r = ask_totals(measure, run, err);
	run->outcome = measure->outcome;
	run->window = other_work_end(&measure->other_work, launcher_cpu_s(measure->launcher));
	measure->launches = launcher_count(measure->launcher);
	if (waiting < 0) {
		/* Nobody wants the totals, but they must not pass for the next reply. */
		if (r >= 0 && run->id && !stream->totals)
			stream_receive(stream, err);
		/* A later reply might refer to this one. */
		measure->shares_session = false;
		*err = launch_err;
		return waiting;
	}
	if (r < 0 && r != -ECONNRESET)
		measure->outcome.status = 0;
	return r;
}

static int assign_metrics(struct measure *measure, struct error *err)
{
	if (measure->assignment.names.n == 0)
		assignment_make(&measure->assignment, measure->spec);
	if (measure->connection || measure->refusal)
		return 0;
	if (!measure->assignment.needs_counters) {
		measure->refusal = xstrdup(REFUSAL_NO_DAEMON);
		return 0;
	}
	error_fill(err, ERROR_LOCAL, "", REFUSAL_NO_DAEMON);
	return error_advise(
		err, -ENOENT,
		"install it, name a daemon with --socket, or ask only for " CLIENT_METRICS
		" of a whole command");
}

int measure_run_ahead(struct measure *measure, const struct launch_spec *command,
		      struct result *result, struct variant *variant, struct error *err)
{
	AUTO(pending_run) struct pending_run *run = NEW(struct pending_run);

	*run = (struct pending_run){
		.stream = { .connection = measure->connection,
			    .sink = measure->sink,
			    .hidden = &measure->assignment.hidden },
		.started_ns = clock_realtime_ns(),
		.result = result,
		.variant = variant,
	};
	measure->outcome = (struct launch_outcome){ 0 };
	int r = assign_metrics(measure, err) ?: choose_session(measure, err);
	r = r ?: begin_run(measure, run, command, err);
	if (r < 0)
		return r;

	r = end_run(measure, run, err);
	if (r == -ECONNRESET)
		return record_answered(measure, err) ?: record_run(measure, run, r, err);
	if (r < 0)
		return r;

	/* Naming functions takes another call, which must not cross the next Start. */
	measure->asked = STEAL(run);
	return measure->asked->functions.is_wanted ? measure_settle(measure, err) : 0;
}

int measure_finish(struct measure *measure, struct error *err)
{
	int r = close_shared(measure, err);

	other_work_share_out(&measure->other_work, launcher_cpu_s(measure->launcher),
			     measure->spec);
	return r;
}

void measure_clear(struct measure *measure)
{
	pending_run_free(STEAL(measure->asked));
	pending_run_free(STEAL(measure->answered));
	result_free(STEAL(measure->last_read));
	assignment_clear(&measure->assignment);
	other_work_log_clear(&measure->other_work);
	free(STEAL(measure->refusal));
	free(STEAL(measure->shared_id));
}

int measure_run(struct measure *measure, const struct launch_spec *command, struct result *result,
		struct variant *variant, struct error *err)
{
	int r = measure_run_ahead(measure, command, result, variant, err)
			?: measure_finish(measure, err);

	measure_clear(measure);
	return r;
}
