#include "daemon/session/plan_formula.h"

#include <assert.h>
#include <math.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "daemon/pmu/catalog.h"
#include "daemon/pmu/cpu.h"
#include "daemon/pmu/probe.h"
#include "daemon/session/grouping.h"

#define WALL_CLOCK "wall-clock"

static struct plan_metric *find_in(const struct plan_metric *items, size_t n, const char *name)
{
	FOREACH(item, items, n)
		if (streq(item->name, name))
			return (struct plan_metric *)item;
	return NULL;
}

static struct plan_metric *add_to(struct plan_metrics *list, const char *name,
				  enum metric_source source, size_t event)
{
	struct plan_metric *added = PUSH(list->items, list->n);

	*added = (struct plan_metric){ .name = xstrdup(name), .source = source, .event = event };
	return added;
}

/* Give the metric an input, unless a sibling of that name is the very same. */
static void add_input(const struct plan *plan, struct plan_metric *metric, const char *name,
		      enum metric_source source, size_t event)
{
	const struct plan_metric *same = find_in(metric->inputs.items, metric->inputs.n, name)
						 ?: find_in(plan->metrics, plan->n_metrics, name);

	if (!same || same->source != source || same->event != event)
		add_to(&metric->inputs, name, source, event);
}

static void parse_ours(const char *text, struct formula **ret_formula)
{
	int r = formula_parse(text, ret_formula, &(struct error){ 0 });

	assert(r == 0);
}

static int add_operand(struct planner *p, const struct wish *wish, struct plan_metric *metric,
		       const char *event, size_t *ret_index)
{
	const struct metric *row = metric->row;
	AUTO_FREE char *spelling = xasprintf("%s%s", event, wish->spelling + strlen(row->name));
	bool is_busy_time = row->kind == METRIC_UTILIZATION && p->plan->target_kind == TARGET_CPUS;

	int r = planner_add_input(p, wish, spelling, is_busy_time, ret_index);
	if (r == 0)
		add_input(p->plan, metric, spelling, SOURCE_EVENT, *ret_index);
	return r;
}

int plan_built_in(struct planner *p, const struct wish *wish, struct plan_metric *metric)
{
	const struct metric *row = metric->row;
	const char *modifiers = wish->spelling + strlen(row->name);
	size_t events[2] = { 0 };

	if (row->kind == METRIC_OF_COMMAND) {
		error_fill(p->err, ERROR_METRIC_UNAVAILABLE, wish->spelling,
			   "%s is known only to whoever runs the command", row->name);
		return error_advise(p->err, -EINVAL, "use run or bench");
	}
	if (strchr(modifiers, '#') || (!row->above && modifiers[0]))
		return catalog_explain_unknown(wish->spelling, p->err);
	if (!row->above)
		return 0;

	int r = add_operand(p, wish, metric, row->above, &events[0]);
	if (r == 0 && row->below)
		r = add_operand(p, wish, metric, row->below, &events[1]);
	if (r < 0)
		return r;
	if (row->below)
		grouping_join(p->plan, events, 2);
	else if (row->kind == METRIC_FREQUENCY)
		add_input(p->plan, metric, METRIC_COUNTED_TIME, SOURCE_COUNTED_TIME, events[0]);
	else
		add_input(p->plan, metric, WALL_CLOCK, SOURCE_WALL_CLOCK, 0);
	metric->event = events[0];

	/* A repeat is named cpi#2, but its inputs are those of cpi. */
	metric->formula_text = metric_formula(row, wish->spelling);
	parse_ours(metric->formula_text, &metric->formula);
	return 0;
}

/* The state of one plan_defined. */
struct definition {
	struct planner *p;
	const struct wish *wish;
	struct plan_metric *metric;
	struct dict inputs; /* the name of each, by what the formula called it */
	size_t *events;
	size_t n_events;
};

static void definition_clear(struct definition *d)
{
	dict_clear(&d->inputs);
	free(d->events);
}

/* How many PMUs count the event that a question such as "has_event(cycles)" is about. */
static size_t count_sources(const char *question)
{
	const char *subject = strchr(question, '(') + 1;
	AUTO_FREE char *spelling = xstrndup(subject, strlen(subject) - 1);
	SCOPED(event) struct event event = { 0 };

	return event_parse(spelling, false, &event, &(struct error){ 0 }) == 0 ? event.n_encodings
									       : 0;
}

static double look_up_constant(void *userdata, const char *name)
{
	const struct planner *p = userdata;

	if (*name++ != '#')
		return NAN;
	if (strcasecmp(name, "core_wide") == 0)
		return p->plan->counts_all_cpus;
	if (streq(name, "may_count_sibling"))
		return policy_is_system_wide(p->peer);
	/* Top-down asks for this alone, and the others are slower to find. */
	if (streq(name, "smt_on"))
		return cpu_has_smt();
	if (name[strlen(name) - 1] != ')')
		return cpu_constant(name);
	if (text_after(name, "has_event("))
		return count_sources(name) > 0;
	if (text_after(name, "source_count(") || text_after(name, "aggr_nr("))
		return (double)count_sources(name);
	return NAN;
}

