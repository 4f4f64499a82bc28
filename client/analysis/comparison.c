#include "client/analysis/comparison.h"

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/model/metric.h"

bool metric_depends_on_mode(const char *name)
{
	const struct metric *metric = metric_find(name);

	return !metric || metric->above;
}

const char *result_cpu_model(const struct result *result)
{
	const struct host *host = result->host;

	return host && host->cpu_model && host->cpu_model[0] ? host->cpu_model : NULL;
}

size_t variant_count_unsuccessful(const struct variant *variant)
{
	size_t n = 0;

	FOREACH(run, variant->runs, variant->n_runs)
		n += !variant_run_succeeded(variant, run);
	return n;
}

/* Append the metrics that the user named, by -m or in a gate. */
static void add_named_metrics(const struct comparison_rules *rules, struct strv *into)
{
	FOREACH(name, rules->metrics.items, rules->metrics.n)
		strv_add_once(into, "%s", *name);
	FOREACH(gate, rules->gates.items, rules->gates.n)
		strv_add_once(into, "%s", gate->metric);
}

static bool is_gated(const struct comparison_rules *rules, const char *metric)
{
	FOREACH(gate, rules->gates.items, rules->gates.n)
		if (streq(gate->metric, metric))
			return true;
	return false;
}

static void compare_metrics(struct comparison *comparison, struct pair *pair,
			    const struct comparison_rules *rules)
{
	SCOPED(strv) struct strv names = { 0 };

	if (rules->metrics.n == 0) {
		variant_metric_names(pair->base, &names);
		variant_metric_names(pair->new, &names);
	}
	add_named_metrics(rules, &names);
	pair->breakdown = breakdown_of(pair->base, pair->new, &rules->metrics);

	FOREACH(name, names.items, names.n) {
		struct change *change = PUSH(pair->changes.items, pair->changes.n);

		*change = change_of(*name, observations_of(pair->base, *name),
				    observations_of(pair->new, *name));
		if (change->problem && strv_contains(&rules->metrics, *name) &&
		    !is_gated(rules, *name))
			strv_add_once(&comparison->problems, "%s of \"%s\": %s", *name,
				      pair->new->name, change->problem);
	}
}

/* The runs that were left out are the slow or the broken ones, so the rest would flatter. */
static void note_lost_runs(struct comparison *comparison, const struct variant *variant,
			   bool is_new)
{
	size_t lost = variant_count_unsuccessful(variant);

	if (lost > 0)
		strv_add_once(is_new && comparison->gated ? &comparison->problems
							  : &comparison->warnings,
			      "\"%s\" on the %s side: %zu of %zu runs failed, timed out or were "
			      "cut short",
			      variant->name, is_new ? "new" : "base", lost, variant->n_runs);
}

static void add_pair(struct comparison *comparison, const struct variant *base,
		     const struct variant *new, const struct comparison_rules *rules)
{
	struct pair *pair = PUSH(comparison->pairs, comparison->n_pairs);

	pair->base = base;
	pair->new = new;
	compare_metrics(comparison, pair, rules);
	note_lost_runs(comparison, base, false);
	note_lost_runs(comparison, new, true);

	FOREACH(gate, rules->gates.items, rules->gates.n) {
		struct judgement *judgement = PUSH(pair->judgements, pair->n_judgements);

		*judgement = gate_judge(gate, changes_find(&pair->changes, gate->metric));
		comparison->outcome = MAX(comparison->outcome, judgement->outcome);
	}
}

/* Variants that share a name pair in their order. */
static void pair_by_name(struct comparison *comparison, const struct comparison_rules *rules)
{
	const struct result *base = comparison->base, *new = comparison->new;
	AUTO_FREE bool *taken = xcalloc(new->n_variants + 1, sizeof(*taken));

	FOREACH(variant, base->variants, base->n_variants) {
		size_t i = 0;

		while (i < new->n_variants &&
		       (taken[i] || !streq(new->variants[i].name, variant->name)))
			i++;
		taken[i] = true;
		if (i < new->n_variants)
			add_pair(comparison, variant, &new->variants[i], rules);
		else
			strv_add_once(comparison->gated ? &comparison->problems
							: &comparison->warnings,
				      "\"%s\" is missing on the new side", variant->name);
	}
	for (size_t i = 0; i < new->n_variants; i++)
		if (!taken[i])
			strv_add_once(&comparison->warnings,
				      "\"%s\" is new, and has nothing to be compared with",
				      new->variants[i].name);
}

