/* Scaling and statuses: multiplexing, hybrid CPUs, lying PMUs, and CPUs that go away. */
#include "tests/sim/script.h"

#define M UINT64_C(1000000)

static void run_pair(pid_t tid, int cpu, uint64_t cycles, uint64_t instructions,
		     uint64_t enabled_ns, uint64_t running_ns)
{
	script_count(script_event(tid, cpu, CYCLES), cycles, enabled_ns, running_ns);
	script_count(script_event(tid, cpu, INSTRUCTIONS), instructions, 0, 0);
}

static void test_a_total_cpi_is_a_ratio_of_sums(void **state)
{
	assert_int_equal(
		script_start("cpi,ipc,ghz,cycles", SPEC(.interval_ns = 100 * MS), &script.user), 0);
	assert_int_equal(script_event(PID, ANY, INSTRUCTIONS)->leader,
			 script_event(PID, ANY, CYCLES)->leader);
	run_pair(PID, ANY, 100 * M, 100 * M, 50 * MS, 50 * MS);
	script_advance(100 * MS, 0);
	run_pair(PID, ANY, 50 * M, 10 * M, 25 * MS, 25 * MS);
	script_advance(200 * MS, 0);

	const struct run *run = script_stop();
	assert_value(&script.watched.intervals[0].metrics, "cpi", STATUS_COUNTED, 1);
	assert_value(&script.watched.intervals[1].metrics, "cpi", STATUS_COUNTED, 5);
	/* An idle interval is a true 0, with nothing to divide. */
	assert_value(&script.watched.intervals[2].metrics, "cycles", STATUS_COUNTED, 0);
	assert_value(&script.watched.intervals[2].metrics, "cpi", STATUS_NOT_COUNTED, 0);
	assert_value(&run->metrics, "cpi", STATUS_COUNTED, 150.0 / 110);
	assert_value(&run->metrics, "ipc", STATUS_COUNTED, 110.0 / 150);
	assert_value(&run->metrics, "ghz", STATUS_COUNTED, 2);
}

static void test_a_group_that_never_runs_has_no_value(void **state)
{
	assert_int_equal(script_start("cycles,cpi", SPEC(), &script.user), 0);
	run_pair(PID, ANY, 0, 0, 1000 * MS, 0);

	const struct run *run = script_stop();
	assert_contains(script_value(&run->metrics, "cycles", STATUS_NOT_COUNTED)->reason,
			"never got");
	assert_contains(script_value(&run->metrics, "cpi", STATUS_NOT_COUNTED)->reason,
			"never got");
}

static void test_each_thread_is_scaled_by_itself_and_parts_add_up(void **state)
{
	script_thread(PID + 1, script.user.uid);
	assert_int_equal(script_start("cycles,cpi", SPEC(.by_thread = true), &script.user), 0);
	run_pair(PID, ANY, 100 * M, 50 * M, 1000 * MS, 250 * MS);
	run_pair(PID + 1, ANY, 30 * M, 10 * M, 1000 * MS, 1000 * MS);

	const struct run *run = script_stop();
	assert_value(&run->parts.items[0].metrics, "cycles", STATUS_SCALED, 400 * M);
	assert_value(&run->parts.items[1].metrics, "cycles", STATUS_COUNTED, 30 * M);
	assert_value(&run->metrics, "cycles", STATUS_SCALED, 430 * M);
	assert_value(&run->metrics, "cpi", STATUS_SCALED, 430.0 / 210);
}

static void test_a_hybrid_task_is_added_up_and_not_scaled_twice(void **state)
{
	assert_int_equal(script_start("branches", SPEC(), &script.user), 0);
	script_count(script_event(PID, ANY, ON(P_CORE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS)), 900,
		     1000 * MS, 900 * MS);
	script_count(script_event(PID, ANY, ON(E_CORE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS)), 50,
		     1000 * MS, 100 * MS);

	const struct run *run = script_stop();
	assert_int_equal(run->metrics.n, 1);
	assert_value(&run->metrics, "branches", STATUS_COUNTED, 950);
	assert_int_equal(run->metrics.values[0].n_readings, 2);
	assert_string_equal(run->metrics.values[0].readings[0].pmu, "cpu_atom");
	assert_int_equal(run->metrics.values[0].readings[0].reading.count, 50);
}

