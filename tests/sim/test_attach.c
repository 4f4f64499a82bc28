/* The races of attaching: reused ids, and threads that are born meanwhile. */
#include "tests/sim/script.h"

static unsigned openings; /* of PID's counters */

static bool opens_main_thread(const struct open_request *leader)
{
	return leader->pid == PID && (leader->mode & OPEN_INHERIT);
}

static void reuse_tid(const struct open_request *leader)
{
	if (leader->pid == PID + 1)
		script_thread(PID + 1, script.user.uid + 1);
}

static void test_a_tid_that_passes_to_another_user_is_not_counted(void **state)
{
	script_thread(PID + 1, script.user.uid);
	script.on_open = reuse_tid;
	assert_int_equal(script_start("faults", SPEC(), &script.user), 0);
	assert_non_null(script_event(PID, ANY, FAULTS));
	assert_null(script_event(PID + 1, ANY, FAULTS));
}

/* The leader keeps its id, and so its file. */
static void exec_setuid_meanwhile(const struct open_request *leader)
{
	script_write("100/task/100/status",
		     "Name:\tsu\nState:\tR\nTgid:\t%d\nUid:\t%u\t%u\t%u\nGid:\t0\t0\t0\n"
		     "VmSize:\t1 kB\nThreads:\t1\nCapPrm:\t0\n",
		     PID, script.user.uid, script.user.uid + 1, script.user.uid + 1);
}

static void test_a_leader_that_gains_privileges_meanwhile_is_refused(void **state)
{
	script.on_open = exec_setuid_meanwhile;
	assert_int_equal(script_start("faults", SPEC(), &script.user), -EACCES);
	assert_contains(script.err.message, "another user's privileges");
	assert_int_equal(script_open_events(), 0);
}

static void exit_meanwhile(const struct open_request *leader)
{
	script.has_exited |= leader->pid == PID;
}

static void test_a_pid_whose_process_has_exited_is_not_trusted(void **state)
{
	script.on_open = exit_meanwhile;
	assert_int_equal(script_start("faults", SPEC(), &script.user), -ESRCH);
	assert_int_equal(script.err.kind, ERROR_NO_SUCH_TARGET);
}

static void test_one_thread_of_another_user_refuses_the_process(void **state)
{
	script_thread(PID + 1, script.user.uid + 1);
	assert_int_equal(script_start("faults", SPEC(), &script.user), -EACCES);
	assert_int_equal(script_start("faults", SPEC(), &script.root), 0);
}

/* A thread is born during each opening of the main thread. */
static void birth_meanwhile(const struct open_request *leader)
{
	if (opens_main_thread(leader))
		script_birth(PID + 10 + (pid_t)++openings, PID);
}

static void births_around(const struct open_request *leader)
{
	if (opens_main_thread(leader) && ++openings == 1)
		script_birth(PID + 1, PID);
	/* The second attempt: PID is open by now, and PID + 2 is not. */
	if (leader->pid == PID + 1) {
		script.now_ns += 10 * MS;
		script_birth(PID + 3, PID);
		script_birth(PID + 4, PID + 2);
		script.now_ns += 10 * MS;
		script_birth(PID + 5, PID + 3);
		script_birth(PID + 6, PID + 4);
		script_remove_thread(PID + 3);
		script.now_ns += 10 * MS;
	}
}

static void test_only_threads_that_inherited_nothing_are_opened(void **state)
{
	openings = 0;
	script_thread(PID + 2, script.user.uid);
	script.on_open = births_around;
	assert_int_equal(script_start("faults", SPEC(), &script.user), 0);

	assert_non_null(script_event(PID + 1, ANY, FAULTS));
	assert_non_null(script_event(PID + 4, ANY, FAULTS));
	assert_non_null(script_event(PID + 6, ANY, FAULTS));
	assert_null(script_event(PID + 5, ANY, FAULTS));
	assert_value(&script_stop()->metrics, "faults", STATUS_COUNTED, 0);
}

static void birth_twice_meanwhile(const struct open_request *leader)
{
	if (openings < 2)
		birth_meanwhile(leader);
}

