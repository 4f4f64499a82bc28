#include "client/analysis/change.h"

#include <math.h>
#include <stdarg.h>

#include "client/analysis/steps.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

/* "No difference" would mislead beside a change or an end of the interval as large as these. */
#define NOISY_CHANGE 0.05
#define NOISY_END 0.2

const char *const verdict_names[] = {
	[VERDICT_INCOMPARABLE] = "incomparable",
	[VERDICT_UNTESTED] = "untested",
	[VERDICT_NO_DIFFERENCE] = "noDifference",
	[VERDICT_LOWER] = "lower",
	[VERDICT_HIGHER] = "higher",
};

struct observations observations_of_series(struct series *series)
{
	struct observations observations = { .status = STATUS_NOT_COUNTED };

	if (series->worst) {
		observations.present = true;
		observations.status = series->worst->status;
		observations.reason = xstrdup(series->worst->reason);
		TEXT_COPY(observations.unit, series->worst->unit);
		observations.kind = series->worst->kind;
		observations.higher_is_better = series->worst->higher_is_better;
	}
	if (series->n > 0) {
		observations.numbers = STEAL(series->numbers);
		observations.summary = summary_of(observations.numbers, series->n);
	}
	if (series->n > 0 && series->n_unknown > 0) {
		free(observations.reason);
		observations.status = STATUS_PARTIAL;
		observations.reason = xasprintf("no number in %zu of %zu runs", series->n_unknown,
						series->n + series->n_unknown);
	}
	series_clear(series);
	return observations;
}

static const struct value *find_value(const struct run *run, const char *region, const char *metric)
{
	if (!region)
		return metrics_find(&run->metrics, metric);
	FOREACH(part, run->parts.items, run->parts.n)
		if (part->name && streq(part->name, region) && part_kind(part) == PART_REGION)
			return metrics_find(&part->metrics, metric);
	return NULL;
}

struct observations observations_of_region(const struct variant *variant, const char *region,
					   const char *metric)
{
	struct series series = { 0 };
	double bounds = 0, error = 0;
	uint32_t error_runs = 0;
	const struct value *first = NULL;
	const char *doubt = NULL;

	FOREACH(run, variant->runs, variant->n_runs) {
		if (!variant_run_succeeded(variant, run))
			continue;

		const struct value *value = find_value(run, region, metric);
		if (value && (!series.worst || value_is_worse(value, series.worst)))
			series.worst = value;
		if (!value_is_known(value)) {
			series.n_unknown++;
			continue;
		}
		*PUSH(series.numbers, series.n) = value->number;
		first = first ?: value;
		if (value->is_implausible)
			doubt = value->reason ?: "the PMU is not to be believed";
		else if (!streq(value->unit, first->unit))
			doubt = "its unit differs between runs";
		bounds += value->is_upper_bound ? fmax(value->number, 0) : 0;
		error = hypot(error, value->error);
		error_runs += value->n_runs;
	}

	struct observations observations = observations_of_series(&series);
	if (observations.summary.n > 0) {
		observations.slack = bounds / (double)observations.summary.n;
		observations.error = error / (double)observations.summary.n;
		observations.error_runs = error_runs;
	}
	if (doubt && observations.status < STATUS_PARTIAL) {
		observations.status = STATUS_PARTIAL;
		string_set(&observations.reason, doubt);
	}
	return observations;
}

struct observations observations_of(const struct variant *variant, const char *metric)
{
	return observations_of_region(variant, NULL, metric);
}

struct observations observations_of_numbers(const double *numbers, size_t n,
					    const struct observations *like)
{
	struct value kind = { .kind = like->kind, .higher_is_better = like->higher_is_better };

	TEXT_COPY(kind.unit, like->unit);
	return observations_of_series(&(struct series){
		.numbers = xmemdup(numbers, n * sizeof(*numbers)), .n = n, .worst = &kind });
}

struct mean observations_mean(const struct observations *observations)
{
	struct mean mean = mean_of_summary(&observations->summary, observations->error);

	if (observations->error_runs > 1)
		mean.freedom = fmin(mean.freedom, observations->error_runs - 1);
	return mean;
}

