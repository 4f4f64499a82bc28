/* Ticks, ends, history and sampling, on the scripted clock. */
#include "tests/sim/script.h"

static void test_late_ticks_do_not_drift(void **state)
{
	assert_int_equal(script_start("faults", SPEC(.interval_ns = 10 * MS), &script.user), 0);
	script_advance(5000 * MS, 3 * MS);
	assert_int_equal(script.watched.n_intervals, 500);
	assert_int_equal(script.watched.intervals[499].end_ns, 5003 * MS);
}

static void test_ticks_in_a_crowd_wait_for_the_grid_without_drifting(void **state)
{
	struct account *others = account_of(0);

	script.now_ns += 100 * NS_PER_US;
	assert_int_equal(
		script_start("faults", SPEC(ALL_CPUS, .interval_ns = 100 * MS), &script.root), 0);
	assert_int_equal(quota_take(others, MAX_SESSIONS_PER_USER, 100, &script.err), 0);
	script_advance(950 * MS, 0);
	quota_release(others, MAX_SESSIONS_PER_USER, 100);
	assert_int_equal(script.watched.intervals[0].end_ns, 101900 * NS_PER_US);
	assert_int_equal(script.watched.intervals[8].end_ns, 901900 * NS_PER_US);
}

static void test_missed_ticks_merge(void **state)
{
	assert_int_equal(script_start("faults", SPEC(.interval_ns = 10 * MS), &script.user), 0);
	script_advance(10 * MS, 35 * MS);
	script_advance(5 * MS, 0);
	assert_int_equal(script.watched.intervals[0].ticks, 4);
	assert_int_equal(script.watched.intervals[1].end_ns, 50 * MS);
}

static void test_a_user_whose_ticks_are_too_dear_gets_half_of_the_time(void **state)
{
	assert_int_equal(script_start("faults", SPEC(.interval_ns = 10 * MS), &script.user), 0);
	script.read_takes_ns = 9 * MS;
	script_advance(9000 * MS, 0);
	assert_in_range(script.watched.n_intervals, 490, 510);
}

static void test_the_ticks_of_three_users_still_leave_a_share_for_calls(void **state)
{
	uint64_t ticking_ms = 0;

	for (unsigned ms = 0; ms < 20000; ms++, script.now_ns += MS) {
		for (uid_t i = 0; i < 3; i++) {
			struct account *account = account_of(1 + (ms + i) % 3);

			if (quota_may_tick(account, script.now_ns)) {
				quota_count_tick(account, script.now_ns, script.now_ns + MS);
				ticking_ms++;
				break;
			}
		}
	}
	assert_in_range(ticking_ms, 14900, 15300);
}

static void test_an_exit_ends_with_a_short_interval_of_its_true_length(void **state)
{
	assert_int_equal(
		script_start("cpus-utilized", SPEC(.interval_ns = 1000 * MS), &script.user), 0);
	script_count(script_event(PID, ANY, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK), 150 * MS,
		     150 * MS, 150 * MS);
	script_advance(300 * MS, 0);
	script.has_exited = true;
	session_notice(script.session);

	assert_int_equal(script_open_events(), 0);
	assert_int_equal(script_stop()->end, END_EXITED);
	assert_int_equal(script.watched.n_intervals, 1);
	assert_value(&script.watched.intervals[0].metrics, "cpus-utilized", STATUS_COUNTED, 0.5);
}

static void test_a_duration_leaves_no_empty_interval_at_its_end(void **state)
{
	assert_int_equal(script_start("faults",
				      SPEC(.interval_ns = 100 * MS, .duration_ns = 500 * MS),
				      &script.user),
			 0);
	script_advance(1000 * MS, MS);
	assert_int_equal(session_state(script.session), SESSION_ENDED);
	assert_int_equal(script.watched.n_intervals, 5);
	assert_int_equal(script.watched.intervals[4].ticks, 1);
}

static void test_a_lease_expires(void **state)
{
	assert_int_equal(script_start("wall-clock", SPEC(), &script.user), 0);
	session_expire_at(script.session, script.now_ns + 60 * NS_PER_S);
	script_advance(3600 * NS_PER_S, 0);
	assert_int_equal(script_stop()->end, END_EXPIRED);
	assert_value(&script_stop()->metrics, "wall-clock", STATUS_COUNTED, 60);
}

static void test_a_day_stays_in_bounded_memory_and_still_adds_up(void **state)
{
	uint64_t seed = 1, counted = 0, kept = 0, ticks = 0, end_ns = 0;

	settings.numbers[MAX_HISTORY_SIZE] = 16384;
	assert_int_equal(script_start("faults", SPEC(.interval_ns = NS_PER_S), &script.user), 0);
	struct scripted_event *faults = script_event(PID, ANY, FAULTS);
	struct interval_log *log = session_interval_log(script.session);
	for (unsigned second = 0; second < 86400; second++) {
		uint64_t count = random_below(&seed, 1000);

		counted += count;
		script_count(faults, count, MS, MS);
		script_advance(NS_PER_S, 0);
		assert_true(log->n * slice_bytes(log->slices[0]) <= 16384);
	}

	assert_true(log->n > 50);
	FOREACH(slice, log->slices, log->n) {
		assert_int_equal((*slice)->start_ns, end_ns);
		assert_true((*slice)->ticks <= 2048);
		end_ns = (*slice)->end_ns;
		kept += (*slice)->cells[0].raw.count;
		ticks += (*slice)->ticks;
	}
	assert_int_equal(kept, counted);
	assert_int_equal(ticks, 86400);
}

