#include "client/source/command/assignment.h"

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/model/metric.h"

#define COUNTS "cycles,instructions,cpi,page-faults,context-switches"

static const char *default_metrics(const struct start_spec *asked, bool has_target)
{
	if (asked->target.cpus || asked->target.cgroup)
		return "wall-clock,cpu-clock," COUNTS;
	/* rusage cannot be paused. */
	if (has_target || asked->paused)
		return "wall-clock,task-clock," COUNTS;
	return "wall-clock,user-time,system-time,maxrss,task-clock," COUNTS;
}

bool assignment_is_clients(const char *name)
{
	const struct metric *metric = metric_find(name);

	return metric && metric->kind == METRIC_OF_COMMAND && !strchr(name, ':');
}

static void add_name(struct strv *names, const char *name)
{
	AUTO_FREE char *unique = xstrdup(name);

	for (unsigned n = 2; strv_contains(names, unique); n++) {
		free(unique);
		unique = xasprintf("%s#%u", name, n);
	}
	strv_add(names, unique);
}

static void add_names(struct strv *names, const char *metric)
{
	SCOPED(strv) struct strv members = { 0 };
	const char *end = metric[0] == '{' ? strrchr(metric, '}') : NULL;
	AUTO_FREE char *inside = end ? xstrndup(metric + 1, end - metric - 1) : NULL;

	if (!inside || metric_split_list(inside, &members) < 0)
		add_name(names, metric);
	FOREACH(member, members.items, members.n) {
		AUTO_FREE char *name = xasprintf("%s%s", *member, end + 1);
		add_name(names, name);
	}
}

static void share_out(struct assignment *plan, const struct strv *metrics, struct strv *for_daemon)
{
	FOREACH(metric, metrics->items, metrics->n) {
		add_names(&plan->names, *metric);
		if (!assignment_is_clients(*metric))
			strv_add(for_daemon, *metric);
	}
}

static void need(struct assignment *plan, const char *name)
{
	if (strv_contains(&plan->names, name))
		return;
	strv_add(&plan->hidden, name);
	strv_add(&plan->optional, name);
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

void assignment_make(struct assignment *plan, const struct start_spec *asked)
{
	const struct target_spec *target = &asked->target;
	SCOPED(strv) struct strv defaults = { 0 };

	plan->has_target = target->pid || target->pidfd || target->cpus || target->cgroup;
	plan->counts_whole_command = !plan->has_target && !asked->paused;
	share_out(plan, &asked->metrics, &plan->metrics);
	share_out(plan, &asked->optional_metrics, &plan->optional);
	if (plan->names.n == 0)
		metric_split_list(default_metrics(asked, plan->has_target), &defaults);
	share_out(plan, &defaults, &plan->optional);

	/* An empty request would mean the daemon's defaults. Extra events would be sampled too. */
	if (plan->metrics.n + plan->optional.n == 0) {
		need(plan, "wall-clock");
	} else if (plan->counts_whole_command && !asked->sample_period &&
		   needs_event(&plan->names)) {
		need(plan, "task-clock");
		need(plan, "page-faults");
	}
}

void assignment_clear(struct assignment *plan)
{
	strv_clear(&plan->names);
	strv_clear(&plan->metrics);
	strv_clear(&plan->optional);
	strv_clear(&plan->hidden);
}