struct observations observations_copy(const struct observations *observations)
{
	struct observations copy = *observations;

	if (observations->numbers)
		copy.numbers = xmemdup(observations->numbers,
				       observations->summary.n * sizeof(*observations->numbers));
	copy.reason = xstrdup(observations->reason);
	return copy;
}

bool observations_is_sound(const struct observations *observations)
{
	return observations->summary.n > 0 && observations->status <= STATUS_SCALED;
}

void observations_clear(struct observations *observations)
{
	free(observations->numbers);
	free(observations->reason);
	*observations = (struct observations){ .status = STATUS_NOT_COUNTED };
}

void change_refuse(struct change *change, const char *format, ...)
{
	char problem[512];
	va_list arguments;

	if (change->problem)
		return;
	va_start(arguments, format);
	vsnprintf(problem, sizeof(problem), format, arguments);
	va_end(arguments);
	change->verdict = VERDICT_INCOMPARABLE;
	change->problem = xstrdup(problem);
}

static void check_side(struct change *change, const struct observations *observations,
		       const char *side)
{
	if (!observations->present)
		change_refuse(change, "missing on the %s side", side);
	else if (!observations_is_sound(observations))
		change_refuse(change, "%s on the %s side%s%s", status_names[observations->status],
			      side, observations->reason ? ": " : "", observations->reason ?: "");
}

/* Upper bounds widen the interval: the base may be lower than it seems, and so may the new side. */
static struct estimate estimate_relative(const struct change *change, double t)
{
	struct mean base = change->base_mean, new = change->new_mean;
	struct estimate relative = { change_share(change, change->estimate.difference),
				     change_share(change, change->estimate.low),
				     change_share(change, change->estimate.high) };

	if (base.value == 0 || change->verdict == VERDICT_UNTESTED)
		return relative;
	new.value -= change->new.slack;
	relative.low = estimate_share(&base, &new, t).low;
	base.value -= change->base.slack;
	relative.high =
		base.value != 0 ? estimate_share(&base, &change->new_mean, t).high : INFINITY;

	/* What is never negative cannot fall by more than all of it. */
	if (change->base.summary.min >= 0 && change->new.summary.min >= 0)
		relative.low = fmax(relative.low, -1);
	return relative;
}

void change_judge(struct change *change, double risk)
{
	struct estimate *estimate = &change->estimate;
	bool has_spread = change->freedom > 0;
	bool has_noise = has_spread && change->base_mean.error + change->new_mean.error > 0;
	double t = has_noise ? student_critical(change->freedom, risk) : 0;

	if (change->problem)
		return;
	*estimate = estimate_difference(&change->base_mean, &change->new_mean, t);

	/* Upper bounds alone could account for it, and more runs would not tell. */
	bool within_slack = change->base.slack + change->new.slack > 0 &&
			    estimate->difference <= change->new.slack &&
			    -estimate->difference <= change->base.slack;
	if (within_slack)
		estimate->difference = 0;

	if (has_spread || within_slack) {
		estimate->low -= change->new.slack;
		estimate->high += change->base.slack;
		change->verdict = estimate->low > 0    ? VERDICT_HIGHER
				  : estimate->high < 0 ? VERDICT_LOWER
						       : VERDICT_NO_DIFFERENCE;
	} else {
		change->verdict = VERDICT_UNTESTED;
	}
	change->relative = estimate_relative(change, t);
	if (!isfinite(estimate->low) || !isfinite(estimate->high))
		change_refuse(change, "the numbers are too large to compare");
}

double change_chance(const struct change *change)
{
	double difference = fabs(change->estimate.difference);

	if (difference == 0)
		return 1;
	return student_tail(difference / hypot(change->base_mean.error, change->new_mean.error),
			    fmax(change->freedom, 1));
}

/* A fall is measured as the rise that undoes it, so that the order of the sides does not matter. */
static bool is_beyond(double share, double rise)
{
	return share > rise || 1 + share < 1 / (1 + rise);
}