static void test_one_kind_of_core_is_not_scaled_up_to_the_other(void **state)
{
	assert_int_equal(script_start("cpu_atom/branches/", SPEC(), &script.user), 0);
	script_count(script_event(PID, ANY, ON(E_CORE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS)), 50,
		     1000 * MS, 100 * MS);
	assert_value(&script_stop()->metrics, "cpu_atom/branches/", STATUS_PARTIAL, 50);
}

static void test_hybrid_cpus_each_use_their_own_pmu_and_scale_alone(void **state)
{
	assert_int_equal(script_start("cycles", SPEC(ALL_CPUS, .by_cpu = true), &script.root), 0);
	assert_null(script_event(ANY, 0, ON(E_CORE, 0)));
	script_count(script_event(ANY, 0, ON(P_CORE, 0)), 900, 1000 * MS, 1000 * MS);
	script_count(script_event(ANY, 1, ON(E_CORE, 0)), 50, 1000 * MS, 500 * MS);

	const struct run *run = script_stop();
	assert_value(&run->parts.items[0].metrics, "cycles", STATUS_COUNTED, 900);
	assert_value(&run->parts.items[1].metrics, "cycles", STATUS_SCALED, 100);
	assert_value(&run->metrics, "cycles", STATUS_SCALED, 1000);
}

static void test_a_threads_share_of_one_cpu_is_not_multiplexing(void **state)
{
	assert_int_equal(script_start("branches,faults", SPEC(.by_cpu = true), &script.user), 0);
	script_count(script_event(PID, 0, FAULTS), 3, 1000 * MS, 750 * MS);
	script_count(script_event(PID, 1, FAULTS), 1, 1000 * MS, 250 * MS);
	script_count(script_event(PID, 0, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS),
		     75, 1000 * MS, 750 * MS);
	script_count(script_event(PID, 1, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS), 5,
		     1000 * MS, 50 * MS);

	const struct run *run = script_stop();
	assert_value(&run->metrics, "faults", STATUS_COUNTED, 4);
	assert_value(&run->parts.items[0].metrics, "branches", STATUS_COUNTED, 75);
	assert_value(&run->parts.items[1].metrics, "branches", STATUS_SCALED, 25);
}

static void test_a_pmu_that_counts_next_to_nothing_is_flagged(void **state)
{
	assert_int_equal(script_start("instructions,cpi,ipc", SPEC(), &script.user), 0);
	run_pair(PID, ANY, 2000 * M, 395, 1000 * MS, 1000 * MS);

	const struct run *run = script_stop();
	assert_value(&run->metrics, "instructions", STATUS_PARTIAL, 395);
	assert_contains(script_value(&run->metrics, "cpi", STATUS_NOT_COUNTED)->reason, "doctor");
	script_value(&run->metrics, "ipc", STATUS_NOT_COUNTED);
	assert_int_equal(script.result->warnings.n, 1);
}

