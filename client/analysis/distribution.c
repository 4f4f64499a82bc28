#include "client/analysis/distribution.h"

#include <string.h>

#include "common/base/macro.h"

static uint64_t value_at_rank(const struct histogram *histogram, uint64_t rank)
{
	uint64_t value = 0;

	FOREACH(bin, histogram->bins, histogram->n) {
		value = bin->value;
		if (rank < bin->count)
			break;
		rank -= bin->count;
	}
	return value;
}

struct distribution distribution_of(const struct histogram *histogram)
{
	struct distribution d = { .count = histogram_total(histogram), .distinct = histogram->n };
	double sum = 0;

	if (d.count == 0)
		return d;
	FOREACH(bin, histogram->bins, histogram->n) {
		sum += (double)bin->value * (double)bin->count;
		if (bin->count > d.mode_count) {
			d.mode = bin->value;
			d.mode_count = bin->count;
		}
	}
	d.min = histogram->bins[0].value;
	d.max = histogram->bins[histogram->n - 1].value;
	d.mean = sum / (double)d.count;
	d.median = value_at_rank(histogram, d.count / 2);
	return d;
}

uint64_t histogram_quantile(const struct histogram *histogram, double share)
{
	uint64_t total = histogram_total(histogram);
	double rank = share * (double)total;

	return value_at_rank(histogram, rank < (double)total ? (uint64_t)rank : total);
}

struct histogram histogram_nonzero(const struct histogram *histogram)
{
	if (histogram->n == 0 || histogram->bins[0].value > 0)
		return *histogram;
	return (struct histogram){ .bins = histogram->bins + 1, .n = histogram->n - 1 };
}

size_t histogram_octaves(const struct histogram *histogram, uint64_t ret_counts[HISTOGRAM_OCTAVES])
{
	size_t used = 0;

	memset(ret_counts, 0, HISTOGRAM_OCTAVES * sizeof(*ret_counts));
	FOREACH(bin, histogram->bins, histogram->n) {
		size_t octave = bin->value ? 64 - (size_t)__builtin_clzll(bin->value) : 0;

		ret_counts[octave] += bin->count;
		used = octave + 1;
	}
	return used;
}

uint64_t octave_start(size_t octave)
{
	return octave == 0 ? 0 : UINT64_C(1) << (octave - 1);
}
