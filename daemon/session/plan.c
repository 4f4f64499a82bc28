#include "daemon/session/plan.h"

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "daemon/session/grouping.h"
#include "daemon/session/plan_formula.h"

#define NO_CATEGORY (-2)

static void planner_clear(struct planner *p)
{
	FOREACH(wish, p->wishes, p->n_wishes)
		free(wish->spelling);
	free(p->wishes);
	plan_free(p->plan);
}

/* The modifiers that follow `stem` in the name, with their colon. NULL for another name. */
static const char *modifiers_after(const char *name, const char *stem)
{
	const char *rest = text_after(name, stem);

	return rest && (!rest[0] || (rest[0] == ':' && event_is_modifiers(rest + 1))) ? rest : NULL;
}

/* An index into topdown_categories, -1 for the slots, or NO_CATEGORY. */
static int category_of(const char *name)
{
	FOREACH(category, topdown_categories, TOPDOWN_CATEGORIES)
		if (modifiers_after(name, category->metric))
			return (int)(category - topdown_categories);
	return modifiers_after(name, TOPDOWN_SLOTS) ? -1 : NO_CATEGORY;
}

static const struct formula_spec *find_formula(const struct start_spec *spec, const char *name)
{
	FOREACH(formula, spec->formulas, spec->n_formulas)
		if (streq(formula->name, name))
			return formula;
	return NULL;
}

static int add_wish(struct planner *p, const char *name, bool required, size_t braces)
{
	if (p->n_wishes == PLAN_MAX_METRICS)
		return error_raise(p->err, -E2BIG, ERROR_INVALID_PARAMETER, "metrics",
				   "a session takes at most %d metrics", PLAN_MAX_METRICS);

	const struct formula_spec *formula = find_formula(p->spec, name);
	const struct metric *row = metric_find(name);
	*PUSH(p->wishes, p->n_wishes) = (struct wish){ xstrdup(name), required, braces, formula };
	p->names_events |= required && !formula && (!row || row->above);
	return 0;
}

/* The levels overlap, and each share needs the slots, so these are added only once. */
static int add_topdown_wish(struct planner *p, const char *stem, const char *modifiers,
			    bool required)
{
	AUTO_FREE char *name = xasprintf("%s%s", stem, modifiers);

	FOREACH(wish, p->wishes, p->n_wishes)
		if (streq(wish->spelling, name))
			return 0;
	return add_wish(p, name, required, 0);
}

static int add_name(struct planner *p, const char *name, bool required, size_t braces)
{
	bool wants_level_2 = modifiers_after(name, "topdown2");
	bool wants_level_1 = wants_level_2 || modifiers_after(name, "topdown");
	const char *modifiers = strchrnul(name, ':');
	int only = category_of(name);

	if ((!wants_level_1 && only == NO_CATEGORY) || find_formula(p->spec, name))
		return add_wish(p, name, required, braces);

	int r = add_topdown_wish(p, TOPDOWN_SLOTS, modifiers, required);
	for (int i = 0; r == 0 && i < TOPDOWN_CATEGORIES; i++) {
		const struct topdown_category *category = &topdown_categories[i];
		bool is_usual = i < TOPDOWN_LEVEL_1 - 1 || topdown_has(category);

		if (i == only || (category->parent < 0 ? wants_level_1 && is_usual : wants_level_2))
			r = add_topdown_wish(p, category->metric, modifiers, required);
	}
	return r;
}

static int malformed(struct planner *p, const char *list)
{
	return error_raise(p->err, -EINVAL, ERROR_INVALID_PARAMETER, "metrics",
			   "\"%.200s\" has an empty name, or a misplaced { or /", list);
}

static int add_item(struct planner *p, const char *item, bool required)
{
	SCOPED(strv) struct strv names = { 0 };
	size_t braces = item[0] == '{' ? ++p->n_braces : 0;
	int r = metric_expand_braces(item, &names) < 0 ? malformed(p, item) : 0;

	for (size_t i = 0; r == 0 && i < names.n; i++)
		r = add_name(p, names.items[i], required, braces);
	return r;
}

static int add_lists(struct planner *p, const struct strv *lists, bool required)
{
	SCOPED(strv) struct strv items = { 0 };
	int r = 0;

	FOREACH(list, lists->items, lists->n) {
		if (strlen(*list) > (size_t)PLAN_MAX_METRICS * EVENT_NAME_MAX ||
		    metric_split_list(*list, &items) < 0)
			return malformed(p, *list);
		if (items.n > PLAN_MAX_METRICS)
			break;
	}
	for (size_t i = 0; r == 0 && i < items.n; i++)
		r = add_item(p, items.items[i], required);
	return r;
}

static int collect_wishes(struct planner *p)
{
	SCOPED(strv) struct strv defaults = { 0 };
	const struct start_spec *spec = p->spec;

	if (spec->metrics.n + spec->optional_metrics.n > 0)
		return add_lists(p, &spec->metrics, true)
			       ?: add_lists(p, &spec->optional_metrics, false);
	metric_defaults(p->plan->target_kind == TARGET_PROCESS ? DEFAULTS_OF_PROCESS
							       : DEFAULTS_OF_CPUS,
			&defaults);
	return add_lists(p, &defaults, false);
}