static void test_a_cpu_is_marked_while_away_and_counted_after(void **state)
{
	assert_int_equal(script_start("faults",
				      SPEC(ALL_CPUS, .by_cpu = true, .interval_ns = 100 * MS),
				      &script.root),
			 0);
	script_count(script_event(ANY, 0, FAULTS), 1, 100 * MS, 100 * MS);
	script_count(script_event(ANY, 1, FAULTS), 10, 100 * MS, 100 * MS);
	script_advance(100 * MS, 0);
	script_set_online(1, false);
	script_count(script_event(ANY, 0, FAULTS), 2, 100 * MS, 100 * MS);
	script_advance(100 * MS, 0);
	script_set_online(1, true);
	script_advance(100 * MS, 0);
	script_count(script_event(ANY, 1, FAULTS), 30, 100 * MS, 100 * MS);
	script_advance(100 * MS, 0);

	const struct run *run = script_stop();
	const struct interval *intervals = script.watched.intervals;
	assert_value(&intervals[1].parts.items[0].metrics, "faults", STATUS_COUNTED, 2);
	assert_value(&intervals[1].parts.items[1].metrics, "faults", STATUS_NOT_COUNTED, 0);
	assert_value(&intervals[1].metrics, "faults", STATUS_PARTIAL, 2);
	assert_value(&intervals[3].metrics, "faults", STATUS_COUNTED, 30);
	assert_value(&run->metrics, "faults", STATUS_PARTIAL, 43);
}

static void test_a_cpu_that_comes_online_joins_all_cpus(void **state)
{
	script_set_online(1, false);
	assert_int_equal(script_start("faults", SPEC(ALL_CPUS, .by_cpu = true), &script.root), 0);
	script_set_online(1, true);
	script_advance(1000 * MS, 0);
	script_count(script_event(ANY, 1, FAULTS), 7, MS, MS);

	const struct run *run = script_stop();
	assert_int_equal(run->parts.n, 2);
	assert_value(&run->parts.items[1].metrics, "faults", STATUS_PARTIAL, 7);
}

static void test_sessions_that_tick_together_share_a_reading_and_lose_nothing(void **state)
{
	assert_int_equal(
		script_start("faults", SPEC(ALL_CPUS, .interval_ns = 100 * MS), &script.root), 0);
	AUTO(session) struct session *other = STEAL(script.session);
	assert_int_equal(
		script_start("faults", SPEC(ALL_CPUS, .interval_ns = 100 * MS), &script.root), 0);
	assert_int_equal(script_open_events(), 4);

	script_count(script_event(ANY, 0, FAULTS), 5, MS, MS);
	script.now_ns += 100 * MS;
	session_refresh(other);
	script_count(script_event(ANY, 0, FAULTS), 2, MS, MS);
	script_advance(100 * MS, 0);
	assert_value(&script.watched.intervals[0].metrics, "faults", STATUS_COUNTED, 5);
	assert_value(&script.watched.intervals[1].metrics, "faults", STATUS_COUNTED, 2);
}

static void test_a_shared_reading_keeps_its_time_and_is_never_early(void **state)
{
	const struct start_spec spec = { ALL_CPUS, .interval_ns = 100 * MS };

	assert_int_equal(script_start("faults", spec, &script.root), 0);
	AUTO(session) struct session *other = STEAL(script.session);
	assert_int_equal(script_start("faults", spec, &script.root), 0);

	script.now_ns += 101 * MS;
	session_refresh(other);
	script.now_ns += 3 * MS;
	assert_int_equal(session_tick(script.session, &script.err), 0);
	assert_int_equal(script.watched.intervals[0].end_ns, 101 * MS);

	script.now_ns += 96 * MS - 1;
	session_refresh(other);
	script_count(script_event(ANY, 0, FAULTS), 7, MS, MS);
	script.now_ns += 1;
	assert_int_equal(session_tick(script.session, &script.err), 0);
	assert_int_equal(script.watched.intervals[1].end_ns, 200 * MS);
	assert_value(&script.watched.intervals[1].metrics, "faults", STATUS_COUNTED, 7);
}

static void test_busy_time_leaves_idle_time_out(void **state)
{
	script_write(
		"stat",
		"cpu  1 1 1 1 1 1 1\ncpu0 100 0 0 500 0 0 0 0\ncpu1 0 0 0 600 0 0 0 0\nintr 0\n");
	assert_int_equal(script_start("cpus-utilized", SPEC(ALL_CPUS), &script.root), 0);
	script_write(
		"stat",
		"cpu  1 1 1 1 1 1 1\ncpu0 150 0 50 500 0 0 0 0\ncpu1 20 0 0 675 0 0 5 0\nintr 0\n");
	script_advance(1000 * MS, 0);
	assert_value(&script_stop()->metrics, "cpus-utilized", STATUS_COUNTED, 1.25);
}

