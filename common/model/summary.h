/* One metric over the successful runs of a variant. */
#pragma once

#include "common/model/result.h"

struct summary {
	size_t n;
	double mean, median, min, max;
	double stdev; /* divides by n - 1; meaningless when n is 1 */
};

/* The known numbers of one metric, in the order of their runs. */
struct series {
	double *numbers;
	size_t n;
	size_t n_unknown;          /* successful runs that lack the metric, or its number */
	const struct value *worst; /* by value_is_worse; NULL if no run has one */
};

/* The series points into the variant. */
struct series series_collect(const struct variant *variant, const char *metric);
void series_clear(struct series *series);

/* n must be at least 1. */
struct summary summary_of(const double *numbers, size_t n);
/* Append the name of each metric that any run has, once, in order of first appearance. */
void variant_metric_names(const struct variant *variant, struct strv *into);
