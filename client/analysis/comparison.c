#include "client/analysis/comparison.h"

#include <assert.h>

#include "client/analysis/pairing.h"
#include "client/analysis/topdown.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

/* A variant, and the result that it is in. */
struct side {
	const struct result *result;
	const struct variant *variant;
};

/* What one variant is compared with, the newest first. */
struct bases {
	struct side *items;
	size_t n;
};

struct maker {
	struct comparison *comparison;
	const struct comparison_rules *rules;
	struct strv gated; /* the metrics of the gates */
	bool *applied; /* for each gate: some pair was judged by it, or some new benchmark has it */
};

static struct maker maker_for(struct comparison *comparison, const struct comparison_rules *rules)
{
	struct maker maker = { .comparison = comparison,
			       .rules = rules,
			       .applied = xcalloc(rules->gates.n + 1, sizeof(bool)) };

	comparison->gated = rules->gates.n > 0;
	FOREACH(gate, rules->gates.items, rules->gates.n)
		strv_add_once(&maker.gated, "%s", gate->metric);
	return maker;
}

static void maker_clear(struct maker *maker)
{
	strv_clear(&maker->gated);
	free(maker->applied);
}

/* What stops a gate is only a warning without one. */
static struct strv *objections(struct comparison *comparison)
{
	return comparison->gated ? &comparison->problems : &comparison->warnings;
}

static struct change compare_metric(const struct bases *bases, const struct variant *new,
				    const char *region, const char *metric)
{
	AUTO_FREE struct observations *earlier = xcalloc(bases->n, sizeof(*earlier));

	for (size_t i = 0; i < bases->n; i++)
		earlier[bases->n - 1 - i] =
			observations_of_region(bases->items[i].variant, region, metric);

	struct change change = change_of_window(metric, earlier, bases->n,
						observations_of_region(new, region, metric));
	FOREACH(observations, earlier, bases->n)
		observations_clear(observations);
	return change;
}

/* "topdown" and "topdown2" stand for the shares that the variant has. */
static void add_named(const struct variant *variant, const char *name, struct strv *into)
{
	SCOPED(strv) struct strv all = { 0 };
	bool is_deep = streq(name, "topdown2"), found = false;

	if (is_deep || streq(name, "topdown"))
		variant_metric_names(variant, &all);
	FOREACH(metric, all.items, all.n) {
		const struct topdown_node *node = topdown_node_of(*metric);

		if (node && (is_deep || !node->parent)) {
			strv_add_once(into, "%s", *metric);
			found = true;
		}
	}
	if (!found)
		strv_add_once(into, "%s", name);
}

static void compare_metrics(const struct maker *maker, struct pair *pair, const struct bases *bases)
{
	const struct comparison_rules *rules = maker->rules;
	SCOPED(strv) struct strv names = { 0 };

	if (rules->metrics.n == 0) {
		variant_metric_names(pair->base, &names);
		variant_metric_names(pair->new, &names);
	}
	FOREACH(name, rules->metrics.items, rules->metrics.n)
		add_named(pair->new, *name, &names);
	FOREACH(gate, rules->gates.items, rules->gates.n)
		if (!gate->region && gate_applies(gate, &rules->gates, pair->base, pair->new))
			strv_add_once(&names, "%s", gate->metric);

	FOREACH(name, names.items, names.n)
		*PUSH(pair->changes.items, pair->changes.n) =
			compare_metric(bases, pair->new, NULL, *name);

	/* A limit on its fall alone tells that more of a metric is better. */
	FOREACH(change, pair->changes.items, pair->changes.n) {
		bool above = false, below = false;

		FOREACH(gate, rules->gates.items, rules->gates.n)
			*(gate->is_below ? &below : &above) |= streq(gate->metric, change->metric);
		change->new.higher_is_better |= below && !above;
	}
}

static struct observations slots_of(const struct variant *variant, const char *share)
{
	AUTO_FREE char *total = xasprintf("topdown-slots%s", share + strcspn(share, ":#"));
	SCOPED(observations) struct observations shares = observations_of(variant, share);
	SCOPED(observations) struct observations slots = observations_of(variant, total);

