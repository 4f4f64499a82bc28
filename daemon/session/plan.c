#include "daemon/session/plan.h"

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "daemon/pmu/catalog.h"
#include "daemon/pmu/probe.h"
#include "daemon/policy/machine.h"
#include "daemon/session/grouping.h"

#define DEFAULTS_AFTER_CLOCK "cycles,instructions,cpi,page-faults,context-switches"

/* One name that was asked for. */
struct wish {
	char *spelling;
	bool required;
	size_t braces; /* which {group} it stood in, from 1; or 0 */
};

struct builder {
	struct plan *plan;
	const struct start_spec *spec;
	const struct peer *peer;
	struct wish *wishes; /* one for each metric of the plan */
	size_t n_wishes, n_braces;
	bool names_events; /* some required metric needs an event */
	struct error *err;
};

static void builder_clear(struct builder *b)
{
	FOREACH(wish, b->wishes, b->n_wishes)
		free(wish->spelling);
	free(b->wishes);
	plan_free(b->plan);
}

static int add_wish(struct builder *b, const char *name, const char *modifiers, bool required,
		    size_t braces)
{
	if (b->n_wishes == PLAN_MAX_METRICS)
		return error_raise(b->err, -E2BIG, ERROR_INVALID_PARAMETER, "metrics",
				   "a session takes at most %d metrics", PLAN_MAX_METRICS);

	const struct metric *row = metric_find(name);
	*PUSH(b->wishes, b->n_wishes) =
		(struct wish){ xasprintf("%s%s", name, modifiers), required, braces };
	b->names_events |= required && (!row || row->above);
	return 0;
}

static int malformed(struct builder *b, const char *list)
{
	return error_raise(b->err, -EINVAL, ERROR_INVALID_PARAMETER, "metrics",
			   "\"%.200s\" has an empty name, or a misplaced { or /", list);
}

/* "{a,b}:u" is a:u and b:u, in one group. */
static int add_braces(struct builder *b, const char *text, bool required)
{
	SCOPED(strv) struct strv names = { 0 };
	const char *modifiers = strchr(text, '}') + 1;
	AUTO_FREE char *inside = xstrndup(text + 1, modifiers - text - 2);

	if ((modifiers[0] && modifiers[0] != ':') || metric_split_list(inside, &names) < 0)
		return malformed(b, text);
	b->n_braces++;
	FOREACH(name, names.items, names.n) {
		int r = add_wish(b, *name, modifiers, required, b->n_braces);
		if (r < 0)
			return r;
	}
	return 0;
}

static int add_list(struct builder *b, const char *list, bool required)
{
	SCOPED(strv) struct strv names = { 0 };

	if (strlen(list) > (size_t)PLAN_MAX_METRICS * EVENT_NAME_MAX ||
	    metric_split_list(list, &names) < 0)
		return malformed(b, list);
	FOREACH(name, names.items, names.n) {
		int r = (*name)[0] == '{' ? add_braces(b, *name, required)
					  : add_wish(b, *name, "", required, 0);
		if (r < 0)
			return r;
	}
	return 0;
}

static int collect_wishes(struct builder *b)
{
	const struct strv *required = &b->spec->metrics, *optional = &b->spec->optional_metrics;
	int r = 0;

	if (required->n + optional->n == 0)
		return add_list(b,
				b->plan->target_kind == TARGET_PROCESS
					? "wall-clock,task-clock," DEFAULTS_AFTER_CLOCK
					: "wall-clock,cpu-clock," DEFAULTS_AFTER_CLOCK,
				false);
	for (size_t i = 0; r == 0 && i < required->n; i++)
		r = add_list(b, required->items[i], true);
	for (size_t i = 0; r == 0 && i < optional->n; i++)
		r = add_list(b, optional->items[i], false);
	return r;
}

/* err says why the wish cannot be met: fail if it was required, or else keep that as the reason. */
static int give_up(struct builder *b, const struct wish *wish, struct plan_event *event, int code)
{
	if (!wish->required) {
		event->status = STATUS_UNSUPPORTED;
		event->reason = xstrdup(b->err->message);
		return 0;
	}
	if (b->err->kind != ERROR_LOCAL)
		return code;

	b->err->kind = ERROR_METRIC_UNAVAILABLE;
	TEXT_COPY(b->err->subject, wish->spelling);
	if (!b->err->remedy[0])
		error_fill_remedy(b->err, "perfmonctl events lists what can be counted here");
	return error_prefix(b->err, code, "cannot count %.200s", wish->spelling);
}

