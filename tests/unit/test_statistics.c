#include "client/analysis/statistics.h"
#include "tests/unit/test.h"

#define SUMMARY(...)                                                                               \
	summary_of((const double[]){ __VA_ARGS__ }, ARRAY_SIZE(((const double[]){ __VA_ARGS__ })))
#define TRIALS 2000

/* From SciPy 1.10: scipy.stats.t.ppf(0.975, freedom). */
static void test_critical_values_are_scipys(void **state)
{
	static const double rows[][2] = {
		{ 1, 12.706204736432095 },     { 1.5, 6.016663107990447 },
		{ 2, 4.302652729911275 },      { 3.7, 2.8675207071912086 },
		{ 8, 2.3060041350333704 },     { 30, 2.0422724563012373 },
		{ 120.5, 1.9798467346103115 }, { 999, 1.9623414611334487 },
		{ 1001, 1.9623367052808787 },  { 1e6, 1.9599663568141066 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_near(student_critical(rows[i][0], RISK), rows[i][1], 1e-7);
}

static struct estimate welch_estimate(const struct summary *first, const struct summary *second)
{
	struct mean a = mean_of_summary(first, 0), b = mean_of_summary(second, 0);

	return estimate_difference(&a, &b, student_critical(welch_freedom(&a, &b), RISK));
}

static void check_interval(struct summary first, struct summary second, double low, double high)
{
	struct estimate estimate = welch_estimate(&first, &second);
	struct estimate reverse = welch_estimate(&second, &first);

	assert_near(estimate.low, low, 1e-7);
	assert_near(estimate.high, high, 1e-7);
	assert_near(reverse.low, -high, 1e-7);
}

/* From scipy.stats.t.interval, with Welch's degrees of freedom. */
static void test_intervals_are_scipys(void **state)
{
	check_interval(SUMMARY(10, 11, 9, 10, 12), SUMMARY(11, 10, 10, 9, 12), -1.6628832300589602,
		       1.6628832300589602);
	check_interval(SUMMARY(10, 11, 9, 10, 12), SUMMARY(20, 21, 19, 20, 22), 8.337116769941037,
		       11.66288323005896);
	check_interval(SUMMARY(1.5, 1.7), SUMMARY(1.1, 2.9, 3.3, 0.4, 5.0, 2.2, 1.9),
		       -0.6057003966045713, 2.20570039660457);
	check_interval(SUMMARY(100, 100, 100), SUMMARY(101, 103, 108, 99), -3.395638092374143,
		       8.895638092374142);
}

static void test_exact_counts_have_a_point_for_an_interval(void **state)
{
	check_interval(SUMMARY(7, 7), SUMMARY(9, 9, 9), 2, 2);
}

static double uniform(uint64_t *seed)
{
	return ((double)(random_next(seed) >> 11) + 0.5) * 0x1p-53;
}

static double normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(uniform(seed)));

	return radius * cos(2 * M_PI * uniform(seed));
}

static double skewed(uint64_t *seed)
{
	return exp(0.5 * normal(seed));
}

static double disturbed(uint64_t *seed)
{
	double noise = normal(seed);

	return noise + (uniform(seed) < 0.05 ? 20 : 0);
}

static struct summary draw(double (*noise)(uint64_t *), uint64_t *seed, size_t n, double shift)
{
	double numbers[200];

	assert_true(n <= ARRAY_SIZE(numbers));
	for (size_t i = 0; i < n; i++)
		numbers[i] = 100 + shift + noise(seed);
	return summary_of(numbers, n);
}

static int count_different(double (*noise)(uint64_t *), size_t n, double shift)
{
	uint64_t seed = 1;
	int different = 0;

	for (int i = 0; i < TRIALS; i++) {
		struct summary first = draw(noise, &seed, n, 0);
		struct summary second = draw(noise, &seed, n, shift);
		struct estimate estimate = welch_estimate(&first, &second);

		different += estimate.low > 0 || estimate.high < 0;
	}
	return different;
}

static void test_identical_variants_are_seldom_called_different(void **state)
{
	double (*const noises[])(uint64_t *) = { normal, skewed, disturbed };
	static const size_t runs[] = { 3, 10, 30 };

	for (size_t i = 0; i < ARRAY_SIZE(noises); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(runs); j++) {
			int different = count_different(noises[i], runs[j], 0);

			print_message("noise %zu, %zu runs: %d of %d\n", i, runs[j], different,
				      TRIALS);
			assert_in_range(different, 1, TRIALS * 6 / 100);
		}
	}
}

static void test_the_runs_needed_find_the_difference_four_times_in_five(void **state)
{
	struct summary first = { .n = 5, .mean = 100, .stdev = 1 }, second = first;

	second.mean += 0.5;
	size_t runs = welch_runs_needed(&first, &second, RISK);
	assert_int_equal(runs, 64); /* the textbook's figure for half a standard deviation */
	assert_in_range(count_different(normal, runs, 0.5), TRIALS * 76 / 100, TRIALS * 84 / 100);
	assert_int_equal(welch_runs_needed(&first, &first, RISK), RUNS_NEEDED_MAX);
}

static size_t outliers_among(const double *numbers, size_t n)
{
	struct summary summary = summary_of(numbers, n);

	return outliers_count(numbers, &summary);
}

static void test_outliers(void **state)
{
	assert_int_equal(outliers_among((const double[]){ 10, 11, 9, 10, 12, 40 }, 6), 1);
	assert_int_equal(outliers_among((const double[]){ 10, 11, 9, 10, 12 }, 5), 0);
	assert_int_equal(outliers_among((const double[]){ 5, 5, 5, 5, 5 }, 5), 0);
	assert_int_equal(outliers_among((const double[]){ 5, 5, 5, 6, 6 }, 5), 0);
	assert_int_equal(outliers_among((const double[]){ 5, 5, 5, 5, 5, 90 }, 6), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_critical_values_are_scipys),
		cmocka_unit_test(test_intervals_are_scipys),
		cmocka_unit_test(test_exact_counts_have_a_point_for_an_interval),
		cmocka_unit_test(test_identical_variants_are_seldom_called_different),
		cmocka_unit_test(test_the_runs_needed_find_the_difference_four_times_in_five),
		cmocka_unit_test(test_outliers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