	if (!observations_is_sound(&shares) || !observations_is_sound(&slots))
		return (struct observations){ .status = STATUS_NOT_COUNTED };
	for (size_t i = 0; i < slots.summary.n; i++)
		shares.numbers[i] *= slots.numbers[i];
	return observations_of_numbers(shares.numbers, shares.summary.n, &slots);
}

/* A share can fall while its slots rise, so only slots tell where the extra time went. */
static void compare_slots(struct pair *pair)
{
	FOREACH(share, pair->changes.items, pair->changes.n) {
		if (!topdown_node_of(share->metric) || share->problem)
			continue;

		struct change change = change_of(share->metric, slots_of(pair->base, share->metric),
						 slots_of(pair->new, share->metric));
		if (change.problem)
			change_clear(&change);
		else
			*PUSH(pair->slots.items, pair->slots.n) = change;
	}
}

const struct change *pair_top_gainer(const struct pair *pair, const char *parent)
{
	const struct change *top = NULL;

	FOREACH(change, pair->slots.items, pair->slots.n)
		if (streq(topdown_node_of(change->metric)->parent ?: "", parent ?: "") &&
		    change->verdict != VERDICT_NO_DIFFERENCE &&
		    change->estimate.difference > (top ? top->estimate.difference : 0))
			top = change;
	return top;
}

/* Returns what keeps every gate from passing, which the caller frees; or NULL. */
static char *check_side(struct comparison *comparison, struct pair *pair, const struct side *side,
			const char *which)
{
	const char *name = side->variant->name, *caveat = variant_caveat(side->variant);
	AUTO_FREE char *text = NULL;
	enum flaw flaw = variant_flaw(side->result, side->variant, &text);

	if (flaw == FLAW_NONE) {
		if (caveat && comparison->gated)
			strv_add_once(&comparison->warnings, "\"%s\" on the %s side: %s", name,
				      which, caveat);
		return NULL;
	}
	strv_add_once(objections(comparison), "\"%s\" on the %s side: %s", name, which, text);
	if (flaw != FLAW_LOST_RUNS && comparison->gated)
		FOREACH(change, pair->changes.items, pair->changes.n)
			change_refuse(change, "%s on the %s side", text, which);
	return xasprintf("%s on the %s side", text, which);
}

static enum mismatch mismatch_of(const struct side *base, const struct side *new,
				 const char *metric)
{
	assert(base->result && new->result);
	struct conditions a = conditions_of(base->result, base->variant);
	struct conditions b = conditions_of(new->result, new->variant);

	/* check_result has dealt with these. */
	a.cpu_model = NULL;
	a.user_only = b.user_only;
	/* Our own results have failed runs among their figures only if bench -i allowed that. */
	if (base->result->origin != ORIGIN_IMPORTED && new->result->origin != ORIGIN_IMPORTED)
		a.all_failed = b.all_failed;
	return conditions_mismatch(&a, &b, metric);
}

static void refuse_mismatch(struct change *change, const struct side *base, const struct side *new)
{
	enum mismatch mismatch = mismatch_of(base, new, change->metric);

	if (mismatch != MISMATCH_NONE)
		change_refuse(change, "%s", mismatch_texts[mismatch]);
}

static void add_judgements(const struct maker *maker, struct pair *pair, const struct bases *bases,
			   const struct side *new, const char *flaw)
{
	const struct gates *gates = &maker->rules->gates;

	FOREACH(gate, gates->items, gates->n) {
		struct judgement judgement = { .gate = gate };

		if (!gate_applies(gate, gates, pair->base, pair->new)) {
			maker->applied[gate - gates->items] |= !gate->benchmark;
			continue;
		}
		if (gate->region) {
			struct change change =
				compare_metric(bases, pair->new, gate->region, gate->metric);

			/* In a suite, a region is some benchmarks' only. */
			if (!gate->benchmark && !change.base.present && !change.new.present) {
				change_clear(&change);
				continue;
			}
			refuse_mismatch(&change, bases->items, new);
			judgement.region_change = xmemdup(&change, sizeof(change));
		}
		judgement.change =
			judgement.region_change ?: changes_find(&pair->changes, gate->metric);
		judgement.problem = xstrdup(flaw);
		*PUSH(pair->judgements, pair->n_judgements) = judgement;
		maker->applied[gate - gates->items] = true;
	}
}

