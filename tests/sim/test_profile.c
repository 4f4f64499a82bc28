/* The profiler on scripted records: what no real program can be made to do on demand. */
#include <assert.h>

#include "common/base/text.h"
#include "common/model/profile.h"
#include "daemon/session/profiler.h"
#include "tests/sim/script.h"

#define CODE 0x400000
#define KERNEL_CODE UINT64_C(0xffffffff81000000)
#define CHILD (PID + 1)
#define BY_FUNCTION SPEC(.by_function = true, .no_save = true, .sample_period = 10)

static struct scripted_event *find_feed(int cpu, bool samples)
{
	FOREACH(event, script.events, script.n_events)
		if (event->is_open && event->request.cpu == cpu &&
		    (event->request.mode & OPEN_TASKS) &&
		    (event->request.sample_period > 0) == samples)
			return event;
	return NULL;
}

static uint64_t task_word(pid_t pid, pid_t other)
{
	const pid_t ids[] = { pid, other };
	uint64_t word;

	memcpy(&word, ids, sizeof(word));
	return word;
}

static void emit(int cpu, uint32_t type, uint16_t misc, const uint64_t *words, size_t n)
{
	struct scripted_event *tracking = find_feed(cpu, false), *owner = NULL;

	FOREACH(event, script.events, script.n_events)
		if (event->is_open && event->request.cpu == cpu && event->ring)
			owner = event;
	assert(owner);

	char *data = (char *)owner->ring + getpagesize();
	uint64_t at = owner->ring->data_head % owner->ring_size;
	assert_true(script_record(tracking, type, words, n));
	((struct perf_event_header *)(data + at))->misc = misc;
}

static void sample(int cpu, pid_t pid, uint16_t mode, uint64_t address)
{
	const uint64_t words[] = { script_id(find_feed(cpu, true)), address, task_word(pid, pid),
				   ++script.now_ns };

	emit(cpu, PERF_RECORD_SAMPLE, mode, words, ARRAY_SIZE(words));
}

/* A page at CODE. The path has at most 7 characters. */
static void map(int cpu, pid_t pid, const char *path)
{
	uint64_t words[12] = { task_word(pid, pid), CODE, 0x1000, 0x2000, [10] = ++script.now_ns };

	text_copy((char *)&words[8], sizeof(*words), path);
	emit(cpu, PERF_RECORD_MMAP2, 0, words, ARRAY_SIZE(words));
}

static void fork_child(int cpu, pid_t child)
{
	const uint64_t words[6] = { task_word(child, PID),
				    task_word(child, PID), [4] = ++script.now_ns };

	emit(cpu, PERF_RECORD_FORK, 0, words, ARRAY_SIZE(words));
}

static void execute(pid_t pid)
{
	const uint64_t words[5] = { task_word(pid, pid), 'x', [3] = ++script.now_ns };

	emit(0, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, words, ARRAY_SIZE(words));
}

static struct profile *stop_and_read(void)
{
	script_stop();
	return profiler_read(session_profiler(script.session));
}

static uint64_t samples_in(const struct profile *profile, enum code_kind code, const char *path)
{
	uint64_t n = 0;

	FOREACH(row, profile->rows, profile->n_rows)
		if (row->code == code && (!path || streq(profile->files[row->file].path, path)))
			n += row->samples[0];
	return n;
}

static void test_a_sample_that_skids_into_the_kernel_loses_its_address(void **state)
{
	assert_int_equal(script_start("cycles:u", BY_FUNCTION, &script.user), 0);
	sample(0, PID, PERF_RECORD_MISC_USER, KERNEL_CODE);
	sample(0, PID, PERF_RECORD_MISC_KERNEL, KERNEL_CODE + 1);
	sample(0, PID, PERF_RECORD_MISC_KERNEL, CODE);
	sample(0, PID, PERF_RECORD_MISC_HYPERVISOR, CODE);
	sample(0, PID, PERF_RECORD_MISC_GUEST_USER, CODE);
	sample(0, PID, PERF_RECORD_MISC_CPUMODE_UNKNOWN, CODE);

	AUTO(profile) struct profile *profile = stop_and_read();
	assert_int_equal(profile->n_rows, 1);
	assert_int_equal(profile->rows[0].address, 0);
	assert_int_equal(samples_in(profile, CODE_KERNEL, NULL), 6);
}

