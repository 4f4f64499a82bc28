#include "client/source/command/measure.h"

#include "client/source/command/combine.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"

/* A run, from before its command is held until it is in the result. */
struct pending_run {
	struct assignment assignment;
	struct stream stream;
	char *started_at, *id;
	struct launch_outcome outcome;
	struct result *result;
	struct variant *variant;
};

static void pending_run_free(struct pending_run *run)
{
	if (!run)
		return;
	stream_clear(&run->stream);
	assignment_clear(&run->assignment);
	free(run->started_at);
	free(run->id);
	free(run);
}
DEFINE_AUTO(pending_run)

/* Only the client knows of the way out for a machine with no PMU. */
static int suggest_simulation(const struct assignment *assignment, int r, struct error *err)
{
	if (r == -EREMOTEIO && err->kind == ERROR_METRIC_UNAVAILABLE &&
	    assignment->counts_whole_command && strstr(err->message, "no hardware counters"))
		return error_advise(
			err, r,
			"-m simulated-instructions works without them, and perfmonctl events lists what else does");
	return r;
}

/* The last run's totals are decoded while the daemon opens this one's counters. */
static int start_session(struct measure *measure, struct pending_run *run, int pidfd,
			 struct error *err)
{
	const struct assignment *assignment = &run->assignment;
	struct start_spec spec = *measure->spec;
	struct error settle_err = { 0 };

	spec.metrics = assignment->metrics;
	spec.optional_metrics = assignment->optional;
	spec.tags = (struct dict){ 0 };
	spec.no_save = true;
	if (!assignment->has_target)
		spec.target = (struct target_spec){ .pidfd = true, .on_exec = true };

	int r = session_ask_start(measure->connection, &spec,
				  assignment->has_target ? measure->pidfd : pidfd, err);
	int settled = measure_settle(measure, &settle_err);
	r = r ?: session_receive_id(measure->connection, &run->id, err);
	if (settled < 0)
		*err = settle_err;
	return settled ?: r;
}

/* Hold the command, start its session, and let it go. */
static int begin(struct measure *measure, struct pending_run *run,
		 const struct launch_spec *command, struct error *err)
{
	int pidfd = launch_hold(measure->launcher, command, err);
	if (pidfd < 0)
		return pidfd;

	int r = start_session(measure, run, pidfd, err);
	if (r == 0 && measure->spec->interval_ns)
		r = stream_begin(&run->stream, run->id, true, err);
	if (r < 0) {
		launch_cancel(measure->launcher);
		return suggest_simulation(&run->assignment, r, err);
	}

	AUTO_FREE char *variable =
		measure->spec->paused ? xasprintf("PERFMON_SESSION=%s", run->id) : NULL;
	launch_release(measure->launcher, variable);
	return 0;
}

/* Wait for the command, whatever becomes of the session, and then ask for the totals. */
static int finish(struct measure *measure, struct pending_run *run, struct error *err)
{
	struct connection *connection = measure->connection;
	struct stream *stream = &run->stream;
	bool is_watched = measure->spec->interval_ns > 0;
	struct error launch_err;
	int r = 0, waiting = 1;

	while (waiting > 0) {
		bool streams = is_watched && r >= 0 && !stream->totals;

		if (!streams || !connection_has_reply(connection))
			waiting = launch_wait(measure->launcher,
					      streams ? connection_fd(connection) : -1,
					      &measure->outcome, &launch_err);
		if (waiting > 0)
			r = stream_receive(stream, err);
	}
	run->outcome = measure->outcome;
	if (r >= 0 && is_watched)
		r = stream_stop(stream, run->id, err);
	else if (r >= 0)
		r = session_ask_stop(connection, run->id, err);
	if (waiting < 0) {
		/* Nobody wants the totals, but they must not pass for the next reply. */
		if (r >= 0 && !stream->totals)
			stream_receive(stream, err);
		*err = launch_err;
		return waiting;
	}
	if (r < 0 && r != -ECONNRESET)
		measure->outcome.status = 0;
	return r;
}

static void merge(struct result *result, struct variant *variant, struct result *totals)
{
	*variant_add_run(variant, END_EXITED) = *session_run(totals);
	*session_run(totals) = (struct run){ 0 };
	if (!result->host)
		result->host = STEAL(totals->host);
	result->user_only |= totals->user_only;
	FOREACH(warning, totals->warnings.items, totals->warnings.n)
		strv_add_once(&result->warnings, "%s", *warning);
}

/* `r` is how the talk with the daemon has gone. */
static int conclude(struct measure *measure, struct pending_run *pending, int r, struct error *err)
{
	struct stream *stream = &pending->stream;

	if (r >= 0 && !stream->totals)
		r = stream_receive(stream, err);
	if (r == -ECONNRESET)
		stream_salvage(stream, pending->variant->name, REASON_LOST);
	else if (r < 0)
		return r;

	struct run *run = session_run(stream->totals);
	measure->lost_daemon = run->end == END_INTERRUPTED;
	if (measure->lost_daemon)
		combine_loss(stream->totals, &pending->assignment);
	if (!run->started_at)
		run->started_at = STEAL(pending->started_at);
	combine_run(run, &pending->assignment, &pending->outcome);
	stream->totals->user_only |= measure->spec->user_only;
	merge(pending->result, pending->variant, stream->totals);
	return 0;
}

int measure_run_ahead(struct measure *measure, const struct launch_spec *command,
		      struct result *result, struct variant *variant, struct error *err)
{
	AUTO(pending_run) struct pending_run *run = NEW(struct pending_run);

	*run = (struct pending_run){
		.stream = { .connection = measure->connection,
			    .sink = measure->sink,
			    .hidden = &run->assignment.hidden },
		.started_at = clock_format(clock_realtime_ns()),
		.result = result,
		.variant = variant,
	};
	measure->outcome = (struct launch_outcome){ 0 };
	assignment_make(&run->assignment, measure->spec);
	int r = begin(measure, run, command, err);
	if (r < 0)
		return r;
	r = finish(measure, run, err);
	if (r < 0)
		return conclude(measure, run, r, err);
	measure->pending = STEAL(run);
	return 0;
}

int measure_settle(struct measure *measure, struct error *err)
{
	AUTO(pending_run) struct pending_run *run = STEAL(measure->pending);

	int r = run ? conclude(measure, run, 0, err) : 0;
	if (r < 0)
		measure->outcome.status = 0;
	return r;
}

int measure_run(struct measure *measure, const struct launch_spec *command, struct result *result,
		struct variant *variant, struct error *err)
{
	return measure_run_ahead(measure, command, result, variant, err)
		       ?: measure_settle(measure, err);
}
