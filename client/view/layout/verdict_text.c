/* The whole sentences of change_text.h: judgements, rankings and steps. */
#include <assert.h>
#include <math.h>

#include "client/analysis/topdown.h"
#include "client/view/layout/change_text.h"
#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/text.h"

#define SHORT_COMMIT 12

static void add_doubt(struct buffer *text, const struct judgement *judgement)
{
	if (judgement->n_comparisons > 0)
		buffer_printf(text, ", but among %zu comparisons that could be chance",
			      judgement->n_comparisons);
	else
		buffer_puts(text, ", but its interval includes zero");
	if (judgement->runs_needed > 0)
		buffer_printf(text, "; %s %s runs on each side would settle it",
			      judgement->runs_needed < RUNS_NEEDED_MAX ? "about" : "only more than",
			      units_plain((double)judgement->runs_needed).text);
}

static void add_cause(struct buffer *text, const struct judgement *judgement)
{
	const struct part_change *cause = judgement->cause;
	const struct change *part = changes_find(&cause->changes, judgement->gate->metric);
	double share = part->estimate.difference / judgement->change->estimate.difference;

	buffer_printf(text, "; %s", cause->name);
	if (cause->group)
		buffer_printf(text, " (%s)", cause->group);
	buffer_printf(text, " accounts for %.0f%% of the %s%s", 100 * share,
		      judgement->gate->is_below ? "fall" : "rise",
		      share > 1.05 ? ", since others moved the other way" : "");
}

/* A pass is by the means. Say so where bounds or noise leave room for more than the limit. */
static void add_reach(struct buffer *text, const struct judgement *judgement)
{
	const struct change *change = judgement->change;
	const struct gate *gate = judgement->gate;
	const struct estimate *estimate = gate->relative ? &change->relative : &change->estimate;

	if (change->base.slack + change->new.slack > 0)
		buffer_puts(text, ", as far as upper bounds can tell");
	if (change_is_too_noisy(change) &&
	    (gate->is_below ? -estimate->low : estimate->high) > gate->limit)
		buffer_printf(text, ", though the runs are noisy: %s",
			      text_of_interval(change, NULL).text);
}

char *text_of_judgement(const struct judgement *judgement)
{
	const struct change *change = judgement->change;
	const struct gate *gate = judgement->gate;
	double difference = change->estimate.difference;
	struct buffer text = { 0 };

	buffer_puts(&text, gate->metric);
	if (gate->region)
		buffer_printf(&text, " of the region %s", gate->region);
	if (judgement->outcome == OUTCOME_UNJUDGED) {
		buffer_printf(&text, " cannot be judged: %s", judgement->problem);
		return buffer_steal(&text);
	}

	buffer_printf(
		&text, " changed by %s, %s the limit of %s%s",
		(gate->relative ? text_of_share : text_of_amount)(change, difference, NULL).text,
		judgement->outcome == OUTCOME_PASSED ? "within" : "over", gate->text,
		gate->is_below ? " on a fall" : "");
	if (change->verdict == VERDICT_UNTESTED)
		buffer_puts(&text, " (a single run on a side: judged by the values alone)");
	if (judgement->outcome == OUTCOME_PASSED)
		add_reach(&text, judgement);
	if (judgement->outcome == OUTCOME_INCONCLUSIVE)
		add_doubt(&text, judgement);
	if (judgement->cause)
		add_cause(&text, judgement);
	return buffer_steal(&text);
}

char *comparison_describe_judgement(const struct comparison *comparison, const struct pair *pair,
				    const struct judgement *judgement)
{
	AUTO_FREE char *sentence = text_of_judgement(judgement);
	bool is_named = comparison->n_pairs > 1;

	return xasprintf("%s: %s%s%s", outcome_names[judgement->outcome],
			 is_named ? pair->label : "", is_named ? ": " : "", sentence);
}

char *text_of_outcome(const struct comparison *comparison)
{
	SCOPED(strv) struct strv counts = { 0 };
	size_t total = comparison->added.n + comparison->gone.n;

	for (int outcome = OUTCOME_UNJUDGED; outcome >= OUTCOME_PASSED; outcome--) {
		size_t n = comparison_count(comparison, outcome);

		if (n > 0)
			strv_add_once(&counts, "%zu %s", n, outcome_names[outcome]);
		total += n;
	}
	if (comparison->added.n > 0)
		strv_add_once(&counts, "%zu new and not judged", comparison->added.n);
	if (comparison->gone.n > 0)
		strv_add_once(&counts, "%zu gone", comparison->gone.n);

	AUTO_FREE char *list = strv_join(&counts, ", ");
	return xasprintf(total > 1 ? "Gate: %s (%s)" : "Gate: %s",
			 outcome_names[comparison->outcome], list);
}

