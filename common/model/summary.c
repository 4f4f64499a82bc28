#include "common/model/summary.h"

#include <assert.h>
#include <math.h>

#include "common/base/alloc.h"

struct series series_collect(const struct variant *variant, const char *metric)
{
	struct series series = { 0 };

	FOREACH(run, variant->runs, variant->n_runs) {
		if (!variant_run_succeeded(variant, run))
			continue;

		const struct value *value = metrics_find(&run->metrics, metric);
		if (value && (!series.worst || value_is_worse(value, series.worst)))
			series.worst = value;
		if (value_is_known(value))
			*PUSH(series.numbers, series.n) = value->number;
		else
			series.n_unknown++;
	}
	return series;
}

void series_clear(struct series *series)
{
	free(series->numbers);
	*series = (struct series){ 0 };
}

static int compare_numbers(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

struct summary summary_of(const double *numbers, size_t n)
{
	assert(n > 0);
	AUTO_FREE double *sorted = xmemdup(numbers, n * sizeof(*numbers));
	qsort(sorted, n, sizeof(*sorted), compare_numbers);

	/* Summing distances from the minimum keeps equal numbers' mean exact and their spread 0. */
	double excess = 0, squares = 0;
	FOREACH(number, sorted, n)
		excess += *number - sorted[0];
	double mean = sorted[0] + excess / (double)n;
	FOREACH(number, sorted, n)
		squares += (*number - mean) * (*number - mean);

	return (struct summary){
		.n = n,
		.mean = mean,
		.median = (sorted[(n - 1) / 2] + sorted[n / 2]) / 2,
		.min = sorted[0],
		.max = sorted[n - 1],
		.stdev = n > 1 ? sqrt(squares / (double)(n - 1)) : 0,
	};
}

void variant_metric_names(const struct variant *variant, struct strv *into)
{
	FOREACH(run, variant->runs, variant->n_runs)
		FOREACH(value, run->metrics.values, run->metrics.n)
			if (!strv_contains(into, value->name))
				strv_add(into, value->name);
}
