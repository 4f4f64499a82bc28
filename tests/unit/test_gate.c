/* Gates, windows and steps, on seeded results. */
#include "client/analysis/comparison.h"
#include "client/analysis/steps.h"
#include "common/base/alloc.h"
#include "common/base/text.h"
#include "tests/unit/test.h"

#define METRIC "maxrss"
#define LEVEL 1e8

static double uniform(uint64_t *seed)
{
	return ((double)(random_next(seed) >> 11) + 0.5) * 0x1p-53;
}

static double normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(uniform(seed)));

	return radius * cos(2 * M_PI * uniform(seed));
}

static struct result *empty_result(void)
{
	struct result *result = result_new(ORIGIN_CLIENT);

	result->host = NEW(struct host);
	result->host->cpu_model = xstrdup("Test CPU");
	return result;
}

/* `level` and `noise` are shares of LEVEL. */
static void add_benchmark(struct result *result, size_t index, size_t runs, double level,
			  double noise, uint64_t *seed)
{
	AUTO_FREE char *name = xasprintf("case %zu", index);
	struct variant *variant = result_add_variant(result, name);

	while (runs-- > 0) {
		struct run *run = variant_add_run(variant, END_EXITED);

		run->exit_code = 0;
		metrics_add(&run->metrics, METRIC, "B", LEVEL * (level + noise * normal(seed)));
	}
}

static enum outcome judge(struct result *const *earlier, size_t n, const struct result *new,
			  const char *limit)
{
	SCOPED(gates) struct gates gates = { 0 };
	SCOPED(comparison) struct comparison comparison = { 0 };
	struct error err;

	assert_int_equal(gates_parse(&gates, limit, &err), 0);
	if (comparison_between((const struct result *const *)earlier, n, new,
			       &(struct comparison_rules){ .gates = gates, .window = n },
			       &comparison, &err) < 0)
		return OUTCOME_UNJUDGED;
	return comparison.outcome;
}

enum spoilage {
	CRASHED,
	KILLED,
	TIMED_OUT,
	INTERRUPTED,
	STILL_RUNNING,
	EXPIRED,
	CRASH_KEPT_BY_ANOTHER_TOOL,
	NEVER_RESUMED,
	NO_RUNS,
	METRIC_MISSING,
	PARTIAL,
	NOT_COUNTED,
	UNSUPPORTED,
	IMPLAUSIBLE,
	ONLY_A_BOUND,
	OTHER_UNIT,
	OTHER_CPU,
	OTHER_TARGET,
	SPOILAGES
};

static void spoil(struct result *result, enum spoilage how, uint64_t *seed)
{
	struct variant *variant = &result->variants[random_below(seed, result->n_variants)];
	struct run *run = &variant->runs[random_below(seed, variant->n_runs)];
	struct value *value = run->metrics.values;

	switch (how) {
	case CRASH_KEPT_BY_ANOTHER_TOOL:
		result->origin = ORIGIN_IMPORTED;
		variant->ignore_failure = true;
		/* fall through */
	case CRASHED:
		run->exit_code = 1 + (int)random_below(seed, 255);
		break;
	case KILLED:
	case TIMED_OUT:
	case INTERRUPTED:
	case STILL_RUNNING:
	case EXPIRED:
		run->end = (const enum run_end[]){ END_SIGNALED, END_TIMED_OUT, END_INTERRUPTED,
						   END_RUNNING, END_EXPIRED }[how - KILLED];
		break;
	case NEVER_RESUMED:
		metrics_add(&run->metrics, "task-clock", "s", 0);
		break;
	case NO_RUNS:
		while (variant->n_runs > 0)
			run_clear(&variant->runs[--variant->n_runs]);
		break;
	case METRIC_MISSING:
		metrics_remove(&run->metrics, METRIC);
		break;
	case PARTIAL:
	case NOT_COUNTED:
	case UNSUPPORTED:
		value_degrade(value, STATUS_PARTIAL + (how - PARTIAL), "spoiled");
		break;
	case IMPLAUSIBLE:
		value->is_implausible = true;
		break;
	case ONLY_A_BOUND:
		FOREACH(each, variant->runs, variant->n_runs)
			value_set_upper_bound(each->metrics.values, "spoiled");
		break;
	case OTHER_UNIT:
		TEXT_COPY(value->unit, "KiB");
		break;
	case OTHER_CPU:
		string_set(&result->host->cpu_model, "Another CPU");
		break;
	default:
		variant->counted = xstrdup("a server");
	}
}

