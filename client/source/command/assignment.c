#include "client/source/command/assignment.h"

#include "client/source/command/simulate.h"
#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/model/metric.h"

static enum metric_defaults choose_defaults(const struct start_spec *asked, bool has_target)
{
	if (asked->target.cpus || asked->target.cgroup)
		return DEFAULTS_OF_CPUS;
	/* rusage cannot be paused. */
	return has_target || asked->paused ? DEFAULTS_OF_PROCESS : DEFAULTS_OF_COMMAND;
}

bool assignment_is_clients(const char *name)
{
	const struct metric *metric = metric_find(name);

	return metric && metric->kind == METRIC_OF_COMMAND && !strchr(name, ':');
}

static void add_names(struct strv *names, const char *item)
{
	SCOPED(strv) struct strv members = { 0 };

	/* The daemon says what is wrong with braces that cannot be expanded. */
	metric_expand_braces(item, &members);
	FOREACH(member, members.items, members.n)
		metric_add_unique(names, *member);
}

static void share_out(struct assignment *assignment, const struct strv *metrics,
		      struct strv *for_daemon)
{
	FOREACH(metric, metrics->items, metrics->n) {
		add_names(&assignment->names, *metric);
		if (!assignment_is_clients(*metric))
			strv_add(for_daemon, *metric);
	}
}

static void need(struct assignment *assignment, const char *name)
{
	if (strv_contains(&assignment->names, name))
		return;
	strv_add(&assignment->hidden, name);
	strv_add(&assignment->optional, name);
}

static bool needs_event(const struct strv *names)
{
	FOREACH(name, names->items, names->n) {
		const struct metric *metric = metric_find(*name);

		if (!metric || metric->above)
			return true;
	}
	return false;
}

void assignment_make(struct assignment *assignment, const struct start_spec *asked)
{
	const struct target_spec *target = &asked->target;
	SCOPED(strv) struct strv defaults = { 0 };

	assignment->has_target = target->pid || target->pidfd || target->cpus || target->cgroup;
	assignment->counts_whole_command = !assignment->has_target && !asked->paused;
	share_out(assignment, &asked->metrics, &assignment->metrics);
	share_out(assignment, &asked->optional_metrics, &assignment->optional);
	if (assignment->names.n == 0)
		metric_defaults(choose_defaults(asked, assignment->has_target), &defaults);
	share_out(assignment, &defaults, &assignment->optional);

	/* An empty request would mean the daemon's defaults. Extra events would be sampled too. */
	if (assignment->metrics.n + assignment->optional.n == 0 || asked->paused) {
		need(assignment, "wall-clock");
	} else if (assignment->counts_whole_command && !asked->sample_period &&
		   needs_event(&assignment->names)) {
		need(assignment, "task-clock");
		need(assignment, "page-faults");
		if (strv_contains(&assignment->names, "cpus-utilized"))
			need(assignment, "wall-clock");
	}

	assignment->is_paused = asked->paused;
	/* Valgrind's counts come with parts of their own. */
	assignment->is_sampled = (asked->by_process || asked->by_function) &&
				 (needs_event(&assignment->names) ||
				  !strv_contains(&assignment->names, SIMULATED_METRIC));
	assignment->suits_shared_session =
		assignment->counts_whole_command && !asked->interval_ns && !asked->sample_period &&
		!asked->by_cpu && !asked->by_thread && !assignment->is_sampled;
	assignment->needs_counters =
		!assignment->suits_shared_session || needs_event(&assignment->metrics);
}

void assignment_clear(struct assignment *assignment)
{
	strv_clear(&assignment->names);
	strv_clear(&assignment->metrics);
	strv_clear(&assignment->optional);
	strv_clear(&assignment->hidden);
}