static double look_up_for_definition(void *userdata, const char *name)
{
	return look_up_constant(((struct definition *)userdata)->p, name);
}

/* Formulas are derived in order, so one may name any other metric but a later formula. */
static const struct plan_metric *find_sibling(const struct definition *d, const char *name)
{
	const struct plan *plan = d->p->plan;
	const struct plan_metric *sibling = find_in(plan->metrics, plan->n_metrics, name);

	if (sibling && sibling >= d->metric &&
	    (sibling->source == SOURCE_FORMULA || sibling->source == SOURCE_TOPDOWN))
		return NULL;
	return sibling;
}

static bool is_input_or_sibling(const void *userdata, const char *name)
{
	const struct definition *d = userdata;
	const struct plan *plan = d->p->plan;

	return find_in(d->metric->inputs.items, d->metric->inputs.n, name) ||
	       find_in(plan->metrics, plan->n_metrics, name);
}

/* The last name= term of a spelling, or else all of it. The caller frees it. */
static char *label_of(const char *spelling)
{
	SCOPED(event) struct event event = { 0 };

	return xstrdup(strstr(spelling, "name=") && event_parse(spelling, false, &event,
								&(struct error){ 0 }) == 0
			       ? event.name
			       : spelling);
}

static int define_event(struct definition *d, const char *spelling)
{
	const struct wish optional = { .spelling = d->wish->spelling };
	struct plan *plan = d->p->plan;
	size_t event;

	int r = planner_add_input(d->p, &optional, spelling, false, &event);
	if (r < 0)
		return r;

	AUTO_FREE char *label = label_of(spelling);
	const struct plan_metric *sibling = find_sibling(d, label);
	if (!sibling || sibling->source != SOURCE_EVENT || sibling->event != event) {
		AUTO_FREE char *taken = label;

		label = metric_unique_name(taken, is_input_or_sibling, d);
		add_to(&d->metric->inputs, label, SOURCE_EVENT, event);
	}
	if (plan->events[event].status == STATUS_UNSUPPORTED && !d->metric->reason)
		d->metric->reason = xasprintf("it needs %s: %s", label, plan->events[event].reason);
	dict_set(&d->inputs, spelling, label);
	*PUSH(d->events, d->n_events) = event;
	return 0;
}

static int define_name(void *userdata, const char *name, struct buffer *text)
{
	struct definition *d = userdata;
	const struct plan_metric *sibling = find_sibling(d, name);
	const struct metric *row = metric_find(name);
	int r = 0;

	if (streq(name, "duration_time") || streq(name, WALL_CLOCK)) {
		name = WALL_CLOCK;
		add_input(d->p->plan, d->metric, name, SOURCE_WALL_CLOCK, 0);
	} else if (name[0] == '#') {
		if (!d->metric->reason)
			d->metric->reason = xasprintf("it needs %s, which is not known here", name);
	} else if (sibling) {
		if (sibling->source == SOURCE_EVENT)
			*PUSH(d->events, d->n_events) = sibling->event;
	} else if (!row || row->kind != METRIC_OF_COMMAND) {
		/* The others are left for the client that runs the command, which derives again. */
		if (!dict_get(&d->inputs, name))
			r = define_event(d, name);
		name = dict_get(&d->inputs, name) ?: name;
	}
	formula_append_name(text, name);
	return r;
}

int plan_defined(struct planner *p, const struct wish *wish, struct plan_metric *metric)
{
	const struct formula_spec *spec = wish->formula;
	SCOPED(definition) struct definition d = { .p = p, .wish = wish, .metric = metric };
	AUTO(formula) struct formula *asked = NULL;
	SCOPED(buffer) struct buffer text = { 0 };
	int r = 0;

	metric->unit = xstrdup(spec->unit);
	metric->higher_is_better = spec->higher_is_better;
	metric->reason = xstrdup(spec->reason);
	if (!spec->reason) {
		r = formula_parse(spec->formula ?: "", &asked, p->err);
		if (r == 0)
			r = formula_rewrite(asked, look_up_for_definition, define_name, &d, &text);
		if (r == 0)
			r = formula_parse(text.data, &metric->formula, p->err);
	}
	if (r < 0 && p->err->kind == ERROR_LOCAL) {
		p->err->kind = ERROR_INVALID_PARAMETER;
		TEXT_COPY(p->err->subject, "formulas");
		return error_prefix(p->err, r, "%.100s", spec->name);
	}
	if (r < 0)
		return r;

	metric->formula_text = text.data ? buffer_steal(&text) : NULL;
	if (metric->reason) {
		metric->source = SOURCE_NONE;
		return 0;
	}

	grouping_join(p->plan, d.events, d.n_events);
	return 0;
}