static void test_records_of_all_cpus_are_taken_in_order_of_time(void **state)
{
	assert_int_equal(script_start("faults", BY_FUNCTION, &script.user), 0);
	map(1, PID, "/old");
	sample(0, PID, PERF_RECORD_MISC_USER, CODE + 1);
	fork_child(1, CHILD);
	map(1, PID, "/new");
	sample(0, PID, PERF_RECORD_MISC_USER, CODE + 1);
	sample(0, CHILD, PERF_RECORD_MISC_USER, CODE + 1);
	map(1, PID, "//anon");
	sample(0, PID, PERF_RECORD_MISC_USER, CODE + 1);

	AUTO(profile) struct profile *profile = stop_and_read();
	assert_int_equal(samples_in(profile, CODE_FILE, "/old"), 2);
	assert_int_equal(samples_in(profile, CODE_FILE, "/new"), 1);
	assert_int_equal(samples_in(profile, CODE_MEMORY, NULL), 1);
	FOREACH(row, profile->rows, profile->n_rows)
		assert_int_equal(row->address, row->code == CODE_FILE ? 0x2001 : CODE + 1);
}

static void test_a_process_that_changes_hands_gives_no_more_addresses(void **state)
{
	assert_int_equal(script_start("faults", BY_FUNCTION, &script.user), 0);
	sample(0, PID, PERF_RECORD_MISC_USER, CODE);
	script_advance(20 * MS, 0);
	sample(0, PID, PERF_RECORD_MISC_USER, CODE + 1);
	script_thread(PID, script.user.uid + 1);
	script_advance(20 * MS, 0);
	/* Neither does a child that is gone before it can be checked. */
	fork_child(0, CHILD);
	sample(0, CHILD, PERF_RECORD_MISC_USER, CODE + 2);
	execute(CHILD);
	sample(0, CHILD, PERF_RECORD_MISC_USER, CODE + 3);

	AUTO(profile) struct profile *profile = stop_and_read();
	assert_int_equal(samples_in(profile, CODE_MEMORY, NULL), 1);
	assert_int_equal(samples_in(profile, CODE_WITHHELD, NULL), 3);
}

static void test_addresses_come_back_only_after_an_exec_and_a_check(void **state)
{
	assert_int_equal(script_start("faults", BY_FUNCTION, &script.user), 0);
	script_thread(PID, script.user.uid + 1);
	sample(0, PID, PERF_RECORD_MISC_USER, CODE);
	script_advance(20 * MS, 0);
	script_thread(PID, script.user.uid);
	sample(0, PID, PERF_RECORD_MISC_USER, CODE);
	execute(PID);
	sample(0, PID, PERF_RECORD_MISC_USER, CODE);

	AUTO(profile) struct profile *profile = stop_and_read();
	assert_int_equal(samples_in(profile, CODE_WITHHELD, NULL), 2);
	assert_int_equal(samples_in(profile, CODE_MEMORY, NULL), 1);
}

/* First 150,000 places once each, and then one place as often. */
static void test_a_profile_of_many_places_is_thinned_without_favour(void **state)
{
	const uint64_t n = 150000;

	assert_int_equal(script_start("faults", BY_FUNCTION, &script.user), 0);
	map(0, PID, "/hot");
	for (uint64_t i = 0; i < 2 * n; i++) {
		sample(0, PID, PERF_RECORD_MISC_USER, i < n ? CODE + 0x1000 + i : CODE);
		if (i % 1000 == 0)
			script_advance(10 * MS, 0);
	}

	AUTO(profile) struct profile *profile = stop_and_read();
	double weight = profile->events[0].weight;
	assert_in_range(profile->n_rows, n / 5, n / 3);
	assert_int_equal(profile->events[0].period, 40);
	assert_near(weight * (double)samples_in(profile, CODE_MEMORY, NULL), 1.5e6, 3e4);
	assert_near(weight * (double)samples_in(profile, CODE_FILE, "/hot"), 1.5e6, 3e4);
	assert_int_equal(profile->events[0].lost, 0);
}

