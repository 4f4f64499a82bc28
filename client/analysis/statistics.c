#include "client/analysis/statistics.h"

#include <math.h>

#include "common/base/alloc.h"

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

double student_tail(double t, double freedom)
{
	if (!isfinite(t * t))
		return 0;
	/* Here lgamma loses digits, and Hill's transformation to a normal variable has enough. */
	if (freedom > LARGE_FREEDOM) {
		double a = fmin(freedom, 1e15) - 0.5, y = a * log1p(t * t / (a + 0.5));

		return erfc(sqrt(y / 2) * (1 + (y + 3) / (48 * a * a)));
	}

	/* The series is taken from the end at which it converges quickly. */
	double x = t * t / (freedom + t * t);
	return x < 0.5 ? fmax(0, 1 - incomplete_beta(x, 0.5, freedom / 2))
		       : incomplete_beta(freedom / (freedom + t * t), freedom / 2, 0.5);
}

double student_critical(double freedom, double risk)
{
	double low = 0, high = 4;

	while (student_tail(high, freedom) > risk)
		high *= 4;
	while (high - low > 1e-11 * high) {
		double middle = (low + high) / 2;

		if (student_tail(middle, freedom) > risk)
			low = middle;
		else
			high = middle;
	}
	return (low + high) / 2;
}

struct mean mean_of_summary(const struct summary *summary, double known_error)
{
	double n = (double)summary->n, error = n > 1 ? summary->stdev / sqrt(n) : 0;

	if (known_error > 0 && known_error >= error)
		return (struct mean){ summary->mean, known_error, INFINITY };

	/* Only the share of the variance that the known error leaves is estimated from the runs. */
	double estimated = error > 0 ? 1 - pow(known_error / error, 2) : 1;
	return (struct mean){ summary->mean, error, fmax(n - 1, 0) / (estimated * estimated) };
}

double welch_freedom(const struct mean *first, const struct mean *second)
{
	double error = hypot(first->error, second->error);

	if (error == 0 || !isfinite(error))
		return INFINITY;
	/* In shares of the error, so that it cannot overflow. */
	return 1 / (pow(first->error / error, 4) / fmax(first->freedom, 1) +
		    pow(second->error / error, 4) / fmax(second->freedom, 1));
}

struct estimate estimate_difference(const struct mean *first, const struct mean *second, double t)
{
	double difference = second->value - first->value;
	double margin = t * hypot(first->error, second->error);

	return (struct estimate){ difference, difference - margin, difference + margin };
}

struct estimate estimate_share(const struct mean *first, const struct mean *second, double t)
{
	double size = fabs(first->value), sign = first->value < 0 ? -1 : 1;
	double share = (second->value - first->value) / size;
	double ratio = second->value / first->value;
	double g = pow(t * first->error / size, 2), h = pow(t * second->error / size, 2);

	/* The ends are the ratios r for which (ratio - r)² = h + g r². */
	double root = sqrt(g * ratio * ratio + (1 - g) * h);
	if (g < 1)
		return (struct estimate){ share, share + (sign * g * ratio - root) / (1 - g),
					  share + (sign * g * ratio + root) / (1 - g) };

	/* The first mean could be 0, so the ratio has no upper end. It may still have a lower one.
	 */
	struct estimate estimate = { share, -INFINITY, INFINITY };
	if (ratio > 0 && ratio * ratio > h)
		*(sign > 0 ? &estimate.low : &estimate.high) =
			sign * ((ratio * ratio - h) / (ratio + root) - 1);
	return estimate;
}

size_t welch_runs_needed(const struct summary *first, const struct summary *second, double risk)
{
	size_t low = MIN(MIN(first->n, second->n) + 1, RUNS_NEEDED_MAX), high = RUNS_NEEDED_MAX;
	struct summary more_first = *first, more_second = *second;

	while (low < high) {
		size_t n = more_first.n = more_second.n = low + (high - low) / 2;
		struct mean a = mean_of_summary(&more_first, 0),
			    b = mean_of_summary(&more_second, 0);
		double t = student_critical(welch_freedom(&a, &b), risk) + NORMAL_80;

		if (t * hypot(a.error, b.error) < fabs(b.value - a.value))
			high = n;
		else
			low = n + 1;
	}
	return low;
}

static int by_chance(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

double holm_risk(double *chances, size_t n)
{
	size_t found = 0;

	if (n == 0)
		return RISK;
	qsort(chances, n, sizeof(*chances), by_chance);
	while (found + 1 < n && chances[found] < RISK / (double)(n - found))
		found++;
	return RISK / (double)(n - found);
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