static void test_no_gate_passes_on_a_spoiled_result(void **state)
{
	uint64_t seed = 1;

	for (int trial = 0; trial < 40 * SPOILAGES; trial++) {
		enum spoilage how = trial % SPOILAGES;
		AUTO(result) struct result *base = empty_result();
		AUTO(result) struct result *new = empty_result();
		const char *limit = random_below(&seed, 2) ? METRIC "=10%" : METRIC "=10MiB";

		for (size_t i = 0, n = 1 + random_below(&seed, 4); i < n; i++) {
			add_benchmark(base, i, 1 + random_below(&seed, 5), 1, 0.005, &seed);
			add_benchmark(new, i, 1 + random_below(&seed, 5), 1, 0.005, &seed);
		}
		assert_int_equal(judge(&base, 1, new, limit), OUTCOME_PASSED);

		/* A bound on the new side alone, and within the limit, is good evidence. */
		spoil(how == ONLY_A_BOUND || random_below(&seed, 2) ? base : new, how, &seed);
		if (judge(&base, 1, new, limit) < OUTCOME_FAILED)
			fail_msg("spoilage %d passes in trial %d", how, trial);
	}
}

static int count_failed_suites(int suites, size_t runs, double last_level)
{
	uint64_t seed = runs;
	int failed = 0;

	for (int i = 0; i < suites; i++) {
		AUTO(result) struct result *base = empty_result();
		AUTO(result) struct result *new = empty_result();

		for (size_t j = 0; j < 200; j++) {
			add_benchmark(base, j, runs, 1, 0.05, &seed);
			add_benchmark(new, j, runs, j == 199 ? last_level : 1, 0.05, &seed);
		}
		failed += judge(&base, 1, new, METRIC "=1%") == OUTCOME_FAILED;
	}
	print_message("%zu runs, one benchmark at %g: %d of %d suites fail\n", runs, last_level,
		      failed, suites);
	return failed;
}

static void test_suites_of_200_unchanged_benchmarks_seldom_fail(void **state)
{
	assert_in_range(count_failed_suites(100, 3, 1), 0, 5);
	assert_in_range(count_failed_suites(400, 10, 1), 0, 20);
	assert_in_range(count_failed_suites(10, 10, 1.2), 9, 10);
}

#define SERIES 50
#define TRIALS 1000

static void test_steps_are_found_and_not_invented(void **state)
{
	int found = 0, alone = 0, invented = 0;
	uint64_t seed = 1;

	for (int trial = 0; trial < TRIALS; trial++) {
		size_t place = 3 + random_below(&seed, SERIES - 5);
		double flat[SERIES], stepped[SERIES];
		bool is_near = false;

		for (size_t i = 0; i < SERIES; i++) {
			flat[i] = 100 + normal(&seed);
			stepped[i] = 100 + normal(&seed) + (i < place ? 0 : trial % 2 ? 4 : -4);
		}

		SCOPED(levels) struct levels none = levels_find(flat, SERIES, 0);
		SCOPED(levels) struct levels two = levels_find(stepped, SERIES, 0);
		FOREACH(level, two.items + 1, two.n - 1)
			is_near |= level->start + 1 >= place && level->start <= place + 1;
		invented += none.n > 1;
		found += is_near;
		alone += is_near && two.n == 2;
	}
	print_message("of %d: %d found, %d with no other, %d invented\n", TRIALS, found, alone,
		      invented);
	assert_in_range(alone, TRIALS * 95 / 100, TRIALS);
	assert_in_range(invented, 0, TRIALS * 5 / 100);
}

#define ASSERT_STEPS(expected, ...)                                                                \
	assert_steps((expected), (const double[]){ __VA_ARGS__ },                                  \
		     ARRAY_SIZE(((const double[]){ __VA_ARGS__ })))

static void assert_steps(const char *expected, const double *numbers, size_t n)
{
	SCOPED(levels) struct levels levels = levels_find(numbers, n, 0);
	SCOPED(strv) struct strv starts = { 0 };

	FOREACH(level, levels.items + 1, levels.n - 1)
		strv_add_once(&starts, "%zu", level->start);

	AUTO_FREE char *text = strv_join(&starts, " ");
	assert_string_equal(text, expected);
}