static void add_pair(const struct maker *maker, const struct bases *bases, const struct side *new,
		     const char *label)
{
	struct comparison *comparison = maker->comparison;
	struct pair *pair = PUSH(comparison->pairs, comparison->n_pairs);
	struct breakdown_rules parts = { &maker->rules->metrics, &maker->gated, false };

	*pair = (struct pair){ .base = bases->items[0].variant,
			       .new = new->variant,
			       .label = xstrdup(label),
			       .n_bases = bases->n };
	compare_metrics(maker, pair, bases);

	AUTO_FREE char *new_flaw = check_side(comparison, pair, new, "new");
	AUTO_FREE char *base_flaw = check_side(comparison, pair, bases->items, "base");
	FOREACH(change, pair->changes.items, pair->changes.n) {
		refuse_mismatch(change, bases->items, new);
		if (change->problem && strv_contains(&maker->rules->metrics, change->metric) &&
		    !strv_contains(&maker->gated, change->metric))
			strv_add_once(&comparison->problems, "%s of \"%s\": %s", change->metric,
				      label, change->problem);
	}
	compare_slots(pair);
	pair->breakdown = breakdown_of(pair->base, pair->new, &parts);
	parts.of_regions = true;
	pair->regions = breakdown_of(pair->base, pair->new, &parts);
	add_judgements(maker, pair, bases, new, new_flaw ?: base_flaw);
}

static void add_unpaired(const struct maker *maker, const struct variant *variant,
			 const char *label)
{
	const struct gates *gates = &maker->rules->gates;
	AUTO_FREE char *warning =
		xasprintf("\"%s\" is new, and has nothing to be compared with", label);

	strv_add(&maker->comparison->added, label);
	strv_add(&maker->comparison->warnings, warning);
	FOREACH(gate, gates->items, gates->n)
		maker->applied[gate - gates->items] |=
			gate->benchmark && gate_applies(gate, gates, NULL, variant);
}

/* The gates that noise could fail share one risk. */
static double corrected_risk(const struct comparison *comparison)
{
	AUTO_FREE double *chances = NULL;
	size_t n = 0;

	FOREACH(pair, comparison->pairs, comparison->n_pairs) {
		FOREACH(judgement, pair->judgements, pair->n_judgements) {
			const struct change *change = judgement->change;

			if (change_has_interval(change) &&
			    change->base_mean.error + change->new_mean.error > 0)
				*PUSH(chances, n) = change_chance(change);
		}
	}
	return holm_risk(chances, n);
}

static void judge_pairs(struct comparison *comparison)
{
	double risk = corrected_risk(comparison);

	FOREACH(pair, comparison->pairs, comparison->n_pairs) {
		FOREACH(judgement, pair->judgements, pair->n_judgements) {
			const struct gate *gate = judgement->gate;

			judgement_decide(judgement, risk);
			if (judgement->outcome == OUTCOME_FAILED && !gate->region)
				judgement->cause = breakdown_top(&pair->breakdown, gate->metric,
								 gate->is_below);
			comparison->outcome = MAX(comparison->outcome, judgement->outcome);
		}
	}
}

static void conclude(const struct maker *maker)
{
	struct comparison *comparison = maker->comparison;
	const struct gates *gates = &maker->rules->gates;
	bool compared = false;

	judge_pairs(comparison);
	FOREACH(gate, gates->items, gates->n) {
		if (maker->applied[gate - gates->items] || comparison->n_pairs == 0)
			continue;
		if (gate->benchmark)
			strv_add_once(&comparison->problems,
				      "%s has a limit for \"%s\", and no benchmark is called so",
				      gate->metric, gate->benchmark);
		else
			strv_add_once(&comparison->problems, "no region \"%s\" has %s",
				      gate->region, gate->metric);
	}
	FOREACH(pair, comparison->pairs, comparison->n_pairs) {
		compared |= pair->n_judgements > 0;
		if (comparison->gated)
			continue;
		compared |= pair->breakdown.rows.n + pair->regions.rows.n > 0;
		FOREACH(change, pair->changes.items, pair->changes.n)
			compared |= change->verdict != VERDICT_INCOMPARABLE;
	}
	if (!compared && comparison->problems.n == 0)
		strv_add(&comparison->problems,
			 comparison->n_pairs == 0 ? "there is no second variant to compare"
			 : comparison->gated      ? "no limit is for a benchmark that has a base"
						  : "no metric can be compared");
	if (comparison->problems.n > 0)
		comparison->outcome = OUTCOME_UNJUDGED;
}

