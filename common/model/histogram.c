#include "common/model/histogram.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

/* The index of the first bin whose value is not below `value`. */
static size_t lower_bound(const struct histogram *histogram, uint64_t value)
{
	size_t low = 0, high = histogram->n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (histogram->bins[middle].value < value)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void histogram_add(struct histogram *histogram, uint64_t value, uint64_t count)
{
	if (count == 0)
		return;

	size_t at = lower_bound(histogram, value);
	if (at == histogram->n || histogram->bins[at].value != value) {
		struct bin *last = PUSH(histogram->bins, histogram->n);
		struct bin *bin = &histogram->bins[at];

		memmove(bin + 1, bin, (last - bin) * sizeof(*bin));
		*bin = (struct bin){ .value = value };
	}
	histogram->bins[at].count += count;
}

void histogram_merge(struct histogram *histogram, const struct histogram *more)
{
	FOREACH(bin, more->bins, more->n)
		histogram_add(histogram, bin->value, bin->count);
}

uint64_t histogram_total(const struct histogram *histogram)
{
	uint64_t total = 0;

	FOREACH(bin, histogram->bins, histogram->n)
		total += bin->count;
	return total;
}

void histogram_clear(struct histogram *histogram)
{
	free(histogram->bins);
	*histogram = (struct histogram){ 0 };
}
