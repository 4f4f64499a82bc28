/* Metrics that a request defines. */
#include "common/base/alloc.h"
#include "tests/sim/script.h"

#define RAW(config) script_event(PID, ANY, P_CORE, config)

/* `definitions` has a name and a formula for each, and then NULL. */
static int start(const char *metrics, const char *const *definitions)
{
	AUTO_FREE struct formula_spec *formulas = NULL;
	size_t n = 0;

	for (; *definitions; definitions += 2)
		*PUSH(formulas, n) = (struct formula_spec){ .name = (char *)definitions[0],
							    .formula = (char *)definitions[1] };
	return script_start(metrics, SPEC(.formulas = formulas, .n_formulas = n), &script.user);
}
#define START(metrics, ...) start((metrics), (const char *const[]){ __VA_ARGS__, NULL })

static void test_each_event_is_counted_once_and_kept_under_its_label(void **state)
{
	assert_int_equal(START("ratio,r2,ipc,twice", "ratio",
			       "cpu@event=1,name=ONE@ / cpu@event=2,name=TWO@", "ipc",
			       "(r1 + r2) / duration_time", "twice", "2 * ratio", "unused", "r9"),
			 0);
	assert_int_equal(session_plan(script.session)->n_cells, 2);
	assert_int_equal(RAW(1)->leader, RAW(2)->leader);
	script_count(RAW(1), 30, MS, MS);
	script_count(RAW(2), 10, 0, 0);
	script_advance(2 * NS_PER_S, 0);

	const struct metrics *metrics = &script_stop()->metrics;
	assert_int_equal(metrics->n, 4);
	assert_value(metrics, "ratio", STATUS_COUNTED, 3);
	assert_value(metrics, "ipc", STATUS_COUNTED, 20);
	assert_value(metrics, "twice", STATUS_COUNTED, 6);
	assert_string_equal(metrics->values[0].formula, "ONE / TWO");
	assert_value(&metrics->values[0].inputs, "ONE", STATUS_COUNTED, 30);

	/* A client gets the same from what the values carry. */
	SCOPED(metrics) struct metrics copy = { 0 };
	metrics_accumulate(&copy, metrics);
	metrics_accumulate(&copy, metrics);
	metrics_derive(&copy);
	assert_value(&copy, "ipc", STATUS_COUNTED, 20);
	assert_value(&copy, "twice", STATUS_COUNTED, 6);
}

static void test_two_events_with_one_label_stay_apart(void **state)
{
	assert_int_equal(START("X,f", "f", "cpu@event=1,name=X@u - cpu@event=1,name=X@k", "X", "5"),
			 0);
	FOREACH(event, script.events, script.n_events)
		if (event->is_open && event->request.code.type == P_CORE)
			event->reading.count =
				event->request.code.flags & EVENT_EXCLUDE_USER ? 2 : 9;
	assert_value(&script_stop()->metrics, "f", STATUS_COUNTED, 7);
}

static void test_a_missing_event_loses_only_the_metrics_that_need_it(void **state)
{
	assert_int_equal(START("a,b,c,d,e,f", "a", "r1 + bus\\-cycles", "b", "r1 + nonsense", "c",
			       "cpu@event=0x3c,any@", "d", "r1 * #no_such_constant", "e", "r1 + 1",
			       "f", "f + 1"),
			 0);

	const struct metrics *metrics = &script_stop()->metrics;
	assert_contains(script_value(metrics, "a", STATUS_UNSUPPORTED)->reason,
			"it needs bus-cycles");
	assert_contains(script_value(metrics, "b", STATUS_UNSUPPORTED)->reason, "nonsense");
	assert_contains(script_value(metrics, "c", STATUS_UNSUPPORTED)->reason, "needs root");
	assert_contains(script_value(metrics, "d", STATUS_UNSUPPORTED)->reason,
			"#no_such_constant");
	assert_value(metrics, "e", STATUS_COUNTED, 1);
	script_value(metrics, "f", STATUS_UNSUPPORTED);
}

static void test_a_branch_that_a_constant_rules_out_opens_nothing(void **state)
{
	script_write("devices/system/cpu/smt/active", "1\n");
	assert_int_equal(
		START("f", "f",
		      "(r1 if #SMT_on else r2) + #num_cpus + (r3 if has_event(nonsense) else #core_wide)"),
		0);
	assert_int_equal(session_plan(script.session)->n_cells, 1);
	script_count(RAW(1), 40, MS, MS);
	assert_value(&script_stop()->metrics, "f", STATUS_COUNTED, 42);
}

static void test_a_malformed_formula_is_named(void **state)
{
	assert_int_equal(START("broken", "broken", "r1 +"), -EINVAL);
	assert_int_equal(script.err.kind, ERROR_INVALID_PARAMETER);
	assert_contains(script.err.message, "broken: expected");
}

static void test_hundreds_of_events_are_packed_and_get_a_warning(void **state)
{
	SCOPED(buffer) struct buffer list = { 0 };

	for (unsigned i = 1; i <= 600; i++)
		buffer_printf(&list, "%sr%x", i > 1 ? "," : "", i);
	assert_int_equal(script_start(list.data, SPEC(), &script.user), 0);
	assert_int_equal(session_plan(script.session)->n_groups, 600 / script.counters);
	script_count(RAW(600), 10, 150 * MS, MS);
	assert_value(&script_stop()->metrics, "r258", STATUS_SCALED, 1500);
	assert_contains(script.result->warnings.items[0], "heavily multiplexed");

	for (unsigned i = 600; i <= PLAN_MAX_METRICS; i++)
		buffer_puts(&list, ",cs");
	assert_int_equal(script_start(list.data, SPEC(), &script.user), -E2BIG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAIN(test_each_event_is_counted_once_and_kept_under_its_label),
		PLAIN(test_two_events_with_one_label_stay_apart),
		PLAIN(test_a_missing_event_loses_only_the_metrics_that_need_it),
		PLAIN(test_a_branch_that_a_constant_rules_out_opens_nothing),
		PLAIN(test_a_malformed_formula_is_named),
		PLAIN(test_hundreds_of_events_are_packed_and_get_a_warning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
