#include "tests/unit/test.h"

#include "client/exporter/exposition.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "tests/unit/counts.h"

static const struct counter *feed(struct odometer *odometer, struct reading reading)
{
	SCOPED(run) struct run run = { 0 };

	add_count(&parts_add(&run.parts, 0, NONE, NULL)->metrics, "cycles", reading);
	odometer_update(odometer, &run);
	return &odometer->cpus[0].counters[0];
}

static void test_each_stretch_is_scaled_by_itself(void **state)
{
	SCOPED(odometer) struct odometer odometer = { 0 };

	assert_near(feed(&odometer, (struct reading){ 100, 1000, 100 })->total, 1000, 0);
	/* The session's own estimate falls here, from 1000 to 200. */
	const struct counter *counter = feed(&odometer, (struct reading){ 110, 2000, 1100 });
	assert_near(counter->total, 1010, 0);
	assert_int_equal(counter->status, STATUS_COUNTED);
	assert_near(counter->enabled_seconds, 2000e-9, 1e-15);
	assert_near(counter->running_seconds, 1100e-9, 1e-15);
}

static void test_time_off_the_counter_is_unknown_until_it_runs(void **state)
{
	SCOPED(odometer) struct odometer odometer = { 0 };

	feed(&odometer, (struct reading){ 100, 100, 100 });
	assert_int_equal(feed(&odometer, (struct reading){ 100, 200, 100 })->status,
			 STATUS_NOT_COUNTED);
	assert_near(feed(&odometer, (struct reading){ 200, 300, 200 })->total, 300, 0);
}

static void test_totals_never_fall(void **state)
{
	SCOPED(odometer) struct odometer odometer = { 0 };
	struct reading reading = { 0 };
	double total = 0, raw = 0;
	uint64_t seed = 8;

	for (int i = 0; i < 5000; i++) {
		uint64_t running_ns = random_below(&seed, 3) * 500;
		uint64_t count = running_ns ? random_below(&seed, 10000) : 0;

		if (random_below(&seed, 50) == 0) {
			odometer_end_session(&odometer);
			reading = (struct reading){ 0 };
		}
		reading_add(&reading, &(struct reading){ count, 1000, running_ns });
		raw += (double)count;

		double next = feed(&odometer, reading)->total;
		assert_true(next >= total && next >= raw);
		total = next;
	}
}

static char *page_of(const struct run *run, enum subject_kind kind, const char *name)
{
	SCOPED(collector) struct collector collector = { 0 };
	struct buffer page = { 0 };

	collector_add(&collector, kind, name);
	collector.subjects[0].meter.latest = result_new(ORIGIN_DAEMON);
	odometer_update(&collector.subjects[0].odometer, run);
	exposition_write(&page, &collector);
	return buffer_steal(&page);
}

static void test_a_cgroup_is_the_sum_of_its_cpus(void **state)
{
	SCOPED(run) struct run run = { 0 };

	add_count(&parts_add(&run.parts, 0, NONE, NULL)->metrics, "cycles",
		  (struct reading){ 900, 900, 900 });
	add_count(&parts_add(&run.parts, 1, NONE, NULL)->metrics, "cycles",
		  (struct reading){ 10, 100, 50 });
	AUTO_FREE char *page = page_of(&run, SUBJECT_CGROUP, "/a");
	assert_contains(page,
			"\nperfmon_cgroup_events_total{cgroup=\"/a\",event=\"cycles\"} 920\n");
	assert_contains(page, "event=\"cycles\",status=\"scaled\"} 1\n");
}

static void test_made_up_instructions_are_withheld(void **state)
{
	SCOPED(run) struct run run = { 0 };
	struct metrics *part = &parts_add(&run.parts, 0, NONE, NULL)->metrics;
	const struct reading few = { 395, 1000, 1000 };

	add_count(part, "cycles", (struct reading){ 2500, 1000, 1000 });
	add_count(part, "instructions", few)->status = STATUS_PARTIAL;
	add_count(&run.metrics, "instructions", few)->is_implausible = true;
	AUTO_FREE char *page = page_of(&run, SUBJECT_CPUS, "all");
	assert_contains(page, "perfmon_cpu_events_total{cpu=\"0\",event=\"cycles\"} 2500\n");
	assert_null(strstr(page, "events_total{cpu=\"0\",event=\"instructions\"}"));
	assert_contains(page, "event=\"instructions\",status=\"notCounted\"} 1\n");
}