static int check_meaning(struct builder *b, const struct event *event)
{
	const struct pmu *pmu = event->encodings[0].pmu;
	bool is_of_user_only = b->spec->user_only && !strchr(event->name, ':');

	if (event_is_clock(event) && !event_has_all_modes(event) && !is_of_user_only) {
		error_fill(b->err, ERROR_LOCAL, "",
			   "the kernel's clocks cannot tell user from kernel mode");
		return error_advise(b->err, -EINVAL, "run measures user-time and system-time");
	}
	if (pmu && pmu->is_uncore && b->plan->target_kind != TARGET_CPUS) {
		error_fill(b->err, ERROR_LOCAL, "", "the PMU %s counts for a whole package",
			   pmu->name);
		return error_advise(b->err, -EINVAL, "use -a");
	}
	if (event_is_system_wide(event))
		return policy_check_system_wide(b->peer, event->name, NULL, b->err);
	return 0;
}

/* With kernel mode left out, these read 0 whatever happens. */
static bool happens_in_kernel_only(const struct event *event)
{
	return event_is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       event_is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	       event_is_software(event, PERF_COUNT_SW_CGROUP_SWITCHES);
}

static int resolve_event(struct builder *b, const struct wish *wish, const char *spelling,
			 struct plan_event *planned)
{
	struct event *event = &planned->event;

	TEXT_COPY(event->name, spelling);
	int r = event_parse(spelling, b->spec->user_only, event, b->err);
	/* A suggestion means a search of every name, which one call must not cause 64 times. */
	if (r == -ENOENT && wish->required)
		r = catalog_explain_unknown(spelling, b->err);
	else if (r == -ENOENT)
		error_fill(b->err, ERROR_LOCAL, "", "this machine knows no such event");
	if (r == 0)
		r = check_meaning(b, event);
	if (r < 0)
		return give_up(b, wish, planned, r);

	/* Beside events that were named, the optional ones are extras, and are only counted. */
	planned->is_sampled = b->spec->sample_period > 0 && streq(spelling, wish->spelling) &&
			      (b->names_events ? wish->required : !event_is_clock(event));
	r = probe_event(event, planned->is_sampled ? b->spec->sample_period : 0, b->err);
	if (r == -EACCES) {
		probe_explain_refusal(machine.is_private, b->err);
		/* Defaults that all came back unsupported would hide the refusal. */
		if (!b->names_events)
			return r;
	}
	if (r < 0)
		return give_up(b, wish, planned, r);

	if (happens_in_kernel_only(event) &&
	    (event->encodings[0].code.flags & EVENT_EXCLUDE_KERNEL)) {
		planned->status = STATUS_NOT_COUNTED;
		planned->reason = xstrdup("it happens in kernel mode, which is left out");
	}
	return 0;
}

static int add_event(struct builder *b, const struct wish *wish, const char *spelling,
		     size_t *ret_index)
{
	struct plan *plan = b->plan;
	struct plan_event *planned = PUSH(plan->events, plan->n_events);

	*ret_index = planned->team = plan->n_events - 1;
	return resolve_event(b, wish, spelling, planned);
}

/* An input of a derived metric is the event that is shown, if there is one, so that they agree. */
static int add_input(struct builder *b, const struct wish *wish, const struct metric *row,
		     const char *name, size_t *ret_index)
{
	struct plan *plan = b->plan;
	AUTO_FREE char *spelling = xasprintf("%s%s", name, wish->spelling + strlen(row->name));

	int r = add_event(b, wish, spelling, ret_index);
	struct plan_event *added = &plan->events[plan->n_events - 1];
	if (r < 0 || added->status != STATUS_COUNTED)
		return r;

	added->is_busy_time = row->kind == METRIC_UTILIZATION && plan->target_kind == TARGET_CPUS;
	for (size_t i = 0; i + 1 < plan->n_events; i++) {
		const struct plan_event *known = &plan->events[i];

		if (known->status == STATUS_COUNTED && !known->is_sampled &&
		    known->is_busy_time == added->is_busy_time &&
		    event_equal(&known->event, &added->event)) {
			*ret_index = i;
			plan->n_events--;
			break;
		}
	}
	return 0;
}