static void add_gain(struct buffer *text, const struct change *change)
{
	buffer_printf(text, "%s, +%s", change->metric,
		      units_brief(round(change->estimate.difference), "").text);
	if (change_has_interval(change))
		buffer_printf(text, " (95%% interval %s to %s)",
			      units_brief(round(change->estimate.low), "").text,
			      units_brief(round(change->estimate.high), "").text);
	else
		buffer_puts(text, " (a single run)");
}

char *text_of_slots(const struct pair *pair)
{
	const struct change *top = pair_top_gainer(pair, NULL);
	struct buffer text = { 0 };

	if (!top)
		return pair->slots.n > 0 ? xstrdup("no top-down category clearly gained slots")
					 : NULL;
	buffer_puts(&text, "most slots were gained by ");
	add_gain(&text, top);

	const struct change *child = pair_top_gainer(pair, topdown_node_of(top->metric)->name);
	if (child) {
		buffer_puts(&text, "; within it, by ");
		add_gain(&text, child);
	}
	return buffer_steal(&text);
}

/* Of the variants whose runs are evidence, the places of the lowest, the next and the highest. */
struct ranking {
	const char *metric;
	size_t n, first, second, last;
};

static struct ranking rank(const struct result *result, const char *metric)
{
	AUTO_FREE double *means = xcalloc(result->n_variants, sizeof(*means));
	struct ranking r = { .metric = metric };

	for (size_t i = 0; i < result->n_variants; i++) {
		SCOPED(observations)
		struct observations observations = observations_of(&result->variants[i], metric);
		AUTO_FREE char *flaw = NULL;

		if (!observations_is_sound(&observations) || observations.higher_is_better ||
		    observations.kind == VALUE_FORMULA || observations.slack > 0 ||
		    observations.summary.mean <= 0 ||
		    variant_flaw(result, &result->variants[i], &flaw) != FLAW_NONE)
			continue;
		means[i] = observations.summary.mean;
		if (r.n == 0 || means[i] >= means[r.last])
			r.last = i;
		if (r.n == 0 || means[i] < means[r.first]) {
			r.second = r.first;
			r.first = i;
		} else if (r.n == 1 || means[i] < means[r.second]) {
			r.second = i;
		}
		r.n++;
	}
	return r;
}

/* With enough decimals to tell it from 1. */
static void add_factor(struct buffer *text, double share)
{
	double size = fabs(share);

	if (!isfinite(share))
		buffer_puts(text, "∞");
	else
		buffer_printf(text, "%.*f",
			      size >= 9                   ? 1
			      : size >= 0.02 || size == 0 ? 2
							  : (int)fmin(9, 1 - floor(log10(size))),
			      1 + share);
}

static void add_multiple(struct buffer *text, const struct change *change, bool is_time)
{
	buffer_puts(text, is_time ? " takes " : " has ");
	add_factor(text, change->relative.difference);
	buffer_puts(text, is_time ? " times as long" : " times as much");
	if (!change_has_interval(change))
		return;
	if (change->relative.low == change->relative.high) {
		buffer_puts(text, " (in every run)");
		return;
	}
	buffer_puts(text, " (95% interval ");
	add_factor(text, change->relative.low);
	buffer_puts(text, " to ");
	add_factor(text, change->relative.high);
	buffer_putc(text, ')');
}

static struct change against_first(const struct result *result, const struct ranking *ranking,
				   size_t other)
{
	return change_of(ranking->metric,
			 observations_of(&result->variants[ranking->first], ranking->metric),
			 observations_of(&result->variants[other], ranking->metric));
}