/* Say what kind of metric each is, and plan those that are events. */
static int name_metrics(struct planner *p)
{
	SCOPED(strv) struct strv names = { 0 };
	struct plan *plan = p->plan;

	FOREACH(wish, p->wishes, p->n_wishes) {
		struct plan_metric *metric = PUSH(plan->metrics, plan->n_metrics);
		const char *name = wish->spelling;

		metric->row = wish->formula ? NULL : metric_find(name);
		metric->category = category_of(name);
		if (wish->formula || (metric->row && metric->row->above)) {
			metric->source = SOURCE_FORMULA;
		} else if (metric->row) {
			metric->source = SOURCE_WALL_CLOCK;
		} else if (metric->category != NO_CATEGORY) {
			metric->source = SOURCE_TOPDOWN;
		} else {
			int r = planner_add_event(p, wish, &metric->event);
			if (r < 0)
				return r;
			name = plan->events[metric->event].event.name;
		}
		metric_add_unique(&names, name);
		metric->name = xstrdup(names.items[names.n - 1]);
	}
	return 0;
}

static int derive_metrics(struct planner *p)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < p->n_wishes; i++) {
		struct plan_metric *metric = &p->plan->metrics[i];

		if (p->wishes[i].formula)
			r = plan_defined(p, &p->wishes[i], metric);
		else if (metric->row)
			r = plan_built_in(p, &p->wishes[i], metric);
		else if (metric->source == SOURCE_TOPDOWN)
			r = plan_topdown(p, &p->wishes[i], metric);
	}
	return r;
}

static void join_braces(struct planner *p, size_t braces)
{
	AUTO_FREE size_t *members = NULL;
	size_t n = 0;

	for (size_t i = 0; i < p->n_wishes; i++) {
		const struct plan_metric *metric = &p->plan->metrics[i];

		if (p->wishes[i].braces == braces &&
		    (metric->source == SOURCE_EVENT || (metric->row && metric->row->above)))
			*PUSH(members, n) = metric->event;
	}
	grouping_insist(p->plan, members, n);
}

int plan_new(const struct start_spec *spec, enum target_kind kind, const struct peer *peer,
	     struct plan **ret_plan, struct error *err)
{
	SCOPED(planner)
	struct planner p = { .plan = NEW(struct plan), .spec = spec, .peer = peer, .err = err };

	*p.plan = (struct plan){
		.references = 1,
		.target_kind = kind,
		.by_cpu = spec->by_cpu,
		.by_thread = spec->by_thread,
		.user_only = spec->user_only,
		.each_exec = spec->target.each_exec,
		.times_samples = spec->send_samples,
		.counts_all_cpus = kind == TARGET_CPUS && streq(spec->target.cpus ?: "all", "all"),
		/* An inherited event can have a ring only if it is tied to one CPU. */
		.threads_per_cpu =
			kind == TARGET_PROCESS && (spec->by_cpu || spec->sample_period > 0),
		.sample_period = spec->sample_period,
	};
	pmus_refresh_masks();
	int r = collect_wishes(&p) ?: name_metrics(&p) ?: derive_metrics(&p);
	if (r < 0)
		return r;

	plan_group_topdown(p.plan);
	for (size_t braces = 1; braces <= p.n_braces; braces++)
		join_braces(&p, braces);
	r = grouping_lay_out(p.plan, err);
	if (r == 0)
		*ret_plan = STEAL(p.plan);
	return r;
}

struct plan *plan_hold(struct plan *plan)
{
	plan->references++;
	return plan;
}

static void free_metrics(struct plan_metric *metrics, size_t n)
{
	FOREACH(metric, metrics, n) {
		free(metric->name);
		free(metric->reason);
		free(metric->unit);
		free(metric->formula_text);
		formula_free(metric->formula);
		free_metrics(metric->inputs.items, metric->inputs.n);
	}
	free(metrics);
}

void plan_free(struct plan *plan)
{
	if (!plan || --plan->references > 0)
		return;
	free_metrics(plan->metrics, plan->n_metrics);
	FOREACH(tree, plan->trees, plan->n_trees) {
		free(tree->modifiers);
		FOREACH(kind, tree->kinds, tree->n_kinds)
			free_metrics(kind->terms.items, kind->terms.n);
	}
	FOREACH(event, plan->events, plan->n_events) {
		event_clear(&event->event);
		free(event->reason);
	}
	FOREACH(join, plan->joins, plan->n_joins)
		free(join->events);
	free(plan->joins);
	free(plan->trees);
	free(plan->events);
	free(plan->cells);
	free(plan->groups);
	free(plan->group_cells);
	strv_clear(&plan->warnings);
	free(plan);
}

size_t plan_bytes(const struct plan *plan)
{
	/* A parsed formula takes about this much for each byte of its text. */
	const size_t per_character = 16;
	size_t bytes = plan->n_events * sizeof(struct plan_event) +
		       plan->n_cells * (sizeof(struct plan_cell) + sizeof(struct encoding)) +
		       plan->n_groups * (sizeof(struct group_spec) + sizeof(struct group_cells));

	FOREACH(metric, plan->metrics, plan->n_metrics)
		bytes += (1 + metric->inputs.n) * sizeof(*metric) +
			 per_character * strlen(metric->formula_text ?: "");
	return bytes;
}
