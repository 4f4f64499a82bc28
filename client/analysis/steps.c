#include "client/analysis/steps.h"

#include <math.h>

#include "client/analysis/statistics.h"
#include "common/base/alloc.h"

/* Of inventing a step in a whole series, by each of the two tests. */
#define ONE_STEP_RISK 0.025
#define TWO_STEPS_RISK 0.005
/* Steps that are farther apart are found one by one. */
#define FARTHEST_APART 100

/* Many steps would pass for noise, but the noise cannot be far above that between neighbours. */
#define FEWEST_FOR_CEILING 10
#define CEILING_STDEVS 3

#define FEWEST_FOR_SPIKES 5
#define SPIKE_STDEVS 5
/* The median distance between two draws from a normal distribution, in standard deviations. */
#define MEDIAN_DISTANCE 0.9539

struct search {
	double *numbers; /* less the spikes */
	size_t *places;  /* of each of those in the series */
	size_t n;
	double least_stdev, most_stdev;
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

/* Numbers from `start` up to `end`, and their distances from their mean. */
struct span {
	size_t start, end;
	double *sums;   /* of the distances of the first 0, 1, 2... of them */
	double squares; /* of all the distances */
};

static struct span span_of(const struct search *search, size_t start, size_t end)
{
	struct span span = { start, end, xcalloc(end - start + 1, sizeof(double)), 0 };
	double mean = summary_of(search->numbers + start, end - start).mean;

	for (size_t i = 0; i < end - start; i++) {
		double distance = search->numbers[start + i] - mean;

		span.sums[i + 1] = span.sums[i] + distance;
		span.squares += distance * distance;
	}
	return span;
}

static void span_clear(struct span *span)
{
	free(span->sums);
}

/* How much of the span's squares is explained if these numbers have a mean of their own. */
static double explained(const struct span *span, size_t from, size_t to)
{
	double sum = span->sums[to - span->start] - span->sums[from - span->start];

	return sum * sum / (double)(to - from);
}

static double variance_left(const struct search *search, const struct span *span, double squares,
			    double freedom)
{
	double variance = (span->squares - squares) / freedom;

	return fmax(fmin(variance, pow(search->most_stdev, 2)), pow(search->least_stdev, 2));
}

/* Mark the likeliest step in a span, and return its place; or 0, if it may be noise. */
static size_t split_once(struct search *search, size_t start, size_t end)
{
	SCOPED(span) struct span span = span_of(search, start, end);
	double best = 0, freedom = (double)(end - start) - 2;
	size_t step = 0;

	for (size_t at = start + 1; at < end; at++) {
		double squares = explained(&span, start, at) + explained(&span, at, end);

		if (squares > best) {
			best = squares;
			step = at;
		}
	}
	if (step == 0 || freedom < 1 ||
	    student_tail(sqrt(best / variance_left(search, &span, best, freedom)), freedom) >=
		    ONE_STEP_RISK / (double)(search->n - 1))
		return 0;
	search->starts[step] = true;
	return step;
}

/* The same for two steps, each of which would make the other look like noise. */
static bool split_twice(struct search *search, size_t start, size_t end)
{
	SCOPED(span) struct span span = span_of(search, start, end);
	double best = 0, freedom = (double)(end - start) - 3;
	double tried = (double)(search->n - 1) * fmin((double)search->n / 2, FARTHEST_APART);
	size_t first = 0, second = 0;

	for (size_t from = start + 1; from < end; from++) {
		for (size_t to = from + 2; to < MIN(end, from + FARTHEST_APART); to++) {
			double squares = explained(&span, start, from) +
					 explained(&span, from, to) + explained(&span, to, end);

			if (squares > best) {
				best = squares;
				first = from;
				second = to;
			}
		}
	}
	/* This is the tail of Fisher's F, with 2 degrees of freedom above. */
	if (first == 0 || pow(1 + best / variance_left(search, &span, best, freedom) / freedom,
			      -freedom / 2) >= TWO_STEPS_RISK / tried)
		return false;
	search->starts[first] = search->starts[second] = true;
	return true;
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

		if (!split_once(search, start, end) && !split_twice(search, start, end))
			start = end;
	}
}

/* An early split was placed with other steps in view. Place each again between its neighbours. */
static void refine(struct search *search)
{
	for (size_t start = 0, step; (step = next_start(search, start)) < search->n;) {
		size_t end = next_start(search, step);

		/* Two numbers have no noise to be judged by. */
		if (end - start < 3) {
			start = step;
			continue;
		}
		search->starts[step] = false;
		start = split_once(search, start, end) ?: start;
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
	search.most_stdev =
		search.n < FEWEST_FOR_CEILING
			? INFINITY
			: CEILING_STDEVS * fmax(robust_stdev(kept, search.n), search.least_stdev);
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