static void test_steps_of_exact_counts(void **state)
{
	ASSERT_STEPS("", 7);
	ASSERT_STEPS("", 7, 7, 7, 7, 7, 7);
	ASSERT_STEPS("", 100, 100, 101, 100, 100, 101, 101, 100, 100);
	ASSERT_STEPS("", 100, 100, 100, 900, 100, 100, 100);
	ASSERT_STEPS("2", 1000, 1000, 1330);
	ASSERT_STEPS("3 6", 100, 100, 100, 150, 150, 150, 100, 100, 100);
	ASSERT_STEPS("2 4", 100, 100, 130, 130, 90, 90);
	ASSERT_STEPS("5", 100, 900, 100, 100, 100, 120, 120, 120);
	ASSERT_STEPS("3 6 9 12", 100, 100, 100, 150, 150, 150, 100, 100, 100, 150, 150, 150, 100,
		     100, 100);
	ASSERT_STEPS("3 6", 100.1, 99.8, 100.3, 60.2, 59.9, 60.1, 140.4, 139.7, 140.2);
}

#define WINDOW 20

/* Each result has a level of its own, as on another day, and runs that agree far better. */
static int count_failed_windows(size_t runs, size_t since_shift, double shift, double rise)
{
	uint64_t seed = 1;
	int failed = 0;

	for (int trial = 0; trial < 200; trial++) {
		struct result *results[WINDOW + 1];

		for (size_t age = 0; age <= WINDOW; age++) {
			double level = (age <= since_shift ? 1 : shift) + (age == 0 ? rise : 0);

			results[age] = empty_result();
			add_benchmark(results[age], 0, runs, level + 0.02 * normal(&seed), 0.001,
				      &seed);
		}
		failed += judge(results + 1, WINDOW, results[0], METRIC "=1%") == OUTCOME_FAILED;
		FOREACH(result, &results[0], WINDOW + 1)
			result_free(*result);
	}
	print_message("%zu runs, %g until %zu ago, a rise of %g: %d of 200 fail\n", runs, shift,
		      since_shift, rise, failed);
	return failed;
}

static void test_a_window_counts_the_noise_between_results(void **state)
{
	assert_in_range(count_failed_windows(1, 0, 1, 0), 0, 10);
	assert_in_range(count_failed_windows(5, 0, 1, 0), 0, 10);
	assert_in_range(count_failed_windows(1, 0, 1, 0.12), 190, 200);
}

static void test_a_shift_in_the_window_hides_no_regression(void **state)
{
	assert_in_range(count_failed_windows(1, 1, 1.4, 0.15), 190, 200);
	assert_in_range(count_failed_windows(1, 8, 1.4, 0.15), 190, 200);
	assert_in_range(count_failed_windows(1, 8, 0.6, 0.15), 190, 200);
	assert_in_range(count_failed_windows(1, 3, 0.6, 0), 0, 10);
}

static void test_the_interval_of_a_ratio_holds_the_truth(void **state)
{
	uint64_t seed = 1;
	int missed = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		AUTO(result) struct result *result = empty_result();

		add_benchmark(result, 0, 5, 1, 0.25, &seed);
		add_benchmark(result, 1, 5, trial % 2 ? 3 : 1.2, 0.25, &seed);

		SCOPED(change)
		struct change change = change_of(METRIC, observations_of(result->variants, METRIC),
						 observations_of(result->variants + 1, METRIC));
		double truth = trial % 2 ? 2 : 0.2;
		missed += truth < change.relative.low || truth > change.relative.high;
		assert_true(change.relative.low >= -1);
		assert_int_equal(change.relative.low > 0, change.verdict == VERDICT_HIGHER);
	}
	assert_in_range(missed, TRIALS * 2 / 100, TRIALS * 7 / 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_no_gate_passes_on_a_spoiled_result),
		cmocka_unit_test(test_suites_of_200_unchanged_benchmarks_seldom_fail),
		cmocka_unit_test(test_steps_are_found_and_not_invented),
		cmocka_unit_test(test_steps_of_exact_counts),
		cmocka_unit_test(test_a_window_counts_the_noise_between_results),
		cmocka_unit_test(test_a_shift_in_the_window_hides_no_regression),
		cmocka_unit_test(test_the_interval_of_a_ratio_holds_the_truth),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
