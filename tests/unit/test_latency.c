/* Statistics of histograms, and the detection of CPUs that report retirement latency. */
#include <stdlib.h>

#include "client/analysis/distribution.h"
#include "client/source/retlat/retlat.h"
#include "common/base/cleanup.h"
#include "tests/unit/test.h"

#define MOST_SAMPLES 200

static int compare_samples(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void check_against_sorted(const struct histogram *histogram, const uint64_t *sorted,
				 size_t n)
{
	struct distribution d = distribution_of(histogram);
	uint64_t sum = 0, streak = 0, longest = 0, mode = 0;

	for (size_t i = 0; i < n; i++) {
		sum += sorted[i];
		streak = i > 0 && sorted[i] == sorted[i - 1] ? streak + 1 : 1;
		if (streak > longest) {
			longest = streak;
			mode = sorted[i];
		}
	}
	assert_int_equal(d.count, n);
	assert_int_equal(d.min, sorted[0]);
	assert_int_equal(d.median, sorted[n / 2]);
	assert_int_equal(d.max, sorted[n - 1]);
	assert_int_equal(d.mode, mode);
	assert_int_equal(d.mode_count, longest);
	assert_near(d.mean, (double)sum / (double)n, 1e-9);
	assert_int_equal(histogram_quantile(histogram, 0.25), sorted[n / 4]);
	assert_int_equal(histogram_quantile(histogram, 1), sorted[n - 1]);
}

static void test_statistics_match_the_sorted_samples(void **state)
{
	uint64_t seed = 1, samples[MOST_SAMPLES];

	for (int trial = 0; trial < 300; trial++) {
		SCOPED(histogram) struct histogram histogram = { 0 };
		size_t n = 1 + random_below(&seed, MOST_SAMPLES);
		uint64_t range = UINT64_C(1) << random_below(&seed, 17);

		for (size_t i = 0; i < n; i++) {
			samples[i] = random_below(&seed, range);
			histogram_add(&histogram, samples[i], 1);
		}
		qsort(samples, n, sizeof(*samples), compare_samples);
		check_against_sorted(&histogram, samples, n);
	}
}

static void test_octaves_hold_their_edges(void **state)
{
	struct bin bins[] = {
		{ 0, 1 }, { 1, 2 }, { 2, 4 }, { 3, 8 }, { 4, 16 }, { UINT64_MAX, 32 }
	};
	struct histogram histogram = { bins, ARRAY_SIZE(bins) };
	uint64_t counts[HISTOGRAM_OCTAVES];

	assert_int_equal(histogram_octaves(&histogram, counts), HISTOGRAM_OCTAVES);
	assert_memory_equal(counts, ((uint64_t[]){ 1, 2, 12, 16, 0 }), 5 * sizeof(*counts));
	assert_int_equal(counts[64], 32);
	assert_int_equal(octave_start(3), 4);
	assert_int_equal(histogram_nonzero(&histogram).bins->value, 1);
	assert_int_equal(distribution_of(&(struct histogram){ 0 }).count, 0);
}

static const char *detect(const char *vendor, unsigned family, unsigned number)
{
	const struct retlat_model *model;
	struct error err;
	char text[256];

	snprintf(
		text, sizeof(text),
		"processor\t: 0\nvendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\nmodel name\t: 170\n",
		vendor, family, number);
	if (retlat_model_from_cpuinfo(text, &model, &err) == 0)
		return model->name;
	assert_contains(err.remedy, "Meteor Lake");
	return "none";
}

static void test_models_go_by_number(void **state)
{
	static const struct {
		unsigned number;
		const char *name;
	} rows[] = {
		{ 0xaa, "mtl" }, { 0xac, "mtl" }, { 0xb5, "mtl" }, { 0xad, "gnr" },
		{ 0xae, "gnr" }, { 0xbd, "lnl" }, { 0xc5, "arl" }, { 0xc6, "arl" },
		{ 0xcc, "ptl" }, { 0xd5, "ptl" }, { 0xe5, "ptl" }, { 0x8f, "none" },
		{ 0, "none" },
	};

	FOREACH(row, rows, ARRAY_SIZE(rows))
		assert_string_equal(detect("GenuineIntel", 6, row->number), row->name);
	assert_string_equal(detect("GenuineIntel", 18, 0xaa), "none");
	assert_string_equal(detect("AuthenticAMD", 6, 0xaa), "none");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_statistics_match_the_sorted_samples),
		cmocka_unit_test(test_octaves_hold_their_edges),
		cmocka_unit_test(test_models_go_by_number),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
