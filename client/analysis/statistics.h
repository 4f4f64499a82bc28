/* Inference from a few noisy numbers. All tests and intervals are two-sided. */
#pragma once

#include "common/model/summary.h"

/* The chance that an interval misses the truth: 5%, so that it is a 95% interval. */
#define RISK 0.05

/* P(|T| > t), for Student's T. `freedom` is 1 or more, and may be infinite. */
double student_tail(double t, double freedom);
/* The t whose tail is `risk`. */
double student_critical(double freedom, double risk);

/* A mean, and how well it is known. */
struct mean {
	double value;
	double error;   /* its standard error */
	double freedom; /* the degrees of freedom behind that error; 0 if the error is unknown */
};

/* `known_error` is what the numbers say of their own noise, as an error of their mean; or 0. */
struct mean mean_of_summary(const struct summary *summary, double known_error);
/* Welch and Satterthwaite's degrees of freedom for the difference of two means. */
double welch_freedom(const struct mean *first, const struct mean *second);

struct estimate {
	double difference, low, high;
};

/* The second mean less the first. `t` is the critical value. */
struct estimate estimate_difference(const struct mean *first, const struct mean *second, double t);
/*
 * The same as a share of the first's size, by Fieller's theorem, which allows for the noise in the
 * divisor. It excludes zero just when the difference does. An end is infinite if the first could
 * be 0.
 */
struct estimate estimate_share(const struct mean *first, const struct mean *second, double t);

/*
 * How many runs on each side would show the observed difference four times in five, if it and the
 * spreads are the true ones. Always more than the smaller side has; at most RUNS_NEEDED_MAX.
 */
#define RUNS_NEEDED_MAX 1000000
size_t welch_runs_needed(const struct summary *first, const struct summary *second, double risk);

/*
 * Holm's correction: the risk at which to test each of n chances, so that there is RISK in all of
 * any false finding. The chances are sorted in place.
 */
double holm_risk(double *chances, size_t n);

/* How many of the numbers have a modified z-score above 3.5. With fewer than five, none has. */
size_t outliers_count(const double *numbers, const struct summary *summary);
