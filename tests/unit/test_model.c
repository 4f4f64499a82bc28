#include <errno.h>

#include "common/model/metric.h"
#include "common/model/summary.h"
#include "tests/unit/test.h"

static void test_scaling(void **state)
{
	static const struct {
		struct reading reading;
		enum status status;
		double value;
	} rows[] = {
		{ { 500, 1000, 1000 }, STATUS_COUNTED, 500 },
		{ { 500, 1000, 250 }, STATUS_SCALED, 2000 },
		{ { 0, 0, 0 }, STATUS_COUNTED, 0 },
		{ { 0, 1000, 0 }, STATUS_NOT_COUNTED, -1 },
		{ { UINT64_C(1) << 62, UINT64_C(1) << 62, UINT64_C(1) << 61 },
		  STATUS_SCALED,
		  0x1p63 },
	};

	FOREACH(row, rows, ARRAY_SIZE(rows)) {
		double value = -1;

		assert_int_equal(reading_scale(&row->reading, &value), row->status);
		assert_near(value, row->value, 0);
	}
}

static void test_any_split_between_cores_is_the_plain_sum(void **state)
{
	uint64_t seed = 4;

	for (unsigned trial = 0; trial < 10000; trial++) {
		uint64_t enabled = 1 + random_below(&seed, 1000000000),
			 first = random_below(&seed, enabled + 1);
		struct reading cores[] = { { random_below(&seed, 1000000), enabled, first },
					   { random_below(&seed, 1000000), enabled,
					     enabled - first } };
		struct reading joined = reading_join(cores, 2);
		double value = -1;

		assert_int_equal(reading_scale(&joined, &value), STATUS_COUNTED);
		assert_near(value, (double)(cores[0].count + cores[1].count), 0);

		/* If the counters were also shared, that is made up for once. */
		cores[0].enabled_ns = cores[1].enabled_ns = 2 * enabled;
		joined = reading_join(cores, 2);
		assert_int_equal(reading_scale(&joined, &value), STATUS_SCALED);
		assert_near(value, 2 * (double)joined.count, 1e-6);
	}
}

static void test_a_sum_and_a_ratio_are_as_good_as_their_worst_input(void **state)
{
	SCOPED(metrics) struct metrics set = { 0 };

	metrics_add(&set, "cycles:u", NULL, 30);
	metrics_add(&set, "instructions:u", NULL, 10)->status = STATUS_SCALED;
	metrics_add(&set, "unknown", NULL, 99)->status = STATUS_NOT_COUNTED;
	const struct value *cpi = metrics_add(&set, "cpi:u", NULL, 0);
	metrics_derive(&set);
	assert_int_equal(cpi->status, STATUS_SCALED);
	assert_near(cpi->number, 3, 0);

	value_accumulate(&set.values[0], &set.values[2]);
	assert_int_equal(set.values[0].status, STATUS_PARTIAL);
	assert_near(set.values[0].number, 30, 0);

	set.values[1].number = 0;
	metrics_derive(&set);
	assert_false(value_is_known(cpi));
	assert_string_equal(cpi->reason, "no instructions:u to divide by");

	set.values[1].number = 10;
	set.values[1].is_implausible = true;
	metrics_derive(&set);
	assert_true(!value_is_known(cpi) && cpi->is_implausible);
}

static void test_counts_add_levels_peak_and_formulas_follow_their_inputs(void **state)
{
	SCOPED(metrics) struct metrics sum = { 0 };
	double cycles = 0, instructions = 0, peak = 0;
	uint64_t seed = 11;

	for (unsigned i = 0; i < 200; i++) {
		SCOPED(metrics) struct metrics next = { 0 };

		cycles += metrics_add(&next, "cycles", NULL, (double)random_below(&seed, 1000))
				  ->number;
		instructions += metrics_add(&next, "instructions", NULL,
					    1 + (double)random_below(&seed, 1000))
					->number;
		peak = fmax(peak,
			    metrics_add(&next, "maxrss", "B", (double)random_below(&seed, 1000))
				    ->number);
		metrics_add(&next, "cpi", NULL, 0);
		metrics_derive(&next);
		/* An input that nobody asked for stays with the formula. */
		metrics_remove(&next, "instructions");
		metrics_accumulate(&sum, &next);
	}
	metrics_derive(&sum);
	assert_int_equal(sum.n, 3);
	assert_near(metrics_find(&sum, "cycles")->number, cycles, 0);
	assert_near(metrics_find(&sum, "maxrss")->number, peak, 0);
	assert_near(metrics_find(&sum, "cpi")->number, cycles / instructions, 0);
}