static void inherit_warnings(struct comparison *comparison, const struct result *result,
			     const char *prefix)
{
	FOREACH(warning, result->warnings.items, result->warnings.n)
		strv_add_once(&comparison->warnings, "%s%s", prefix, *warning);
}

/* Of the metrics that were named, one that --user-only changes, or else any. NULL means all. */
static const char *strictest_metric(const struct maker *maker)
{
	const struct strv *named = &maker->rules->metrics;

	FOREACH(name, named->items, named->n)
		if (metric_depends_on_mode(*name))
			return *name;
	FOREACH(name, maker->gated.items, maker->gated.n)
		if (metric_depends_on_mode(*name))
			return *name;
	return named->n > 0 ? named->items[0] : NULL;
}

/* Whether an earlier result was measured like the new one. */
static int check_result(const struct maker *maker, const struct result *result, struct error *err)
{
	struct conditions base = conditions_of(result, NULL);
	struct conditions new = conditions_of(maker->comparison->new, NULL);

	switch (conditions_mismatch(&base, &new, strictest_metric(maker))) {
	case MISMATCH_MODE:
		error_fill(err, ERROR_LOCAL, "",
			   "the %s side has user-only counts, and the other does not",
			   base.user_only ? "base" : "new");
		return error_advise(err, -EINVAL,
				    "measure both in the same way, or compare no counters, as with "
				    "-m wall-clock");
	case MISMATCH_CPU_MODEL:
		error_fill(err, ERROR_LOCAL, "", "the CPU models differ: \"%s\" and \"%s\"",
			   base.cpu_model, new.cpu_model);
		if (!maker->rules->force)
			return error_advise(err, -EINVAL,
					    "measure both on one machine, or pass --force");
		strv_add_once(&maker->comparison->warnings, "%s", err->message);
		return 0;
	default:
		if (!base.cpu_model || !new.cpu_model)
			strv_add_once(&maker->comparison->warnings,
				      "the CPU model is unknown on %s",
				      base.cpu_model  ? "the new side"
				      : new.cpu_model ? "the base side"
						      : "both sides");
		return 0;
	}
}

/* In a window, a result that is no evidence is left out, unless nothing else is left. */
static int sift_bases(const struct maker *maker, struct bases *bases, const struct side *new,
		      const char *label, struct error *err)
{
	size_t kept = 0;

	FOREACH(side, bases->items, bases->n > 1 ? bases->n : 0) {
		AUTO_FREE char *flaw = NULL;
		struct error ignored;

		if (variant_flaw(side->result, side->variant, &flaw) == FLAW_NONE &&
		    mismatch_of(side, new, NULL) == MISMATCH_NONE &&
		    check_result(maker, side->result, &ignored) == 0)
			bases->items[kept++] = *side;
	}
	if (kept > 0 && kept < bases->n)
		strv_add_once(
			&maker->comparison->warnings,
			"\"%s\": %zu of the %zu results in the window are left out, since they "
			"had failed runs or were measured in another way",
			label, bases->n - kept, bases->n);
	bases->n = MAX(kept, 1);
	return check_result(maker, bases->items[0].result, err);
}

static void note_unlike(struct comparison *comparison, const struct variant *base,
			const struct variant *new)
{
	bool are_alike = streq(base->name, new->name) && base->parameters.n == new->parameters.n;

	FOREACH(parameter, base->parameters.items, base->parameters.n)
		are_alike &=
			streq(dict_get(&new->parameters, parameter->key) ?: "", parameter->value);
	if (are_alike)
		return;

	AUTO_FREE char *was = variant_label(base->name, &base->parameters, true);
	AUTO_FREE char *is = variant_label(new->name, &new->parameters, true);
	strv_add_once(&comparison->warnings, "different benchmarks are compared: \"%s\" and \"%s\"",
		      was, is);
}