/* One CPU, with a share as the daemon gives it. */
static void read_share(struct subject *subject, double retired, double slots, uint64_t now_s)
{
	SCOPED(run) struct run run = { 0 };
	struct metrics *sets[] = { &run.metrics, &parts_add(&run.parts, 0, NONE, NULL)->metrics };
	uint64_t now_ns = now_s * NS_PER_S;

	FOREACH(set, sets, ARRAY_SIZE(sets)) {
		add_count(&metrics_add(*set, "topdown-slots", NULL, slots)->inputs, "cycles",
			  (struct reading){ (uint64_t)slots / 4, now_ns, now_ns });

		struct value *share = metrics_add(*set, "topdown.retiring", NULL, 0);
		share->kind = VALUE_FORMULA;
		string_set(&share->formula, "slots / topdown\\-slots");
		metrics_add(&share->inputs, "slots", NULL, retired);
		metrics_derive(*set);
	}
	odometer_update(&subject->odometer, &run);
	window_update(&subject->window, &run, now_ns);
}

static void test_a_formula_covers_the_last_window(void **state)
{
	SCOPED(collector) struct collector collector = { 0 };
	SCOPED(buffer) struct buffer page = { 0 };

	collector_add(&collector, SUBJECT_CPUS, "all");
	struct subject *subject = &collector.subjects[0];
	subject->meter.latest = result_new(ORIGIN_DAEMON);
	read_share(subject, 900, 1000, 15);
	read_share(subject, 1000, 1400, 30);
	read_share(subject, 1150, 2000, 35);
	exposition_write(&page, &collector);
	assert_contains(page.data, "perfmon_target_window_seconds{cpus=\"all\"} 20\n");
	assert_contains(page.data,
			"perfmon_target_metric{cpus=\"all\",metric=\"topdown.retiring\"} 0.25\n");
	assert_contains(page.data,
			"perfmon_cpu_metric{cpu=\"0\",metric=\"topdown.retiring\"} 0.25\n");
	assert_contains(page.data, "perfmon_cpu_events_total{cpu=\"0\",event=\"cycles\"} 500\n");
	assert_contains(page.data,
			"events_total{cpu=\"0\",event=\"topdown.retiring.slots\"} 1150\n");
	assert_null(strstr(page.data, "event=\"topdown.retiring\""));

	/* A CPU that was halted throughout has no shares. */
	read_share(subject, 1150, 2000, 50);
	read_share(subject, 1150, 2000, 65);
	buffer_truncate(&page, 0);
	exposition_write(&page, &collector);
	assert_null(strstr(page.data, "perfmon_cpu_metric{"));
	assert_contains(page.data, "metric=\"topdown.retiring\",status=\"notCounted\"} 1\n");
}

static void test_labels(void **state)
{
	SCOPED(buffer) struct buffer labels = { 0 };

	exposition_add_label(&labels, "a", "x\"} 1\n\\é");
	exposition_add_label(&labels, "b", "\xff\033");
	assert_string_equal(labels.data, "a=\"x\\\"} 1\\n\\\\é\",b=\"\\\\xff\\\\x1b\"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_stretch_is_scaled_by_itself),
		cmocka_unit_test(test_time_off_the_counter_is_unknown_until_it_runs),
		cmocka_unit_test(test_totals_never_fall),
		cmocka_unit_test(test_a_cgroup_is_the_sum_of_its_cpus),
		cmocka_unit_test(test_made_up_instructions_are_withheld),
		cmocka_unit_test(test_a_formula_covers_the_last_window),
		cmocka_unit_test(test_labels),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
