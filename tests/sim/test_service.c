/* The daemon's methods over simulated days: leases, checkpoints and turns. */
#include <sys/socket.h>
#include <sys/syscall.h>

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/wire/decode.h"
#include "common/wire/varlink.h"
#include "daemon/api/disposal.h"
#include "daemon/api/hosted.h"
#include "daemon/api/service.h"
#include "daemon/api/share.h"
#include "tests/sim/script.h"

#define MINUTE (60 * NS_PER_S)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define CPU_0 "\"target\":{\"cpus\":\"0\"},\"metrics\":[\"faults\",\"wall-clock\"]"

static struct varlink_message reply;
static struct result *result;
static struct buffer worked;
static char id[ID_LENGTH + 1];

/* libevent's timers follow the script too. */
int clock_gettime(clockid_t clock, struct timespec *ret_time) /* NOLINT(readability-*) */
{
	if (clock != CLOCK_MONOTONIC)
		return (int)syscall(SYS_clock_gettime, clock, ret_time);
	*ret_time = (struct timespec){ (time_t)(script.now_ns / NS_PER_S),
				       (long)(script.now_ns % NS_PER_S) };
	return 0;
}

static bool nothing_to_close(bool all)
{
	return false;
}

static void run_what_is_due(void)
{
	for (int round = 0; round < 3; round++) {
		event_base_loop(service.loop, EVLOOP_NONBLOCK);
		service_drain();
	}
}

/* A minute at a time, with a fault in each. Timers are set a little late, hence the extra. */
static void pass(uint64_t ns)
{
	for (uint64_t passed = 0; passed < ns; passed += MINUTE) {
		struct scripted_event *faults = script_event(ANY, 0, FAULTS);

		if (faults)
			script_count(faults, 1, MINUTE, MINUTE);
		script.now_ns += MINUTE + 10 * NS_PER_US;
		run_what_is_due();
	}
}

static int start_daemon(void)
{
	AUTO_FREE char *state = xasprintf("%s/state", kernel.procfs);

	service = (struct service){ 0 };
	return service_start(state, nothing_to_close, &script.err);
}

/* Nothing more is stored, as after kill -9. */
static void kill_daemon(void)
{
	service_drain();
	hosted_free_all();
	connections_close_all();
	service_finish();
	disposal_finish();
}

static int set_up(void **state)
{
	script_plain(state);
	settings.system_wide_gid = getegid();
	settings.numbers[CHECKPOINT_INTERVAL] = 2 * HOUR;
	return start_daemon();
}

static int tear_down(void **state)
{
	kill_daemon();
	varlink_message_clear(&reply);
	result_free(STEAL(result));
	assert_int_equal(quota_in_use(MAX_SESSIONS_PER_USER), 0);
	assert_int_equal(quota_in_use(MAX_BUFFERED_PER_USER), 0);
	return script_end(state);
}

static int new_client(void)
{
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);
	assert_non_null(connection_open(pair[0]));
	return pair[1];
}

static void hang_up(int *client)
{
	close_fd(client);
	run_what_is_due();
}

/* Into `reply`. -EAGAIN if the daemon has nothing to say, -EREMOTEIO for an error. */
static int receive_reply(int client)
{
	SCOPED(buffer) struct buffer text = { 0 };

	for (char c = ' '; c;) {
		if (read(client, &c, 1) != 1) {
			run_what_is_due();
			if (read(client, &c, 1) != 1)
				return -EAGAIN;
		}
		buffer_putc(&text, c);
	}
	varlink_message_clear(&reply);
	return varlink_parse_reply(text.data, text.size - 1, &reply, &script.err);
}

static int call(int client, const char *method, bool more, const char *parameters)
{
	dprintf(client,
		"{\"method\":\"" COUNTERS_INTERFACE ".%s\",\"more\":%s,\"parameters\":{%s}}%c",
		method, more ? "true" : "false", parameters, 0);
	return receive_reply(client);
}

static struct json_object *member(const char *key)
{
	return json_object_object_get(reply.parameters, key);
}

static void start_and_leave(const char *parameters)
{
	int client = new_client();

	assert_int_equal(call(client, "Start", false, parameters), 0);
	TEXT_COPY(id, json_object_get_string(member("id")));
	hang_up(&client);
}

/* The session's run as that method gives it, with any intervals; or NULL after an error. */
static const struct run *fetch(const char *method)
{
	AUTO_CLOSE int client = new_client();
	AUTO_FREE char *parameters = xasprintf("\"id\":\"%s\"", id);
	struct json_reader reader = { .err = &script.err };

	if (call(client, method, streq(method, "GetResult"), parameters) < 0)
		return NULL;
	result_free(result);
	result = decode_result(&reader, member("result"));
	while (reply.continues) {
		assert_int_equal(receive_reply(client), 0);
		piece_apply(&reader, reply.parameters, result);
	}
	assert_false(reader.failed);
	return &result->variants[0].runs[0];
}