/* Once for each result that is a benchmark's newest base. */
static void note_base_result(const struct maker *maker, const struct result *result)
{
	struct comparison *comparison = maker->comparison;

	if (maker->rules->is_one_file || results_are_one(result, comparison->new))
		strv_add_once(objections(comparison),
			      "both sides are the same measurement; was the new one saved, and "
			      "without the base's tags?");
	inherit_warnings(comparison, result, "base side: ");
}

static void add_gone(const struct maker *maker, const char *label)
{
	struct comparison *comparison = maker->comparison;
	bool is_accepted = maker->rules->allow_missing || !comparison->gated;
	AUTO_FREE char *text = xasprintf("\"%s\" is missing on the new side%s", label,
					 is_accepted ? "" : "; --allow-missing accepts that");

	strv_add(&comparison->gone, label);
	strv_add(is_accepted ? &comparison->warnings : &comparison->problems, text);
}

static void note_gone(const struct maker *maker)
{
	const struct result *base = maker->comparison->base;
	AUTO_FREE const struct variant **successors = pairing_between(maker->comparison->new, base);
	SCOPED(strv) struct strv labels = { 0 };

	variant_labels(base, &labels);
	for (size_t i = 0; i < labels.n; i++)
		if (!successors[i])
			add_gone(maker, labels.items[i]);
}

/* Within one result, a benchmark is gone if its base has no other variant to be compared with. */
static void note_lone_bases(const struct maker *maker, const struct variant *const *bases,
			    const struct strv *labels)
{
	const struct comparison *comparison = maker->comparison;
	const struct variant *variants = comparison->new->variants;
	AUTO_FREE bool *is_used = xcalloc(labels->n + 1, sizeof(*is_used));

	FOREACH(pair, comparison->pairs, comparison->n_pairs)
		is_used[pair->base - variants] = true;
	for (size_t i = 0; i < labels->n && comparison->n_pairs > 0; i++)
		if (bases[i] == &variants[i] && !is_used[i])
			add_gone(maker, labels->items[i]);
}

/* Fill the bases of each new variant. Returns the newest result that gave any, or NULL. */
static const struct result *find_bases(const struct result *const *earlier, size_t n_earlier,
				       const struct result *new, size_t window, struct bases *all)
{
	const struct result *newest = NULL;

	FOREACH(result, earlier, n_earlier) {
		AUTO_FREE const struct variant **found = pairing_between(*result, new);

		for (size_t i = 0; i < new->n_variants; i++) {
			if (!found[i] || all[i].n == window)
				continue;
			*PUSH(all[i].items, all[i].n) = (struct side){ *result, found[i] };
			newest = newest ?: *result;
		}
	}
	return newest;
}

/* A recording, such as perf stat's, is named after its file, so its name tells nothing. */
static bool is_lone_recording(const struct result *result)
{
	return result->n_variants == 1 && result->variants[0].n_runs > 0 &&
	       result->variants[0].runs[0].end == END_IMPORTED;
}

/* With no name in common, a lone variant takes the newest one and those that are like it. */
static void find_unlike_bases(const struct result *const *earlier, size_t n_earlier, size_t window,
			      struct bases *into)
{
	if (!is_lone_recording(earlier[0])) {
		find_bases(earlier, n_earlier, earlier[0], window, into);
		return;
	}
	FOREACH(result, earlier, n_earlier)
		if (is_lone_recording(*result) && into->n < window)
			*PUSH(into->items, into->n) = (struct side){ *result, (*result)->variants };
}

static int pair_all(const struct maker *maker, struct bases *all, struct error *err)
{
	struct comparison *comparison = maker->comparison;
	const struct result *new = comparison->new, *noted = NULL;
	SCOPED(strv) struct strv labels = { 0 };

	variant_labels(new, &labels);
	for (size_t i = 0; i < new->n_variants; i++) {
		const struct side side = { new, &new->variants[i] };

		if (all[i].n == 0) {
			add_unpaired(maker, side.variant, labels.items[i]);
			continue;
		}

		int r = sift_bases(maker, &all[i], &side, labels.items[i], err);
		if (r < 0)
			return r;
		note_unlike(comparison, all[i].items[0].variant, side.variant);
		if (noted != all[i].items[0].result)
			note_base_result(maker, noted = all[i].items[0].result);
		add_pair(maker, &all[i], &side, labels.items[i]);
	}
	return 0;
}

