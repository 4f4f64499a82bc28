/* An exact, sparse histogram. Zeroed, it is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct bin {
	uint64_t value, count;
};

struct histogram {
	struct bin *bins; /* by rising value; none has a count of 0 */
	size_t n;
};

void histogram_add(struct histogram *histogram, uint64_t value, uint64_t count);
void histogram_merge(struct histogram *histogram, const struct histogram *more);
/* The number of samples. */
uint64_t histogram_total(const struct histogram *histogram);
void histogram_clear(struct histogram *histogram);