static void test_braces_expand_and_repeats_are_numbered(void **state)
{
	SCOPED(strv) struct strv members = { 0 };
	SCOPED(strv) struct strv names = { 0 };

	assert_int_equal(metric_expand_braces("{a,p/x,y/,a}:u", &members), 0);
	FOREACH(member, members.items, members.n)
		metric_add_unique(&names, *member);
	AUTO_FREE char *text = strv_join(&names, " ");
	assert_string_equal(text, "a:u p/x,y/:u a:u#2");
	assert_int_equal(metric_expand_braces("{a}b", &members), -EINVAL);
}

static void test_a_histogram_is_exact_and_sorted(void **state)
{
	SCOPED(histogram) struct histogram histogram = { 0 };
	uint64_t seed = 5, expected[300] = { 0 };

	for (unsigned i = 0; i < 1000; i++) {
		uint64_t value = random_below(&seed, ARRAY_SIZE(expected));

		expected[value]++;
		histogram_add(&histogram, value, 1);
	}
	assert_int_equal(histogram_total(&histogram), 1000);
	FOREACH(bin, histogram.bins, histogram.n) {
		assert_int_equal(bin->count, expected[bin->value]);
		assert_true(bin == histogram.bins || bin[-1].value < bin->value);
	}
}

static void test_a_summary_leaves_failed_runs_out(void **state)
{
	static const double numbers[] = { 4, 1000, 2, 9, 1000, 5 };
	SCOPED(variant) struct variant variant = { 0 };

	FOREACH(number, numbers, ARRAY_SIZE(numbers))
		metrics_add(&variant_add_run(&variant, END_EXITED)->metrics, "n", NULL, *number);
	variant.runs[1].exit_code = 3;
	variant.runs[4].end = END_TIMED_OUT;

	SCOPED(series) struct series series = series_collect(&variant, "n");
	struct summary summary = summary_of(series.numbers, series.n);
	assert_int_equal(summary.n, 4);
	assert_near(summary.mean, 5, 0);
	assert_near(summary.median, 4.5, 0);
	assert_near(summary.stdev, sqrt(26.0 / 3), 1e-12);
	assert_near(summary.max - summary.min, 7, 0);
}

static void test_commas_inside_brackets_do_not_split(void **state)
{
	SCOPED(strv) struct strv names = { 0 };

	assert_int_equal(metric_split_list("cpi, cpu/event=1,umask=2/u,{a,b}:k", &names), 0);
	AUTO_FREE char *joined = strv_join(&names, "|");
	assert_string_equal(joined, "cpi|cpu/event=1,umask=2/u|{a,b}:k");
	assert_int_equal(metric_split_list("a,,b", &names), -EINVAL);
	assert_int_equal(metric_split_list("{a,{b}}", &names), -EINVAL);
	assert_int_equal(metric_split_list("cpu/event=1", &names), -EINVAL);
	assert_int_equal(names.n, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_scaling),
		cmocka_unit_test(test_any_split_between_cores_is_the_plain_sum),
		cmocka_unit_test(test_a_sum_and_a_ratio_are_as_good_as_their_worst_input),
		cmocka_unit_test(test_counts_add_levels_peak_and_formulas_follow_their_inputs),
		cmocka_unit_test(test_braces_expand_and_repeats_are_numbered),
		cmocka_unit_test(test_a_histogram_is_exact_and_sorted),
		cmocka_unit_test(test_a_summary_leaves_failed_runs_out),
		cmocka_unit_test(test_commas_inside_brackets_do_not_split),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
