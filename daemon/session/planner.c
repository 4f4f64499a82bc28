#include "daemon/session/planner.h"

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "daemon/pmu/catalog.h"
#include "daemon/pmu/probe.h"
#include "daemon/policy/machine.h"
#include "daemon/session/grouping.h"

int planner_give_up(struct planner *p, const struct wish *wish, int code)
{
	if (!wish->required)
		return 0;
	if (p->err->kind != ERROR_LOCAL)
		return code;

	p->err->kind = ERROR_METRIC_UNAVAILABLE;
	TEXT_COPY(p->err->subject, wish->spelling);
	if (!p->err->remedy[0])
		error_fill_remedy(p->err, "perfmonctl events lists what can be counted here");
	return error_prefix(p->err, code, "cannot count %.200s", wish->spelling);
}

static int check_meaning(struct planner *p, const struct event *event)
{
	const struct pmu *pmu = event->encodings[0].pmu;
	bool is_of_user_only = p->spec->user_only && !strchr(event->name, ':');

	if (event_is_clock(event) && !event_has_all_modes(event) && !is_of_user_only) {
		error_fill(p->err, ERROR_LOCAL, "",
			   "the kernel's clocks cannot tell user from kernel mode");
		return error_advise(p->err, -EINVAL, "run measures user-time and system-time");
	}
	if (pmu && pmu->is_uncore && p->plan->target_kind != TARGET_CPUS) {
		error_fill(p->err, ERROR_LOCAL, "", "the PMU %s counts for a whole package",
			   pmu->name);
		return error_advise(p->err, -EINVAL, "use -a");
	}
	if (event_is_system_wide(event))
		return policy_check_system_wide(p->peer, event->name, NULL, p->err);
	return 0;
}

/* With kernel mode left out, these read 0 whatever happens. */
static bool happens_in_kernel_only(const struct event *event)
{
	return event_is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       event_is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	       event_is_software(event, PERF_COUNT_SW_CGROUP_SWITCHES);
}

static int resolve_event(struct planner *p, const struct wish *wish, const char *spelling,
			 struct plan_event *planned)
{
	struct event *event = &planned->event;

	TEXT_COPY(event->name, spelling);
	int r = event_parse(spelling, p->spec->user_only, event, p->err);
	/* A suggestion means a search of every name, which one call must not cause many times. */
	if (r == -ENOENT && wish->required)
		return catalog_explain_unknown(spelling, p->err);
	if (r == -ENOENT)
		return error_set(p->err, r, "this machine knows no such event");
	if (r == 0)
		r = check_meaning(p, event);
	if (r < 0)
		return r;

	/* Beside events that were named, the optional ones are extras, and are only counted. */
	planned->is_sampled = p->spec->sample_period > 0 && spelling == wish->spelling &&
			      (p->names_events ? wish->required : !event_is_clock(event));
	r = probe_adapt(event, planned->is_sampled ? p->spec->sample_period : 0, p->err);
	if (r == -EACCES)
		return probe_explain_refusal(machine.is_private, p->err);
	if (r < 0)
		return r;

	planned->is_on_some_cores = event_is_on_some_cores(event);
	if (happens_in_kernel_only(event) && (event->asked.flags & EVENT_EXCLUDE_KERNEL)) {
		planned->status = STATUS_NOT_COUNTED;
		planned->reason = xstrdup("it happens in kernel mode, which is left out");
	}
	return 0;
}

static int push_event(struct planner *p, const struct wish *wish, const char *spelling,
		      size_t *ret_index)
{
	struct plan *plan = p->plan;

	if (plan->n_events == PLAN_MAX_EVENTS)
		return error_raise(
			p->err, -E2BIG, ERROR_INVALID_PARAMETER, "metrics",
			"these metrics need more than the %d events that a session takes",
			PLAN_MAX_EVENTS);
	*ret_index = plan->n_events;

	struct plan_event *planned = PUSH(plan->events, plan->n_events);
	int r = resolve_event(p, wish, spelling, planned);
	if (r == 0)
		return 0;

	planned->status = STATUS_UNSUPPORTED;
	planned->reason = xstrdup(p->err->message);
	/* Defaults that all came back unsupported would hide the kernel's refusal. */
	if (!p->names_events && (p->err->cause == CAUSE_PARANOID || p->err->cause == CAUSE_SECCOMP))
		return r;
	return planner_give_up(p, wish, r);
}

int planner_add_event(struct planner *p, const struct wish *wish, size_t *ret_index)
{
	int r = push_event(p, wish, wish->spelling, ret_index);

	return r < 0 ? r : grouping_add_event(p->plan, &p->plan->events[*ret_index], p->err);
}

static bool can_stand_for(const struct plan_event *known, const struct plan_event *added)
{
	if (known->status != added->status || known->is_sampled ||
	    known->is_busy_time != added->is_busy_time)
		return false;
	if (known->status != STATUS_COUNTED)
		return streq(known->event.name, added->event.name);
	return event_equal(&known->event, &added->event) &&
	       known->event.scale == added->event.scale;
}

int planner_add_input(struct planner *p, const struct wish *wish, const char *spelling,
		      bool is_busy_time, size_t *ret_index)
{
	struct plan *plan = p->plan;

	int r = push_event(p, wish, spelling, ret_index);
	if (r < 0)
		return r;

	struct plan_event *added = &plan->events[*ret_index];
	added->is_busy_time = is_busy_time;
	FOREACH(known, plan->events, plan->n_events - 1) {
		if (can_stand_for(known, added)) {
			*ret_index = known - plan->events;
			event_clear(&added->event);
			free(added->reason);
			plan->n_events--;
			return 0;
		}
	}
	return grouping_add_event(plan, added, p->err);
}
