#include "client/analysis/steps.h"

#include <math.h>

#include "client/analysis/statistics.h"
#include "common/base/alloc.h"

/* Of inventing a step in a whole series, by a split and by a stretch. */
#define SPLIT_RISK 0.025
#define STRETCH_RISK 0.005
/* A longer stretch is found by splits. */
#define LONGEST_STRETCH 100

#define FEWEST_FOR_SPIKES 5
#define SPIKE_STDEVS 5
/* The median distance between two draws from a normal distribution, in standard deviations. */
#define MEDIAN_DISTANCE 0.9539

struct search {
	double *numbers; /* less the spikes */
	size_t *places;  /* of each of those in the series */
	size_t n;
	double least_stdev;
	bool *starts; /* whether a level starts at each; one more marks the end */
};

static double robust_stdev(const double *numbers, size_t n)
{
	AUTO_FREE double *distances = xcalloc(n - 1, sizeof(*distances));

	for (size_t i = 1; i < n; i++)
		distances[i - 1] = fabs(numbers[i] - numbers[i - 1]);
	return summary_of(distances, n - 1).median / MEDIAN_DISTANCE;
}

/* A number far from both its neighbours, on one side of them, is no level and would hide one. */
static void leave_out_spikes(struct search *search, const double *numbers, size_t n)
{
	double far = n < FEWEST_FOR_SPIKES
			     ? INFINITY
			     : SPIKE_STDEVS * fmax(robust_stdev(numbers, n), search->least_stdev);

	for (size_t i = 0; i < n; i++) {
		if (i > 0 && i + 1 < n) {
			double before = search->numbers[search->n - 1], after = numbers[i + 1];

			if (numbers[i] > fmax(before, after) + far ||
			    numbers[i] < fmin(before, after) - far)
				continue;
		}
		search->places[search->n] = i;
		search->numbers[search->n++] = numbers[i];
	}
}

/* The numbers from `from` up to `to`, against the others of a span. */
struct contrast {
	size_t from, to;
	double squares; /* how much of the span's sum of squares the two means explain */
};

static void consider(struct contrast *best, size_t from, size_t to, double excess, size_t n)
{
	double inside = (double)(to - from);
	double squares = excess * excess * (double)n / (inside * ((double)n - inside));

	if (squares > best->squares)
		*best = (struct contrast){ from, to, squares };
}

/* The strongest split of a span, or with `inner` its strongest stretch. False if it may be noise.
 */
static bool find_contrast(const struct search *search, size_t start, size_t end, bool inner,
			  struct contrast *ret_best)
{
	const double *x = search->numbers;
	size_t n = end - start;
	struct contrast best = { 0 };

	if (n < 3)
		return false;

	struct summary all = summary_of(x + start, n);
	for (size_t from = start + inner; from < (inner ? end : start + 1); from++) {
		double excess = 0;

		for (size_t to = from + 1; to < end && !(inner && to - from > LONGEST_STRETCH);
		     to++) {
			excess += x[to - 1] - all.mean;
			if (!inner || to - from > 1)
				consider(&best, from, to, excess, n);
		}
	}
	*ret_best = best;

	double rest = all.stdev * all.stdev * (double)(n - 1) - best.squares;
	double stdev = fmax(sqrt(fmax(rest, 0) / (double)(n - 2)), search->least_stdev);
	double tried = (double)(search->n - 1) *
		       (inner ? fmin((double)search->n / 2, LONGEST_STRETCH) : 1);
	return best.squares > 0 && student_tail(sqrt(best.squares) / stdev, (double)(n - 2)) <
					   (inner ? STRETCH_RISK : SPLIT_RISK) / tried;
}

static size_t next_start(const struct search *search, size_t after)
{
	while (!search->starts[++after])
		continue;
	return after;
}

static void segment(struct search *search)
{
	for (size_t start = 0; start < search->n;) {
		size_t end = next_start(search, start);
		struct contrast best;

		if (find_contrast(search, start, end, false, &best) ||
		    find_contrast(search, start, end, true, &best))
			search->starts[best.from] = search->starts[best.to] = true;
		else
			start = end;
	}
}

/* An early split was placed with other steps in view. Place each again between its neighbours. */
static void refine(struct search *search)
{
	for (size_t start = 0, step; (step = next_start(search, start)) < search->n;) {
		size_t end = next_start(search, step);
		struct contrast best;

		/* Two numbers have no noise to be judged by. */
		if (end - start < 3) {
			start = step;
			continue;
		}
		search->starts[step] = false;
		if (find_contrast(search, start, end, false, &best)) {
			search->starts[best.to] = true;
			start = best.to;
		}
	}
}

/* Whole numbers are rounded ones, however well they agree. */
static double rounding_stdev(const double *numbers, size_t n)
{
	FOREACH(number, numbers, n)
		if (*number != floor(*number))
			return 0;
	return sqrt(1.0 / 12);
}

struct levels levels_find(const double *numbers, size_t n, double least_stdev)
{
	AUTO_FREE double *kept = xcalloc(n, sizeof(*kept));
	AUTO_FREE size_t *places = xcalloc(n, sizeof(*places));
	AUTO_FREE bool *starts = xcalloc(n + 1, sizeof(*starts));
	struct search search = { .numbers = kept,
				 .places = places,
				 .least_stdev = fmax(least_stdev, rounding_stdev(numbers, n)),
				 .starts = starts };
	struct levels levels = { 0 };
	double squares = 0;

	leave_out_spikes(&search, numbers, n);
	starts[search.n] = true;
	segment(&search);
	refine(&search);

	for (size_t start = 0, end; start < search.n; start = end) {
		end = next_start(&search, start);

		size_t size = end - start;
		*PUSH(levels.items, levels.n) =
			(struct level){ places[start], xmemdup(kept + start, size * sizeof(*kept)),
					size };
		squares += pow(summary_of(kept + start, size).stdev, 2) * (double)(size - 1);
	}
	levels.freedom = (double)(search.n - levels.n);
	if (levels.freedom > 0)
		levels.stdev = fmax(sqrt(squares / levels.freedom), least_stdev);
	return levels;
}

void levels_clear(struct levels *levels)
{
	FOREACH(level, levels->items, levels->n)
		free(level->numbers);
	free(levels->items);
	*levels = (struct levels){ 0 };
}