static char *describe_ranking(const struct result *result, const struct ranking *ranking,
			      char *const *names)
{
	SCOPED(change) struct change next = against_first(result, ranking, ranking->second);
	SCOPED(change) struct change last = against_first(result, ranking, ranking->last);
	bool is_time = streq(ranking->metric, "wall-clock");
	AUTO_FREE char *best =
		is_time ? xstrdup("fastest") : xasprintf("lowest in %s", ranking->metric);
	struct buffer text = { 0 };

	assert(names);
	if (next.problem || last.problem)
		return NULL;
	if (next.verdict == VERDICT_NO_DIFFERENCE)
		buffer_printf(&text,
			      "%s may be the %s, but it is too %s to tell: ", names[ranking->first],
			      best, change_is_too_noisy(&next) ? "noisy" : "close");
	else if (next.verdict == VERDICT_UNTESTED)
		buffer_printf(&text, "%s was the %s, in a single run that proves little: ",
			      names[ranking->first], best);
	else
		buffer_printf(&text, "%s is the %s: ", names[ranking->first], best);
	buffer_printf(&text, ranking->n > 2 ? "the runner-up, %s," : "%s", names[ranking->second]);
	add_multiple(&text, &next, is_time);
	if (ranking->last != ranking->second) {
		buffer_printf(&text, ", and %s", names[ranking->last]);
		add_multiple(&text, &last, is_time);
	}
	if (ranking->n < result->n_variants)
		buffer_printf(&text, "; %zu cannot be ranked", result->n_variants - ranking->n);
	buffer_putc(&text, '.');
	return buffer_steal(&text);
}

/* The benchmarks of a suite do different work, so each is ranked against its own base only. */
static char *describe_suite(const struct result *result, const char *metric)
{
	SCOPED(comparison) struct comparison comparison = { 0 };
	char *names[] = { (char *)metric, NULL };
	size_t counts[VERDICT_HIGHER + 1] = { 0 };
	bool is_time = streq(metric, "wall-clock");

	comparison_within(result, &(struct comparison_rules){ .metrics = { names, 1 } },
			  &comparison);
	if (comparison.n_pairs == 0)
		return NULL;
	FOREACH(pair, comparison.pairs, comparison.n_pairs)
		counts[pair->changes.items[0].verdict]++;
	return xasprintf("%s against %s = %s: %zu %s, %zu %s, %zu with no clear difference.",
			 metric, result->against,
			 dict_get(&comparison.pairs[0].base->parameters, result->against),
			 counts[VERDICT_HIGHER], is_time ? "slower" : "higher",
			 counts[VERDICT_LOWER], is_time ? "faster" : "lower",
			 comparison.n_pairs - counts[VERDICT_HIGHER] - counts[VERDICT_LOWER]);
}

char *text_of_ranking(const struct result *result, const struct strv *names)
{
	SCOPED(strv) struct strv metrics = { 0 }, labels = { 0 }, quoted = { 0 };

	if (result->n_variants < 2)
		return NULL;
	variant_labels(result, &labels);
	FOREACH(label, labels.items, names ? 0 : labels.n) {
		AUTO_FREE char *text = xasprintf("'%s'", *label);

		strv_add(&quoted, text);
	}
	strv_add(&metrics, "wall-clock");
	variant_metric_names(result->variants, &metrics);
	FOREACH(metric, metrics.items, metrics.n) {
		struct ranking ranking = rank(result, *metric);

		if (ranking.n < 2)
			continue;
		if (result->against && result->n_variants > 2)
			return describe_suite(result, *metric);
		return describe_ranking(result, &ranking, (names ?: &quoted)->items);
	}
	return NULL;
}

char *text_of_point(const struct trend_point *point)
{
	const char *commit = dict_get(&point->tags, "commit");

	if (commit) {
		bool is_hash = !commit[strspn(commit, "0123456789abcdef")];

		return xasprintf("commit %.*s", is_hash ? SHORT_COMMIT : (int)strlen(commit),
				 commit);
	}
	if (point->id)
		return xasprintf("result %s", point->id);
	return xasprintf("the result of %s", units_date(point->created_at ?: "").text);
}

char *text_of_step(const struct trend *trend, const struct trend_step *step)
{
	const struct change *change = &step->change;
	AUTO_FREE char *place = text_of_point(&trend->points[step->point]);
	double size = fabs(change->estimate.difference);
	double percent = 100 * change_share(change, size);
	const char *verb = change->estimate.difference > 0 ? "rose" : "fell";

	if (percent >= 10 && percent < 1e9)
		return xasprintf("%s %.0f%% at %s", verb, percent, place);

	struct label amount = text_of_share(change, size, NULL);
	return xasprintf("%s %s at %s", verb, amount.text + (amount.text[0] == '+'), place);
}