/* What is planned for one kind of core. */
struct branch {
	struct planner *p;
	const struct wish *wish;
	const struct pmu *pmu;
	const char *modifiers;
	struct plan_kind *kind;
};

static int add_term(const struct branch *b, const char *name)
{
	struct plan_metrics *terms = &b->kind->terms;
	const struct topdown_term *term = topdown_term_of(b->kind->model, name);
	AUTO(formula) struct formula *whole = NULL;
	struct formula *formula = NULL;
	SCOPED(buffer) struct buffer text = { 0 };
	SCOPED(strv) struct strv names = { 0 };
	int r = 0;

	if (!term || find_in(terms->items, terms->n, name))
		return 0;
	if (term->event) {
		AUTO_FREE char *spelling = xasprintf("%s/%s/%s", b->pmu->name, term->event,
						     b->modifiers + (b->modifiers[0] == ':'));
		size_t event;

		r = planner_add_input(b->p, b->wish, spelling, false, &event);
		if (r == 0)
			add_to(terms, name, SOURCE_EVENT, event);
		return r;
	}

	parse_ours(term->formula, &whole);
	formula_rewrite(whole, look_up_constant, NULL, b->p, &text);
	parse_ours(text.data, &formula);
	formula_names(formula, &names);
	for (size_t i = 0; r == 0 && i < names.n; i++)
		r = add_term(b, names.items[i]);

	struct plan_metric *added = add_to(terms, name, SOURCE_FORMULA, 0);
	added->reason = xstrdup(term->doubt);
	added->formula = formula;
	return r;
}

static size_t tree_for(struct plan *plan, const char *modifiers)
{
	FOREACH(tree, plan->trees, plan->n_trees)
		if (streq(tree->modifiers, modifiers))
			return tree - plan->trees;
	PUSH(plan->trees, plan->n_trees)->modifiers = xstrdup(modifiers);
	return plan->n_trees - 1;
}

/* A share is believed only if its level adds up, so the rest of its level is counted too. */
static int add_branch(struct branch *b, int category)
{
	const struct wish optional = { .spelling = b->wish->spelling };
	int parent = category < 0 ? -1 : topdown_categories[category].parent;

	int r = add_term(b, TOPDOWN_SLOTS_TERM);
	FOREACH(other, topdown_categories, TOPDOWN_CATEGORIES) {
		if (other->parent >= 0)
			b->wish = &optional;
		if (r == 0 && category >= 0 && (other->parent < 0 || other->parent == parent))
			r = add_term(b, other->term);
	}
	return r;
}

int plan_topdown(struct planner *p, const struct wish *wish, struct plan_metric *metric)
{
	const struct pmus *pmus = pmus_get();
	const char *modifiers = strchrnul(wish->spelling, ':');
	const struct wish whole = { (char *)"topdown", wish->required, 0, NULL };

	int r = topdown_check(p->err);
	if (r < 0 ||
	    (metric->category >= 0 && !topdown_has(&topdown_categories[metric->category]))) {
		metric->source = SOURCE_NONE;
		metric->reason = xstrdup(r < 0 ? p->err->message : REASON_NO_CATEGORY);
		return r < 0 ? planner_give_up(p, &whole, r) : 0;
	}

	metric->tree = tree_for(p->plan, modifiers);
	metric->higher_is_better = metric->category == 0;
	struct plan_tree *tree = &p->plan->trees[metric->tree];
	tree->n_kinds = 0;
	for (size_t i = 0; r == 0 && i < pmus->n_cores; i++) {
		struct plan_kind *kind = &tree->kinds[tree->n_kinds];

		kind->model = topdown_model_of(pmus->cores[i]);
		tree->lacks_a_kind |= !kind->model;
		if (!kind->model)
			continue;
		tree->n_kinds++;
		r = add_branch(&(struct branch){ p, &whole, pmus->cores[i], modifiers, kind },
			       metric->category);
	}
	if (metric->category >= 0) {
		AUTO_FREE char *slots = xasprintf(TOPDOWN_SLOTS "%s", modifiers);
		struct buffer text = { 0 };

		buffer_puts(&text, TOPDOWN_SLOTS_TERM " / ");
		formula_append_name(&text, slots);
		metric->formula_text = buffer_steal(&text);
		parse_ours(metric->formula_text, &metric->formula);
	}
	return r;
}

void plan_group_topdown(struct plan *plan)
{
	FOREACH(tree, plan->trees, plan->n_trees) {
		FOREACH(kind, tree->kinds, tree->n_kinds) {
			AUTO_FREE size_t *events = NULL;
			size_t n = 0;

			FOREACH(term, kind->terms.items, kind->terms.n)
				if (term->source == SOURCE_EVENT)
					*PUSH(events, n) = term->event;
			grouping_join(plan, events, n);
		}
	}
}
