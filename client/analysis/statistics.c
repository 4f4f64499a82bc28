#include "client/analysis/statistics.h"

#include <assert.h>
#include <math.h>

#include "common/base/alloc.h"

#define TAIL 0.05
#define NORMAL_975 1.959963984540054
#define NORMAL_80 0.8416212335729143
#define LARGE_FREEDOM 1000

#define OUTLIER_SCORE 3.5
#define FEWEST_FOR_OUTLIERS 5
/* A normal distribution's standard deviation, in median and in mean absolute deviations. */
#define SIGMA_PER_MEDIAN_DEVIATION 1.4826
#define SIGMA_PER_MEAN_DEVIATION 1.2533

/*
 * The regularised incomplete beta function, by its hypergeometric series (DLMF 8.17.8). The terms
 * are all positive, so nothing cancels.
 */
static double incomplete_beta(double x, double a, double b)
{
	double term = 1, sum = 1;

	for (int n = 0; term > sum * 1e-17; n++) {
		term *= x * (a + b + n) / (a + 1 + n);
		sum += term;
	}
	return sum / a * exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b));
}

/* P(|T| > t). The series is taken from the end at which it converges quickly. */
static double student_tail(double t, double freedom)
{
	double x = t * t / (freedom + t * t);

	return x < 0.5 ? 1 - incomplete_beta(x, 0.5, freedom / 2)
		       : incomplete_beta(1 - x, freedom / 2, 0.5);
}

double student_critical(double freedom)
{
	const double z = NORMAL_975;

	/* Here lgamma loses digits, and the expansion in 1 / freedom has enough of them. */
	if (freedom > LARGE_FREEDOM)
		return z + (pow(z, 3) + z) / (4 * freedom) +
		       (5 * pow(z, 5) + 16 * pow(z, 3) + 3 * z) / (96 * freedom * freedom);

	/* The answer falls from 12.7, for one degree of freedom, towards z. */
	double low = z, high = 13;
	while (high - low > 1e-12) {
		double middle = (low + high) / 2;

		if (student_tail(middle, freedom) > TAIL)
			low = middle;
		else
			high = middle;
	}
	return (low + high) / 2;
}

/* Half the width of the interval, with these spreads and numbers of runs. */
static double welch_margin(double stdev_a, size_t n_a, double stdev_b, size_t n_b,
			   double extra_errors)
{
	double a = stdev_a / sqrt((double)n_a), b = stdev_b / sqrt((double)n_b);
	double error = hypot(a, b);

	if (error == 0 || !isfinite(error))
		return error;

	/* Welch and Satterthwaite's formula, in shares of the error so that it cannot overflow. */
	double freedom =
		1 / (pow(a / error, 4) / (double)(n_a - 1) + pow(b / error, 4) / (double)(n_b - 1));
	return (student_critical(freedom) + extra_errors) * error;
}

struct estimate welch_estimate(const struct summary *first, const struct summary *second)
{
	assert(first->n > 1 && second->n > 1);
	double difference = second->mean - first->mean;
	double margin = welch_margin(first->stdev, first->n, second->stdev, second->n, 0);

	return (struct estimate){ difference, difference - margin, difference + margin };
}

size_t welch_runs_needed(const struct summary *first, const struct summary *second)
{
	double distance = fabs(second->mean - first->mean);
	size_t low = MIN(MIN(first->n, second->n) + 1, RUNS_NEEDED_MAX), high = RUNS_NEEDED_MAX;

	while (low < high) {
		size_t n = low + (high - low) / 2;

		if (welch_margin(first->stdev, n, second->stdev, n, NORMAL_80) < distance)
			high = n;
		else
			low = n + 1;
	}
	return low;
}

size_t outliers_count(const double *numbers, const struct summary *summary)
{
	size_t n = summary->n, count = 0;

	if (n < FEWEST_FOR_OUTLIERS)
		return 0;

	AUTO_FREE double *distances = xcalloc(n, sizeof(*distances));
	for (size_t i = 0; i < n; i++)
		distances[i] = fabs(numbers[i] - summary->median);

	/* Small counts are often equal in most runs, which leaves a median deviation of 0. */
	struct summary spread = summary_of(distances, n);
	double sigma = spread.median > 0 ? SIGMA_PER_MEDIAN_DEVIATION * spread.median
					 : SIGMA_PER_MEAN_DEVIATION * spread.mean;
	FOREACH(distance, distances, n)
		count += *distance > OUTLIER_SCORE * sigma;
	return count;
}