static size_t place_in_base(const struct pair *pair, const struct result *base)
{
	return MIN(((uintptr_t)pair->base - (uintptr_t)base->variants) / sizeof(*base->variants),
		   base->n_variants);
}

/* As in the newest base. Pairs with a base from an older result come last. */
static int by_base_order(const void *a, const void *b, void *base)
{
	const struct pair *x = a, *y = b;
	size_t first = place_in_base(x, base), second = place_in_base(y, base);

	return (first > second) - (first < second) ?: (x->new > y->new) - (x->new < y->new);
}

static int refuse_unpaired(const struct result *base, const struct result *new, struct error *err)
{
	AUTO_FREE char *base_names = result_title(base), *new_names = result_title(new);

	error_fill(err, ERROR_LOCAL, "",
		   "no variant has the same name on both sides: [%s] and [%s]", base_names,
		   new_names);
	return error_advise(err, -EINVAL, "name them alike with bench -n");
}

int comparison_between(const struct result *const *earlier, size_t n_earlier,
		       const struct result *new, const struct comparison_rules *rules,
		       struct comparison *into, struct error *err)
{
	AUTO_FREE struct bases *all = xcalloc(new->n_variants + 1, sizeof(*all));
	size_t window = MAX(rules->window, 1);

	*into = (struct comparison){ .base = find_bases(earlier, n_earlier, new, window, all),
				     .new = new };

	SCOPED(maker) struct maker maker = maker_for(into, rules);
	if (into->base) {
		note_gone(&maker);
	} else if (earlier[0]->n_variants == 1 && new->n_variants == 1) {
		into->base = earlier[0];
		find_unlike_bases(earlier, n_earlier, window, all);
	} else {
		return refuse_unpaired(earlier[0], new, err);
	}

	int r = pair_all(&maker, all, err);
	FOREACH(bases, all, new->n_variants)
		free(bases->items);
	if (r < 0)
		return r;
	qsort_r(into->pairs, into->n_pairs, sizeof(*into->pairs), by_base_order,
		(void *)into->base);
	inherit_warnings(into, new, "new side: ");
	conclude(&maker);
	return 0;
}

void comparison_within(const struct result *result, const struct comparison_rules *rules,
		       struct comparison *into)
{
	AUTO_FREE const struct variant **bases =
		pairing_within(result, rules->against ?: result->against);
	SCOPED(strv) struct strv labels = { 0 };

	*into = (struct comparison){ .base = result, .new = result };

	SCOPED(maker) struct maker maker = maker_for(into, rules);
	variant_labels(result, &labels);
	for (size_t i = 0; i < result->n_variants; i++) {
		struct side base = { result, bases[i] }, new = { result, &result->variants[i] };

		if (!base.variant)
			add_unpaired(&maker, new.variant, labels.items[i]);
		else if (base.variant != new.variant)
			add_pair(&maker, &(struct bases){ &base, 1 }, &new, labels.items[i]);
	}
	note_lone_bases(&maker, bases, &labels);
	inherit_warnings(into, result, "");
	conclude(&maker);
}

size_t comparison_count(const struct comparison *comparison, enum outcome outcome)
{
	size_t n = 0;

	FOREACH(pair, comparison->pairs, comparison->n_pairs)
		FOREACH(judgement, pair->judgements, pair->n_judgements)
			n += judgement->outcome == outcome;
	return n;
}

void comparison_clear(struct comparison *comparison)
{
	FOREACH(pair, comparison->pairs, comparison->n_pairs) {
		FOREACH(judgement, pair->judgements, pair->n_judgements)
			judgement_clear(judgement);
		free(pair->judgements);
		free(pair->label);
		changes_clear(&pair->changes);
		changes_clear(&pair->slots);
		breakdown_clear(&pair->breakdown);
		breakdown_clear(&pair->regions);
	}
	free(comparison->pairs);
	strv_clear(&comparison->added);
	strv_clear(&comparison->gone);
	strv_clear(&comparison->warnings);
	strv_clear(&comparison->problems);
	*comparison = (struct comparison){ 0 };
}
