#include "client/source/command/combine.h"

#include "client/source/command/escaped.h"
#include "client/source/daemon/stream.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/formula.h"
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

static void degrade_counts(struct metrics *metrics, enum status status, const char *reason)
{
	FOREACH(value, metrics->values, metrics->n) {
		/* The clock goes on, unless it never started. */
		if (!is_wall_clock(value) || status == STATUS_NOT_COUNTED)
			value_degrade(value, status, reason);
		FOREACH(input, value->inputs.values, value->inputs.n)
			if (!is_wall_clock(input))
				value_degrade(input, status, reason);
	}
}

static void degrade_run(struct run *run, enum status status, const char *reason)
{
	degrade_counts(&run->metrics, status, reason);
	FOREACH(part, run->parts.items, run->parts.n)
		degrade_counts(&part->metrics, status, reason);
}

static bool has_escaped(const struct metrics *metrics, const struct rusage *usage)
{
	const struct value *clock = metrics_find(metrics, "task-clock");
	const struct value *faults = metrics_find(metrics, "page-faults");

	return value_is_known(clock) && value_is_known(faults) &&
	       work_escaped(
		       &(struct work){ .cpu_s = clock->number, .faults = faults->number },
		       &(struct work){ seconds_of(usage->ru_utime) + seconds_of(usage->ru_stime),
				       (double)(usage->ru_minflt + usage->ru_majflt),
				       (double)(usage->ru_nvcsw + usage->ru_nivcsw) });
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

/* A daemon of release 0.1 sends none but those that were asked for. */
static bool has_inputs(const struct value *value, const struct metrics *siblings)
{
	AUTO(formula) struct formula *formula = NULL;
	SCOPED(strv) struct strv names = { 0 };

	if (formula_parse(value->formula, &formula, &(struct error){ 0 }) < 0)
		return false;
	formula_names(formula, &names);
	FOREACH(name, names.items, names.n)
		if (!value_input(value, siblings, *name))
			return false;
	return true;
}

/* The session is longer than the command by two round trips. */
static void use_commands_time(struct metrics *metrics, uint64_t wall_ns)
{
	set_wall_clock(metrics, wall_ns);
	FOREACH(value, metrics->values, metrics->n) {
		set_wall_clock(&value->inputs, wall_ns);
		if (value->formula && strstr(value->formula, "wall") && has_inputs(value, metrics))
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
static void add_uncounted(struct metrics *metrics, const struct assignment *assignment,
			  enum status status, const char *reason)
{
	FOREACH(name, assignment->names.items, assignment->names.n) {
		const struct metric *metric = metric_find(*name);

		if (!assignment_is_clients(*name))
			value_degrade(metrics_add(metrics, *name, metric ? metric->unit : NULL, 0),
				      status, reason);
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

void combine_end(struct run *run, const struct launch_outcome *outcome, struct strv *warnings)
{
	run->exit_code = outcome->exit_code;
	run->signal = outcome->signal;
	run->end = outcome->was_suspended ? END_INTERRUPTED
		   : outcome->timed_out   ? END_TIMED_OUT
		   : outcome->signal > 0  ? END_SIGNALED
					  : END_EXITED;
	if (outcome->was_suspended)
		strv_add_once(warnings,
			      "a run was suspended, as by Ctrl-Z, so it counts as interrupted");
}

void combine_run(struct result *totals, const struct assignment *assignment,
		 const struct launch_outcome *outcome)
{
	struct run *run = session_run(totals);
	const struct value *wall = metrics_find(&run->metrics, "wall-clock");

	if (assignment->is_paused && value_is_known(wall) && wall->number == 0)
		degrade_run(run, STATUS_NOT_COUNTED, "counting was paused from start to end");
	if (assignment->counts_whole_command) {
		if (has_escaped(&run->metrics, &outcome->usage))
			degrade_run(run, STATUS_PARTIAL, REASON_ESCAPED);
		use_commands_time(&run->metrics, outcome->wall_ns);
	}
	metrics_hide(&run->metrics, &run->parts, &assignment->hidden);
	weave(run, assignment, outcome);
	combine_end(run, outcome, &totals->warnings);
}

struct result *combine_without_counters(const struct assignment *assignment, const char *reason)
{
	struct result *totals = result_new(ORIGIN_CLIENT);
	struct run *run = variant_add_run(result_add_variant(totals, ""), END_EXITED);

	add_uncounted(&run->metrics, assignment, STATUS_UNSUPPORTED, reason);
	return totals;
}

void combine_loss(struct result *totals, const struct assignment *assignment)
{
	struct run *run = session_run(totals);

	if (run->metrics.n == 0)
		add_uncounted(&run->metrics, assignment, STATUS_NOT_COUNTED, REASON_LOST);
	degrade_run(run, STATUS_PARTIAL, REASON_LOST);
	strv_add(&totals->warnings, REASON_LOST ": the command ran on, but counts were lost");
}

static void add_in_order(struct metrics *metrics, const struct metrics *more,
			 const struct strv *order)
{
	FOREACH(value, more->values, more->n)
		if (!metrics_find(metrics, value->name))
			metrics_add_copy(metrics, value);

	/* From the last name to the first, each moves to the end. What has no name leads. */
	struct value *end = metrics->values + metrics->n;
	for (size_t i = order->n; i-- > 0;) {
		struct value *value = metrics_find(metrics, order->items[i]);
		if (!value)
			continue;

		struct value moved = *value;
		memmove(value, value + 1, (--end - value) * sizeof(*value));
		*end = moved;
	}
}

void combine_pass(struct run *run, const struct run *pass, const struct strv *order)
{
	add_in_order(&run->metrics, &pass->metrics, order);
	FOREACH(part, run->parts.items, run->parts.n)
		FOREACH(other, pass->parts.items, pass->parts.n)
			if (part_kind(other) == PART_REGION && streq(part->name ?: "", other->name))
				add_in_order(&part->metrics, &other->metrics, order);
}
