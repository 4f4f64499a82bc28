#include "client/analysis/change.h"

#include <math.h>
#include <stdarg.h>

#include "common/base/alloc.h"
#include "common/base/text.h"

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
		observations.outliers = outliers_count(observations.numbers, &observations.summary);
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

static double sum_of_bounds(const struct variant *variant, const char *metric)
{
	double sum = 0;

	FOREACH(run, variant->runs, variant->n_runs) {
		const struct value *value = metrics_find(&run->metrics, metric);

		if (variant_run_succeeded(variant, run) && value_is_known(value) &&
		    value->is_upper_bound)
			sum += fmax(value->number, 0);
	}
	return sum;
}

struct observations observations_of(const struct variant *variant, const char *metric)
{
	struct series series = series_collect(variant, metric);
	struct observations observations = observations_of_series(&series);

	if (observations.summary.n > 0)
		observations.slack =
			sum_of_bounds(variant, metric) / (double)observations.summary.n;
	return observations;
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

static void judge(struct change *change)
{
	const struct summary *base = &change->base.summary, *new = &change->new.summary;
	struct estimate *estimate = &change->estimate;
	double difference = new->mean - base->mean;
	bool has_spread = base->n > 1 && new->n > 1;
	/* Upper bounds alone could account for it, and more runs would not tell. */
	bool within_slack = change->base.slack + change->new.slack > 0 &&
			    difference <= change->new.slack && -difference <= change->base.slack;

	if (has_spread)
		*estimate = welch_estimate(base, new);
	else
		*estimate = (struct estimate){ difference, difference, difference };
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
	if (!isfinite(estimate->low) || !isfinite(estimate->high))
		change_refuse(change, "the numbers are too large to compare");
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
	if (!change.problem)
		judge(&change);
	return change;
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
