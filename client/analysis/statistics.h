/* Inference from a few noisy numbers. All intervals are two-sided, at 95%. */
#pragma once

#include "common/model/summary.h"

/* Of the difference between two means. */
struct estimate {
	double difference, low, high;
};

/* The t that |T| stays below 95% of the time, for Student's T. `freedom` is 1 or more. */
double student_critical(double freedom);

/* Welch's interval for the second mean less the first. Each side needs two numbers or more. */
struct estimate welch_estimate(const struct summary *first, const struct summary *second);

/*
 * How many runs on each side would show the observed difference four times in five, if it and the
 * spreads are the true ones. Always more than the smaller side has; at most RUNS_NEEDED_MAX.
 */
#define RUNS_NEEDED_MAX 1000000
size_t welch_runs_needed(const struct summary *first, const struct summary *second);

/* How many of the numbers have a modified z-score above 3.5. With fewer than five, none has. */
size_t outliers_count(const double *numbers, const struct summary *summary);