static int check_cpu_models(struct comparison *comparison, bool force, struct error *err)
{
	const char *base = result_cpu_model(comparison->base);
	const char *new = result_cpu_model(comparison->new);

	if (!base || !new) {
		strv_add_once(&comparison->warnings, "the CPU model is unknown on %s",
			      base  ? "the new side"
			      : new ? "the base side"
				    : "both sides");
		return 0;
	}
	if (streq(base, new))
		return 0;

	error_fill(err, ERROR_LOCAL, "", "the CPU models differ: \"%s\" and \"%s\"", base, new);
	if (!force)
		return error_advise(err, -EINVAL, "measure both on one machine, or pass --force");
	strv_add(&comparison->warnings, err->message);
	return 0;
}

static int check_modes(const struct comparison *comparison, const struct comparison_rules *rules,
		       struct error *err)
{
	SCOPED(strv) struct strv names = { 0 };
	bool matters = rules->metrics.n == 0;

	add_named_metrics(rules, &names);
	FOREACH(name, names.items, names.n)
		matters |= metric_depends_on_mode(*name);
	if (!matters || comparison->base->user_only == comparison->new->user_only)
		return 0;

	error_fill(err, ERROR_LOCAL, "", "the %s side has user-only counts, and the other does not",
		   comparison->base->user_only ? "base" : "new");
	return error_advise(err, -EINVAL,
			    "measure both in the same way, or compare no counters, as with "
			    "-m wall-clock");
}

static void inherit_warnings(struct comparison *comparison, const struct result *result,
			     const char *prefix)
{
	FOREACH(warning, result->warnings.items, result->warnings.n)
		strv_add_once(&comparison->warnings, "%s%s", prefix, *warning);
}

static void conclude(struct comparison *comparison)
{
	bool compared = false;

	FOREACH(pair, comparison->pairs, comparison->n_pairs) {
		compared |= pair->breakdown.rows.n > 0;
		FOREACH(change, pair->changes.items, pair->changes.n)
			compared |= change->verdict != VERDICT_INCOMPARABLE;
	}
	if (!compared && comparison->problems.n == 0 && comparison->outcome == OUTCOME_PASSED)
		strv_add(&comparison->problems, comparison->n_pairs > 0
							? "no metric can be compared"
							: "there is no second variant to compare");
	if (comparison->problems.n > 0)
		comparison->outcome = OUTCOME_UNJUDGED;
}

int comparison_between(const struct result *base, const struct result *new,
		       const struct comparison_rules *rules, struct comparison *into,
		       struct error *err)
{
	*into = (struct comparison){ .base = base, .new = new, .gated = rules->gates.n > 0 };

	int r = check_modes(into, rules, err) ?: check_cpu_models(into, rules->force, err);
	if (r < 0)
		return r;

	if (base->n_variants == 1 && new->n_variants == 1)
		add_pair(into, base->variants, new->variants, rules);
	else
		pair_by_name(into, rules);
	if (into->n_pairs == 0) {
		AUTO_FREE char *base_names = result_title(base), *new_names = result_title(new);

		error_fill(err, ERROR_LOCAL, "",
			   "no variant has the same name on both sides: "
			   "[%s] and [%s]",
			   base_names, new_names);
		return error_advise(err, -EINVAL, "name them alike with bench -n");
	}
	inherit_warnings(into, base, "base side: ");
	inherit_warnings(into, new, "new side: ");
	conclude(into);
	return 0;
}

void comparison_within(const struct result *result, const struct comparison_rules *rules,
		       struct comparison *into)
{
	*into = (struct comparison){ .base = result, .new = result, .gated = rules->gates.n > 0 };

	for (size_t i = 1; i < result->n_variants; i++)
		add_pair(into, &result->variants[0], &result->variants[i], rules);
	inherit_warnings(into, result, "");
	conclude(into);
}

void comparison_clear(struct comparison *comparison)
{
	FOREACH(pair, comparison->pairs, comparison->n_pairs) {
		FOREACH(judgement, pair->judgements, pair->n_judgements)
			free(judgement->problem);
		free(pair->judgements);
		changes_clear(&pair->changes);
		breakdown_clear(&pair->breakdown);
	}
	free(comparison->pairs);
	strv_clear(&comparison->warnings);
	strv_clear(&comparison->problems);
	*comparison = (struct comparison){ 0 };
}