static void test_a_birth_during_the_opening_has_its_creator_opened_again(void **state)
{
	openings = 0;
	script.open_takes_ns = 50 * NS_PER_US;
	script.on_open = birth_twice_meanwhile;
	assert_int_equal(script_start("faults", SPEC(), &script.user), 0);
	assert_non_null(script_event(PID + 12, ANY, FAULTS));
	/* Three threads, and the sentinel. */
	assert_int_equal(script_open_events(), 4);
	assert_value(&script_stop()->metrics, "faults", STATUS_COUNTED, 0);
}

static void test_without_a_record_of_births_the_doubt_is_reported(void **state)
{
	openings = 0;
	script.refuses_cpus = true;
	script.on_open = birth_meanwhile;
	assert_int_equal(script_start("faults", SPEC(), &script.user), 0);
	script_value(&script_stop()->metrics, "faults", STATUS_PARTIAL);
	assert_contains(script.result->warnings.items[0], "1 threads were born");
}

static void test_a_large_attach_comes_in_slices(void **state)
{
	const struct start_spec spec = { .target.pid = PID };
	uint64_t longest_ns = 0;

	for (pid_t tid = PID + 1; tid < PID + 300; tid++)
		script_thread(tid, script.user.uid);
	script.open_takes_ns = 100 * NS_PER_US;
	assert_int_equal(
		session_new(&spec, &script.user, -1, NULL, NULL, &script.session, &script.err), 0);
	while (session_state(script.session) == SESSION_OPENING) {
		uint64_t before_ns = script.now_ns;

		assert_int_equal(session_tick(script.session, &script.err), 0);
		longest_ns = MAX(longest_ns, script.now_ns - before_ns);
	}
	assert_non_null(script_event(PID + 299, ANY, FAULTS));
	assert_true(longest_ns <= 2 * MS);
}

static void spoil_some(const struct open_request *leader)
{
	if (leader->pid == PID + 2)
		script_remove_thread(PID + 2);
	if (leader->pid == PID + 4)
		script_thread(PID + 5, script.user.uid + 1);
}

static void test_threads_that_share_a_round_trip_are_judged_one_by_one(void **state)
{
	for (pid_t tid = PID + 1; tid < PID + 7; tid++)
		script_thread(tid, script.user.uid);
	script.on_open = spoil_some;
	assert_int_equal(script_start("faults", SPEC(), &script.user), 0);
	for (pid_t tid = PID; tid < PID + 7; tid++) {
		if (tid == PID + 2 || tid == PID + 5)
			assert_null(script_event(tid, ANY, FAULTS));
		else
			script_count(script_event(tid, ANY, FAULTS), 1 << (tid - PID), MS, MS);
	}
	assert_value(&script_stop()->metrics, "faults", STATUS_COUNTED, 1 + 2 + 8 + 16 + 64);
}

static void test_a_quiet_process_takes_a_round_trip_for_sixteen_threads(void **state)
{
	assert_int_equal(script_start("faults", SPEC(), &script.user), 0);
	script_stop();
	for (pid_t tid = PID + 1; tid < PID + 80; tid++)
		script_thread(tid, script.user.uid);
	script.round_trips = 0;
	assert_int_equal(script_start("faults", SPEC(), &script.user), 0);
	/* And one for the sentinel. */
	assert_int_equal(script.round_trips, 5 + 1);
	assert_int_equal(script_open_events(), 80 + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAIN(test_a_tid_that_passes_to_another_user_is_not_counted),
		PLAIN(test_a_leader_that_gains_privileges_meanwhile_is_refused),
		PLAIN(test_a_pid_whose_process_has_exited_is_not_trusted),
		PLAIN(test_one_thread_of_another_user_refuses_the_process),
		PLAIN(test_only_threads_that_inherited_nothing_are_opened),
		PLAIN(test_a_birth_during_the_opening_has_its_creator_opened_again),
		PLAIN(test_without_a_record_of_births_the_doubt_is_reported),
		PLAIN(test_a_large_attach_comes_in_slices),
		PLAIN(test_threads_that_share_a_round_trip_are_judged_one_by_one),
		PLAIN(test_a_quiet_process_takes_a_round_trip_for_sixteen_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
