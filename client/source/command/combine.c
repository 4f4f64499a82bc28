#include "client/source/command/combine.h"

#include "client/source/command/escaped.h"
#include "client/source/daemon/stream.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/metric.h"

#define REASON_ESCAPED                                                                             \
	"part of the command was not counted: the kernel stops counting at a setuid, setgid, "     \
	"file-capability or unreadable program"

static double seconds_of(struct timeval time)
{
	return ns_to_s(time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US);
}

static bool is_wall_clock(const struct value *value)
{
	const struct metric *metric = metric_find(value->name);

	return metric && metric->kind == METRIC_WALL_CLOCK;
}

static void degrade_counts(struct metrics *metrics, const char *reason)
{
	FOREACH(value, metrics->values, metrics->n) {
		if (!is_wall_clock(value))
			value_degrade(value, STATUS_PARTIAL, reason);
		FOREACH(input, value->inputs.values, value->inputs.n)
			if (!is_wall_clock(input))
				value_degrade(input, STATUS_PARTIAL, reason);
	}
}

static void degrade_run(struct run *run, const char *reason)
{
	degrade_counts(&run->metrics, reason);
	FOREACH(part, run->parts.items, run->parts.n)
		degrade_counts(&part->metrics, reason);
}

static bool has_escaped(const struct metrics *metrics, const struct rusage *usage)
{
	const struct value *clock = metrics_find(metrics, "task-clock");
	const struct value *faults = metrics_find(metrics, "page-faults");

	return value_is_known(clock) && value_is_known(faults) &&
	       work_escaped(
		       &(struct work){ clock->number, faults->number },
		       &(struct work){ seconds_of(usage->ru_utime) + seconds_of(usage->ru_stime),
				       (double)(usage->ru_minflt + usage->ru_majflt) });
}

static void set_wall_clock(struct metrics *metrics, uint64_t wall_ns)
{
	FOREACH(value, metrics->values, metrics->n) {
		if (!is_wall_clock(value))
			continue;
		value->number = ns_to_s(wall_ns);
		value->status = STATUS_COUNTED;
		string_set(&value->reason, NULL);
	}
}

/* The session is longer than the command by two round trips. */
static void use_commands_time(struct metrics *metrics, uint64_t wall_ns)
{
	set_wall_clock(metrics, wall_ns);
	FOREACH(value, metrics->values, metrics->n) {
		set_wall_clock(&value->inputs, wall_ns);
		if (value->formula && strstr(value->formula, "wall"))
			value_derive(value, metrics);
	}
}

static void add_clients(struct metrics *metrics, const char *name,
			const struct assignment *assignment, const struct launch_outcome *outcome)
{
	const struct rusage *usage = &outcome->usage;
	const struct metric *metric = metric_find(name);
	struct value *value = metrics_add(metrics, name, metric->unit, 0);

	if (streq(metric->name, "user-time"))
		value->number = seconds_of(usage->ru_utime);
	else if (streq(metric->name, "system-time"))
		value->number = seconds_of(usage->ru_stime);
	else if (streq(metric->name, "maxrss"))
		value->number = 1024.0 * (double)usage->ru_maxrss;
	else
		value_degrade(value, STATUS_NOT_COUNTED, "its pass under Valgrind was not made");

	if (outcome->maxrss_is_bound && streq(metric->name, "maxrss"))
		value_set_upper_bound(value,
				      "the kernel includes the process that starts the command");
	if (!assignment->counts_whole_command && !value->reason)
		value->reason =
			xstrdup(assignment->has_target ? "of the command, not of the target"
						       : "of the whole command, pauses included");
}

/* Give a run that the daemon told us nothing about the values that it should have had. */
static void add_lost(struct metrics *metrics, const struct assignment *assignment)
{
	FOREACH(name, assignment->names.items, assignment->names.n) {
		const struct metric *metric = metric_find(*name);

		if (!assignment_is_clients(*name))
			value_degrade(metrics_add(metrics, *name, metric ? metric->unit : NULL, 0),
				      STATUS_NOT_COUNTED, REASON_LOST);
	}
}

/* Put the client's values between the daemon's, which are in the order asked. */
static void weave(struct run *run, const struct assignment *assignment,
		  const struct launch_outcome *outcome)
{
	struct metrics counted = run->metrics;
	size_t next = 0;

	run->metrics = (struct metrics){ 0 };
	FOREACH(name, assignment->names.items, assignment->names.n) {
		if (assignment_is_clients(*name))
			add_clients(&run->metrics, *name, assignment, outcome);
		else if (next < counted.n)
			*PUSH(run->metrics.values, run->metrics.n) = counted.values[next++];
	}
	while (next < counted.n)
		*PUSH(run->metrics.values, run->metrics.n) = counted.values[next++];
	free(counted.values);
}

void combine_end(struct run *run, const struct launch_outcome *outcome)
{
	run->exit_code = outcome->exit_code;
	run->signal = outcome->signal;
	run->end = outcome->timed_out    ? END_TIMED_OUT
		   : outcome->signal > 0 ? END_SIGNALED
					 : END_EXITED;
}

void combine_run(struct run *run, const struct assignment *assignment,
		 const struct launch_outcome *outcome)
{
	if (assignment->counts_whole_command) {
		if (has_escaped(&run->metrics, &outcome->usage))
			degrade_run(run, REASON_ESCAPED);
		use_commands_time(&run->metrics, outcome->wall_ns);
	}
	metrics_hide(&run->metrics, &run->parts, &assignment->hidden);
	weave(run, assignment, outcome);
	combine_end(run, outcome);
}

void combine_loss(struct result *totals, const struct assignment *assignment)
{
	struct run *run = session_run(totals);

	if (run->metrics.n == 0)
		add_lost(&run->metrics, assignment);
	degrade_run(run, REASON_LOST);
	strv_add(&totals->warnings, REASON_LOST ": the command ran on, but counts were lost");
}