static int resolve_row(struct builder *b, const struct wish *wish, struct plan_metric *metric)
{
	const struct metric *row = metric->row;

	if (row->kind == METRIC_OF_COMMAND) {
		error_fill(b->err, ERROR_METRIC_UNAVAILABLE, wish->spelling,
			   "%s is known only to whoever runs the command", row->name);
		return error_advise(b->err, -EINVAL, "use run or bench");
	}
	if (strchr(wish->spelling, '#') || (!row->above && !streq(wish->spelling, row->name)))
		return catalog_explain_unknown(wish->spelling, b->err);

	int r = row->above ? add_input(b, wish, row, row->above, &metric->above) : 0;
	if (r == 0 && row->below)
		r = add_input(b, wish, row, row->below, &metric->below);
	if (r == 0 && row->below)
		grouping_join(b->plan, (const size_t[]){ metric->above, metric->below }, 2);
	return r;
}

static bool has_name(const struct plan *plan, const char *name)
{
	FOREACH(metric, plan->metrics, plan->n_metrics)
		if (metric->name && streq(metric->name, name))
			return true;
	return false;
}

/* The second "cycles" is "cycles#2". */
static char *unique_name(const struct plan *plan, const char *name)
{
	char *unique = xstrdup(name);

	for (unsigned number = 2; has_name(plan, unique); number++) {
		free(unique);
		unique = xasprintf("%s#%u", name, number);
	}
	return unique;
}

static int resolve_wishes(struct builder *b)
{
	struct plan *plan = b->plan;
	int r = 0;

	plan->metrics = xcalloc(b->n_wishes, sizeof(*plan->metrics));
	plan->n_metrics = b->n_wishes;
	for (size_t i = 0; r == 0 && i < b->n_wishes; i++) {
		struct plan_metric *metric = &plan->metrics[i];
		const char *spelling = b->wishes[i].spelling;

		metric->row = metric_find(spelling);
		if (!metric->row)
			r = add_event(b, &b->wishes[i], spelling, &metric->above);
		metric->name = unique_name(
			plan, metric->row ? spelling : plan->events[metric->above].event.name);
	}
	for (size_t i = 0; r == 0 && i < b->n_wishes; i++)
		if (plan->metrics[i].row)
			r = resolve_row(b, &b->wishes[i], &plan->metrics[i]);
	return r;
}

static void join_braces(struct builder *b, size_t braces)
{
	size_t members[PLAN_MAX_METRICS], n = 0;

	for (size_t i = 0; i < b->n_wishes; i++) {
		const struct plan_metric *metric = &b->plan->metrics[i];

		if (b->wishes[i].braces == braces && (!metric->row || metric->row->above))
			members[n++] = metric->above;
	}
	if (!grouping_join(b->plan, members, n))
		strv_add_once(
			&b->plan->warnings,
			"the events of a {group} cannot be counted together here, so they were counted apart");
}

int plan_new(const struct start_spec *spec, enum target_kind kind, const struct peer *peer,
	     struct plan **ret_plan, struct error *err)
{
	SCOPED(builder)
	struct builder b = { .plan = NEW(struct plan), .spec = spec, .peer = peer, .err = err };

	*b.plan = (struct plan){
		.references = 1,
		.target_kind = kind,
		.by_cpu = spec->by_cpu,
		.by_thread = spec->by_thread,
		/* An inherited event can have a ring only if it is tied to one CPU. */
		.threads_per_cpu =
			kind == TARGET_PROCESS && (spec->by_cpu || spec->sample_period > 0),
		.sample_period = spec->sample_period,
	};
	pmus_refresh_masks();
	int r = collect_wishes(&b);
	if (r == 0)
		r = resolve_wishes(&b);
	for (size_t braces = 1; r == 0 && braces <= b.n_braces; braces++)
		join_braces(&b, braces);
	if (r == 0)
		r = grouping_lay_out(b.plan, err);
	if (r == 0)
		*ret_plan = STEAL(b.plan);
	return r;
}

struct plan *plan_hold(struct plan *plan)
{
	plan->references++;
	return plan;
}

void plan_free(struct plan *plan)
{
	if (!plan || --plan->references > 0)
		return;
	FOREACH(metric, plan->metrics, plan->n_metrics)
		free(metric->name);
	FOREACH(event, plan->events, plan->n_events)
		free(event->reason);
	free(plan->metrics);
	free(plan->events);
	free(plan->groups);
	free(plan->group_cells);
	strv_clear(&plan->warnings);
	free(plan);
}