static void test_a_read_that_fails_is_marked_and_made_up_for(void **state)
{
	assert_int_equal(script_start("faults", SPEC(.interval_ns = 100 * MS), &script.user), 0);
	script_count(script_event(PID, ANY, FAULTS), 5, MS, MS);
	script.failing_reads = 3;
	script_advance(200 * MS, 0);

	assert_value(&script_stop()->metrics, "faults", STATUS_COUNTED, 5);
	assert_value(&script.watched.intervals[0].metrics, "faults", STATUS_PARTIAL, 0);
	assert_value(&script.watched.intervals[1].metrics, "faults", STATUS_COUNTED, 5);
}

static void test_user_only_never_passes_off_a_silent_zero(void **state)
{
	assert_int_equal(script_start(NULL, SPEC(.user_only = true), &script.user), 0);
	assert_true(script_event(PID, ANY, CYCLES)->request.code.flags & EVENT_EXCLUDE_KERNEL);
	assert_contains(
		script_value(&script_stop()->metrics, "context-switches", STATUS_NOT_COUNTED)
			->reason,
		"kernel mode");
	assert_true(script.result->user_only);
}

static void test_an_idle_thread_is_read_once_and_loses_nothing(void **state)
{
	for (pid_t tid = PID + 1; tid < PID + 10; tid++)
		script_thread(tid, script.user.uid);
	assert_int_equal(script_start("faults,cycles,cpi",
				      SPEC(.by_thread = true, .interval_ns = 100 * MS),
				      &script.user),
			 0);
	script.reads = 0;
	script_advance(200 * MS, 0);
	assert_int_equal(script.reads, 2 * 10);

	script_count(script_event(PID + 4, ANY, FAULTS), 3, MS, MS);
	run_pair(PID + 4, ANY, 6 * M, 2 * M, MS, MS);
	script_advance(200 * MS, 0);

	const struct interval *intervals = script.watched.intervals;
	for (size_t i = 0; i < 4; i++) {
		assert_value(&intervals[i].metrics, "cycles", STATUS_COUNTED, i == 2 ? 6 * M : 0);
		for (size_t row = 0; row < 10; row++)
			assert_value(&intervals[i].parts.items[row].metrics, "faults",
				     STATUS_COUNTED, i == 2 && row == 4 ? 3 : 0);
	}
	assert_value(&script_stop()->metrics, "cpi", STATUS_COUNTED, 3);
}

static void test_a_resting_thread_is_read_by_one_member_and_a_busy_one_once(void **state)
{
	const unsigned faults[] = { 0, 0, 3, 4, 0, 0, 5 }, reads[] = { 1, 1, 2, 1, 1, 1, 2 };
	const unsigned member_reads[] = { 1, 1, 1, 0, 0, 1, 1 };

	assert_int_equal(
		script_start("task-clock,faults", SPEC(.interval_ns = 100 * MS), &script.user), 0);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		script.reads = script.member_reads = 0;
		script_count(script_event(PID, ANY, FAULTS), faults[i], faults[i] * MS,
			     faults[i] * MS);
		script_advance(100 * MS, 0);
		assert_value(&script.watched.intervals[i].metrics, "faults", STATUS_COUNTED,
			     faults[i]);
		assert_int_equal(script.reads, reads[i]);
		assert_int_equal(script.member_reads, member_reads[i]);
	}
}