static void test_a_lease_runs_from_the_hang_up_and_its_end_is_stored(void **state)
{
	int client = new_client();

	assert_int_equal(call(client, "Start", false, CPU_0 ",\"leaseSeconds\":172800"), 0);
	TEXT_COPY(id, json_object_get_string(member("id")));
	pass(3 * DAY);
	hang_up(&client);
	pass(2 * DAY - MINUTE);
	assert_int_equal(fetch("Read")->end, END_RUNNING);
	assert_null(fetch("GetResult"));

	pass(DAY);
	assert_int_equal(quota_in_use(MAX_SESSIONS_PER_USER), 0);
	const struct run *run = fetch("GetResult");
	assert_int_equal(run->end, END_EXPIRED);
	assert_value(&run->metrics, "faults", STATUS_COUNTED, 5 * 24 * 60);
}

static void test_a_crash_loses_only_the_time_since_the_last_checkpoint(void **state)
{
	start_and_leave(CPU_0 ",\"leaseSeconds\":604800");
	pass(DAY + HOUR);
	kill_daemon();
	assert_int_equal(start_daemon(), 0);

	const struct run *run = fetch("GetResult");
	assert_int_equal(run->end, END_INTERRUPTED);
	assert_value(&run->metrics, "faults", STATUS_COUNTED, 24 * 60);
}

static void test_unsaved_totals_wait_for_the_lease_and_then_for_a_repeated_stop(void **state)
{
	start_and_leave(CPU_0
			",\"leaseSeconds\":604800,\"save\":false,\"durationNs\":3600000000000");
	pass(2 * DAY);
	assert_value(&fetch("Stop")->metrics, "faults", STATUS_COUNTED, 60);
	assert_int_equal(quota_in_use(MAX_SESSIONS_PER_USER), 0);
	assert_non_null(fetch("Stop"));
	pass(2 * MINUTE);
	assert_null(fetch("Stop"));
	assert_int_equal(script.err.kind, ERROR_NOT_FOUND);
}

static void test_checkpoints_leave_the_intervals_of_a_long_session_even(void **state)
{
	uint64_t end_ns = 0;
	double sum = 0;

	settings.numbers[MAX_HISTORY_SIZE] = 2500;
	start_and_leave(CPU_0 ",\"leaseSeconds\":604800,\"intervalNs\":60000000000");
	pass(4 * DAY + HOUR);
	kill_daemon();
	assert_int_equal(start_daemon(), 0);

	const struct run *run = fetch("GetResult");
	assert_in_range(run->n_intervals, 8, 24);
	FOREACH(interval, run->intervals, run->n_intervals) {
		assert_int_equal(interval->start_ns, end_ns);
		if (interval + 1 < run->intervals + run->n_intervals)
			assert_int_equal(interval->ticks, run->intervals[0].ticks);
		end_ns = interval->end_ns;
		sum += metrics_find(&interval->metrics, "faults")->number;
	}
	assert_near(sum, 4 * 24 * 60, 0);
	assert_value(&run->metrics, "faults", STATUS_COUNTED, sum);
}

static int next_place(int client)
{
	return receive_reply(client) < 0 ? -1 : json_object_get_int(member("place"));
}

static void test_a_turn_is_limited_only_while_somebody_waits(void **state)
{
	int clients[3] = { new_client(), new_client(), new_client() };

	assert_int_equal(call(clients[0], "TakeTurn", true, ""), 0);
	pass(DAY);
	for (int i = 1; i < 3; i++) {
		assert_int_equal(call(clients[i], "TakeTurn", true, ""), 0);
		assert_int_equal(json_object_get_int(member("place")), i);
	}
	pass(14 * MINUTE);
	assert_int_equal(receive_reply(clients[0]), -EAGAIN);

	pass(MINUTE);
	assert_int_equal(receive_reply(clients[0]), 0);
	assert_true(json_object_get_boolean(member("expired")) && !reply.continues);
	assert_int_equal(next_place(clients[1]), 0);
	assert_int_equal(next_place(clients[2]), 1);
	hang_up(&clients[1]);
	assert_int_equal(next_place(clients[2]), 0);
	FOREACH(client, &clients[0], 3)
		hang_up(client);
}

static void note_work(void *name)
{
	buffer_puts(&worked, name);
}

static void test_users_take_turns_and_a_dear_one_rests_while_others_are_active(void **state)
{
	struct work a[3], b = { note_work, (char *)"b", 2, { 0 }, NULL };

	FOREACH(work, &a[0], 3) {
		*work = (struct work){ .run = note_work, .userdata = (char *)"a", .uid = 1 };
		share_submit(work);
	}
	share_submit(&b);
	run_what_is_due();
	assert_string_equal(worked.data, "abaa");

	share_charge(1, 10 * NS_PER_S);
	share_submit(&a[0]);
	for (int i = 0; i < 3; i++) {
		script.now_ns += 60 * MS;
		share_submit(&b);
		run_what_is_due();
	}
	assert_string_equal(worked.data, "abaabbb");
	script.now_ns += 2001 * MS;
	run_what_is_due();
	assert_string_equal(worked.data, "abaabbba");
	buffer_clear(&worked);
}

#define SERVED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SERVED(test_a_lease_runs_from_the_hang_up_and_its_end_is_stored),
		SERVED(test_a_crash_loses_only_the_time_since_the_last_checkpoint),
		SERVED(test_unsaved_totals_wait_for_the_lease_and_then_for_a_repeated_stop),
		SERVED(test_checkpoints_leave_the_intervals_of_a_long_session_even),
		SERVED(test_a_turn_is_limited_only_while_somebody_waits),
		SERVED(test_users_take_turns_and_a_dear_one_rests_while_others_are_active),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