static void test_paused_samples_are_dropped_but_mappings_are_not(void **state)
{
	assert_int_equal(script_start("faults", BY_FUNCTION, &script.user), 0);
	session_set_paused(script.session, true);
	map(0, PID, "/lib");
	sample(0, PID, PERF_RECORD_MISC_USER, CODE);
	session_set_paused(script.session, false);
	sample(0, PID, PERF_RECORD_MISC_USER, CODE);

	AUTO(profile) struct profile *profile = stop_and_read();
	assert_int_equal(samples_in(profile, CODE_FILE, "/lib"), 1);
}

static void test_the_tables_stay_within_the_quota(void **state)
{
	const uint64_t n = 10000, limit = 512 << 10;

	settings.numbers[MAX_RING_MEMORY_PER_USER] = limit;
	assert_int_equal(script_start("faults", BY_FUNCTION, &script.user), 0);
	for (uint64_t i = 0; i < n; i++) {
		sample(0, PID, PERF_RECORD_MISC_USER, CODE + i);
		if (i % 100 == 0)
			script_advance(10 * MS, 0);
	}
	assert_in_range(quota_in_use(MAX_RING_MEMORY_PER_USER), limit / 2, limit);

	AUTO(profile) struct profile *profile = stop_and_read();
	assert_in_range(profile->n_rows, 1, n / 2);
	assert_int_equal(profile->n_rows + profile->events[0].lost, n);
	assert_contains(script.result->warnings.items[0], "MaxRingMemoryPerUser=");
	assert_int_equal(quota_in_use(MAX_RING_MEMORY_PER_USER), 0);
	assert_int_equal(script_open_events(), 0);
}

static void test_by_process_asks_for_no_address(void **state)
{
	assert_int_equal(script_start("cycles", SPEC(.by_process = true), &script.user), 0);
	assert_non_null(find_feed(0, true));
	FOREACH(event, script.events, script.n_events)
		assert_false(event->request.mode & OPEN_PLACES);
}

static void test_the_opener_gives_addresses_of_one_task_and_nothing_more(void **state)
{
	const struct probe_types probes = { 0 };
	struct open_request request = { .sample_period = 1,
					.pid = PID,
					.mode = OPEN_ALL_MODES & ~OPEN_CGROUP };
	struct perf_event_attr attr;

	assert_int_equal(request_to_attr(&request, &probes, &attr), 0);
	assert_int_equal(attr.sample_type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
						   PERF_SAMPLE_TID | PERF_SAMPLE_TIME);
	assert_false(attr.mmap_data);
	request.pid = -1;
	assert_int_equal(request_to_attr(&request, &probes, &attr), -EPERM);
	request.pid = PID;
	request.mode |= OPEN_CGROUP;
	assert_int_equal(request_to_attr(&request, &probes, &attr), -EPERM);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAIN(test_a_sample_that_skids_into_the_kernel_loses_its_address),
		PLAIN(test_records_of_all_cpus_are_taken_in_order_of_time),
		PLAIN(test_a_process_that_changes_hands_gives_no_more_addresses),
		PLAIN(test_addresses_come_back_only_after_an_exec_and_a_check),
		PLAIN(test_a_profile_of_many_places_is_thinned_without_favour),
		PLAIN(test_paused_samples_are_dropped_but_mappings_are_not),
		PLAIN(test_the_tables_stay_within_the_quota),
		HYBRID(test_by_process_asks_for_no_address),
		PLAIN(test_the_opener_gives_addresses_of_one_task_and_nothing_more),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