static bool sample(struct scripted_event *event, uint64_t latency)
{
	/* The other fields of the weight are not the latency. */
	const uint64_t words[] = { script_id(event), script.now_ns,
				   latency << 48 | 0xffffffffffff };

	return script_record(event, PERF_RECORD_SAMPLE, words, ARRAY_SIZE(words));
}

static void test_weights_survive_the_ring_wrapping_round(void **state)
{
	uint64_t seed = 2, expected[2][8] = { 0 };

	settings.numbers[MAX_SAMPLE_RATE_PER_USER] = UINT32_MAX;
	assert_int_equal(script_start("r1:pp,r2:pp", SPEC(.sample_period = 1003), &script.user), 0);
	struct scripted_event *events[] = { script_event(PID, 1, PERF_TYPE_RAW, 1),
					    script_event(PID, 1, PERF_TYPE_RAW, 2) };
	assert_int_equal(events[1]->request.code.precise, 2);
	assert_int_not_equal(events[0]->leader, events[1]->leader);
	/* A record of another length, so that later ones straddle the ring's end. */
	assert_true(script_record(events[0], PERF_RECORD_COMM, (const uint64_t[]){ 0, 0 }, 2));
	for (unsigned i = 0; i < 60000; i++) {
		uint64_t which = random_below(&seed, 2), step = random_below(&seed, 8);

		assert_true(sample(events[which], step * 9362));
		expected[which][step]++;
		if (i % 5000 == 0)
			script_advance(10 * MS, 0);
	}

	const struct run *run = script_stop();
	for (size_t which = 0; which < 2; which++) {
		const struct sampling *sampling = run->metrics.values[which].sampling;

		assert_int_equal(sampling->histogram.n, 8);
		assert_int_equal(sampling->lost, 0);
		for (size_t step = 0; step < 8; step++) {
			assert_int_equal(sampling->histogram.bins[step].value, step * 9362);
			assert_int_equal(sampling->histogram.bins[step].count,
					 expected[which][step]);
		}
	}
}

static void test_loss_and_throttling_are_reported(void **state)
{
	assert_int_equal(script_start("r1", SPEC(.sample_period = 1003), &script.user), 0);
	struct scripted_event *event = script_event(PID, 0, PERF_TYPE_RAW, 1);
	assert_true(script_record(event, PERF_RECORD_LOST,
				  (const uint64_t[]){ script_id(event), 42 }, 2));
	assert_true(script_record(event, PERF_RECORD_THROTTLE,
				  (const uint64_t[]){ 1, script_id(event), 0 }, 3));
	/* The kernel has had no chance to say how many more are lost. */
	while (sample(event, 1))
		continue;

	const struct value *value = script_value(&script_stop()->metrics, "r1", STATUS_PARTIAL);
	assert_int_equal(value->sampling->lost, 42);
	assert_true(value->sampling->throttled);
	assert_int_equal(script.result->warnings.n, 3);
}

static void test_too_many_samples_suspend_the_event_for_the_second(void **state)
{
	settings.numbers[MAX_SAMPLE_RATE_PER_USER] = 10;
	assert_int_equal(script_start("r1", SPEC(.sample_period = 1), &script.user), 0);
	struct scripted_event *event = script_event(PID, 0, PERF_TYPE_RAW, 1);
	for (unsigned i = 0; i < 11; i++)
		assert_true(sample(event, 1));

	script_advance(500 * MS, 0);
	assert_false(event->is_enabled);
	script_advance(600 * MS, 0);
	assert_true(event->is_enabled);
	assert_true(
		script_value(&script_stop()->metrics, "r1", STATUS_PARTIAL)->sampling->throttled);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAIN(test_late_ticks_do_not_drift),
		PLAIN(test_ticks_in_a_crowd_wait_for_the_grid_without_drifting),
		PLAIN(test_missed_ticks_merge),
		PLAIN(test_a_user_whose_ticks_are_too_dear_gets_half_of_the_time),
		PLAIN(test_the_ticks_of_three_users_still_leave_a_share_for_calls),
		PLAIN(test_an_exit_ends_with_a_short_interval_of_its_true_length),
		PLAIN(test_a_duration_leaves_no_empty_interval_at_its_end),
		PLAIN(test_a_lease_expires),
		PLAIN(test_a_day_stays_in_bounded_memory_and_still_adds_up),
		PLAIN(test_weights_survive_the_ring_wrapping_round),
		PLAIN(test_loss_and_throttling_are_reported),
		PLAIN(test_too_many_samples_suspend_the_event_for_the_second),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