bool change_is_too_noisy(const struct change *change)
{
	const struct estimate *relative = &change->relative;

	return change->verdict == VERDICT_NO_DIFFERENCE &&
	       change->base.slack + change->new.slack == 0 &&
	       (is_beyond(relative->difference, NOISY_CHANGE) ||
		is_beyond(relative->low, NOISY_END) || is_beyond(relative->high, NOISY_END));
}

struct change change_of(const char *metric, struct observations base, struct observations new)
{
	struct change change = { .metric = xstrdup(metric), .base = base, .new = new };

	if (!base.present && !new.present)
		change_refuse(&change, "missing on both sides");
	check_side(&change, &base, "base");
	check_side(&change, &new, "new");
	if (!streq(base.unit, new.unit))
		change_refuse(&change, "the units differ: \"%s\" and \"%s\"", base.unit, new.unit);

	change.base_mean = observations_mean(&base);
	change.new_mean = observations_mean(&new);
	if ((base.summary.n > 1 && new.summary.n > 1) || base.error + new.error > 0)
		change.freedom = welch_freedom(&change.base_mean, &change.new_mean);
	change_judge(&change, RISK);
	return change;
}

static struct change change_of_levels(const char *metric, const struct observations *const *sound,
				      size_t n, struct observations new)
{
	AUTO_FREE double *means = xcalloc(n, sizeof(*means));
	double error = 0, slack = 0;

	for (size_t i = 0; i < n; i++) {
		means[i] = sound[i]->summary.mean;
		error = hypot(error, observations_mean(sound[i]).error);
	}

	SCOPED(levels) struct levels levels = levels_find(means, n, error / sqrt((double)n));
	const struct level *last = &levels.items[levels.n - 1];
	struct observations base = observations_of_numbers(last->numbers, last->n, sound[n - 1]);
	for (size_t i = last->start; i < n; i++)
		slack += sound[i]->slack / (double)(n - last->start);
	base.slack = fmin(slack, fabs(base.summary.mean));

	/* However many runs it has, the new result is one draw from the noise between results. */
	struct change change = change_of(metric, base, new);
	change.base_mean.error = levels.stdev / sqrt((double)last->n);
	change.new_mean.error = fmax(change.new_mean.error, levels.stdev);
	change.freedom = levels.freedom;
	change.window = n;
	change.since_step = levels.n > 1 ? n - last->start : 0;
	change_judge(&change, RISK);
	return change;
}

struct change change_of_window(const char *metric, const struct observations *earlier, size_t n,
			       struct observations new)
{
	AUTO_FREE const struct observations **sound = xcalloc(n, sizeof(struct observations *));
	size_t n_sound = 0;

	FOREACH(observations, earlier, n)
		if (observations_is_sound(observations) && streq(observations->unit, new.unit))
			sound[n_sound++] = observations;
	if (n_sound > 1)
		return change_of_levels(metric, sound, n_sound, new);
	return change_of(metric, observations_copy(n_sound ? sound[0] : &earlier[n - 1]), new);
}

const char *change_unit(const struct change *change)
{
	return change->base.present ? change->base.unit : change->new.unit;
}

double change_share(const struct change *change, double amount)
{
	double base = fabs(change->base.summary.mean);

	if (base == 0)
		return amount == 0 ? 0 : copysign(INFINITY, amount);
	return amount / base;
}

bool change_is_worse(const struct change *change)
{
	return change->verdict == (change->new.higher_is_better ? VERDICT_LOWER : VERDICT_HIGHER);
}

bool change_is_better(const struct change *change)
{
	return change->verdict == (change->new.higher_is_better ? VERDICT_HIGHER : VERDICT_LOWER);
}

void change_clear(struct change *change)
{
	free(change->metric);
	free(change->problem);
	observations_clear(&change->base);
	observations_clear(&change->new);
	*change = (struct change){ 0 };
}

const struct change *changes_find(const struct changes *changes, const char *metric)
{
	FOREACH(change, changes->items, changes->n)
		if (streq(change->metric, metric))
			return change;
	return NULL;
}

void changes_clear(struct changes *changes)
{
	FOREACH(change, changes->items, changes->n)
		change_clear(change);
	free(changes->items);
	*changes = (struct changes){ 0 };
}