static void test_a_tracepoint_counts_while_its_thread_rests(void **state)
{
	script_write("kernel/tracing/events/sched/sched_wakeup/id", "77\n");
	assert_int_equal(script_start("faults,sched:sched_wakeup", SPEC(.interval_ns = 100 * MS),
				      &script.root),
			 0);
	script_advance(200 * MS, 0);
	script_count(script_event(PID, ANY, PERF_TYPE_TRACEPOINT, 77), 1, 0, 0);
	script_advance(100 * MS, 0);
	assert_value(&script.watched.intervals[2].metrics, "sched:sched_wakeup", STATUS_COUNTED, 1);
}

static void test_a_withheld_cpi_stays_withheld_when_it_is_derived_again(void **state)
{
	SCOPED(metrics) struct metrics sum = { 0 };

	assert_int_equal(script_start("cpi", SPEC(.interval_ns = 1000 * MS), &script.user), 0);
	run_pair(PID, ANY, 2000 * M, 395, 1000 * MS, 1000 * MS);
	script_advance(1000 * MS, 0);
	run_pair(PID, ANY, 2000 * M, 1000 * M, 1000 * MS, 1000 * MS);
	script_advance(1000 * MS, 0);
	FOREACH(interval, script.watched.intervals, script.watched.n_intervals)
		metrics_accumulate(&sum, &interval->metrics);
	metrics_derive(&sum);
	assert_value(&script.watched.intervals[1].metrics, "cpi", STATUS_COUNTED, 2);
	assert_true(script_value(&sum, "cpi", STATUS_NOT_COUNTED)->is_implausible);
}

static void test_the_anchors_of_a_spawner_are_not_inherited(void **state)
{
	size_t n_software = 0, n_hardware = 0;

	assert_int_equal(script_start("faults,instructions",
				      SPEC(.target.on_exec = true, .target.each_exec = true),
				      &script.user),
			 0);
	FOREACH(event, script.events, script.n_events) {
		if (!event->is_open || event->request.pid != PID ||
		    (event->request.mode & OPEN_INHERIT))
			continue;
		assert_false(event->is_enabled);
		n_software += event->request.code.type == PERF_TYPE_SOFTWARE;
		n_hardware += event->request.code.type == PERF_TYPE_HARDWARE;
	}
	assert_in_range(n_software, 1, 2); /* the sentinel is one too */
	assert_int_equal(n_hardware, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAIN(test_a_total_cpi_is_a_ratio_of_sums),
		PLAIN(test_a_group_that_never_runs_has_no_value),
		PLAIN(test_each_thread_is_scaled_by_itself_and_parts_add_up),
		HYBRID(test_a_hybrid_task_is_added_up_and_not_scaled_twice),
		HYBRID(test_one_kind_of_core_is_not_scaled_up_to_the_other),
		HYBRID(test_hybrid_cpus_each_use_their_own_pmu_and_scale_alone),
		PLAIN(test_a_threads_share_of_one_cpu_is_not_multiplexing),
		PLAIN(test_a_pmu_that_counts_next_to_nothing_is_flagged),
		PLAIN(test_a_cpu_is_marked_while_away_and_counted_after),
		PLAIN(test_a_cpu_that_comes_online_joins_all_cpus),
		PLAIN(test_sessions_that_tick_together_share_a_reading_and_lose_nothing),
		PLAIN(test_a_shared_reading_keeps_its_time_and_is_never_early),
		PLAIN(test_busy_time_leaves_idle_time_out),
		PLAIN(test_a_read_that_fails_is_marked_and_made_up_for),
		PLAIN(test_user_only_never_passes_off_a_silent_zero),
		PLAIN(test_an_idle_thread_is_read_once_and_loses_nothing),
		PLAIN(test_a_resting_thread_is_read_by_one_member_and_a_busy_one_once),
		PLAIN(test_a_tracepoint_counts_while_its_thread_rests),
		PLAIN(test_a_withheld_cpi_stays_withheld_when_it_is_derived_again),
		PLAIN(test_the_anchors_of_a_spawner_are_not_inherited),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
