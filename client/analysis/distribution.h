/* Statistics of a histogram. All are exact, and none depends on the order of the samples. */
#pragma once

#include "common/model/histogram.h"

/* With no samples, all is 0. */
struct distribution {
	uint64_t count, distinct;
	uint64_t min, max;
	double mean;
	uint64_t median; /* the upper one: that of 1, 1, 5, 5 is 5 */
	uint64_t mode;   /* the lowest, if several values tie */
	uint64_t mode_count;
};

struct distribution distribution_of(const struct histogram *histogram);
/* The sample at index floor(share * count) in rising order; share is 0 to 1. 0 if there is none. */
uint64_t histogram_quantile(const struct histogram *histogram, double share);
/* The samples above 0. It borrows the bins: do not change or clear it. */
struct histogram histogram_nonzero(const struct histogram *histogram);

/* Octave 0 holds the value 0, and octave k the values from 2^(k-1) to 2^k - 1. */
#define HISTOGRAM_OCTAVES 65
/* Count the samples in each octave. Returns how many octaves it takes to reach the largest. */
size_t histogram_octaves(const struct histogram *histogram, uint64_t ret_counts[HISTOGRAM_OCTAVES]);
/* The lowest value of an octave. */
uint64_t octave_start(size_t octave);
