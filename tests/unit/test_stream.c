/* Streams of intervals: resuming one, keeping one, and what is left when its daemon dies. */
#include "tests/unit/test.h"

#include <sys/socket.h>

#include "client/source/daemon/stream.h"
#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/wire/encode.h"

/* At each moment t there are t cycles and two instructions, all on one CPU. */
static struct interval between(uint64_t start, uint64_t end)
{
	struct interval interval = { .start_ns = start, .end_ns = end, .ticks = end - start };
	struct metrics *sets[] = { &interval.metrics,
				   &parts_add(&interval.parts, 0, NONE, NULL)->metrics };

	FOREACH(set, sets, ARRAY_SIZE(sets)) {
		metrics_add(*set, "cycles", NULL, (double)((start + end - 1) * (end - start)) / 2);
		metrics_add(*set, "instructions", NULL, 2 * (double)(end - start));
		metrics_add(*set, "cpi", NULL, 0);
		metrics_derive(*set);
	}
	return interval;
}

static void assert_true_to_its_times(const struct interval *interval)
{
	SCOPED(interval) struct interval truth = between(interval->start_ns, interval->end_ns);

	assert_int_equal(interval->ticks, truth.ticks);
	for (size_t i = 0; i < truth.metrics.n; i++) {
		double number = truth.metrics.values[i].number;

		assert_near(interval->metrics.values[i].number, number, 0);
		assert_near(interval->parts.items[0].metrics.values[i].number, number, 0);
	}
}

static int check_next(void *data, const struct interval *interval, struct error *err)
{
	uint64_t *reached = data;

	assert_int_equal(interval->start_ns, *reached);
	assert_true_to_its_times(interval);
	*reached = interval->end_ns;
	return 0;
}

static void send_interval(int fd, uint64_t start, uint64_t end)
{
	SCOPED(interval) struct interval interval = between(start, end);
	SCOPED(buffer) struct buffer reply = { 0 };
	struct json_writer w = varlink_begin_reply(&reply, true);

	encode_interval(&w, "interval", &interval);
	varlink_end(&w);
	assert_int_equal(file_write_all(fd, reply.data, reply.size), 0);
}

static void test_a_replay_loses_and_doubles_nothing(void **state)
{
	uint64_t seed = 16, reached = 0, goal = 0;
	SCOPED(stream)
	struct stream stream = { .sink = { check_next, &reached }, .sums_parts = true };
	struct error err;

	for (int restart = 0; restart < 40; restart++) {
		int ends[2];

		assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
		AUTO(connection) struct connection *connection = connection_new(ends[0], 0, NULL);
		stream_resume(&stream, connection);
		goal += random_below(&seed, 10);
		for (uint64_t start = 0, end; start < goal; start = end) {
			end = start + 1 + random_below(&seed, 12);
			end = MIN(end, goal);
			send_interval(ends[1], start, end);
			assert_int_equal(stream_receive(&stream, &err), 0);
		}
		close(ends[1]);
		assert_int_equal(stream_receive(&stream, &err), -ECONNRESET);
		assert_int_equal(reached, goal);
	}
}

static void test_kept_intervals_stay_few_and_even(void **state)
{
	SCOPED(stream) struct stream stream = { .sink.keep = true };
	const uint64_t n = 50001;
	uint64_t reached = 0;

	for (uint64_t t = 0; t < n; t++) {
		SCOPED(interval) struct interval interval = between(t, t + 1);

		stream_take(&stream, &interval, &(struct error){ 0 });
	}
	stream_salvage(&stream, "name", "why");
	const struct run *run = session_run(stream.totals);
	assert_int_equal(run->n_intervals, n / 4 + 1);
	FOREACH(interval, run->intervals, run->n_intervals) {
		check_next(&reached, interval, NULL);
		assert_int_equal(interval->ticks, reached == n ? 1 : 4);
	}
	assert_contains(stream.totals->warnings.items[0], "every 4 intervals");
}

static void test_salvage_keeps_user_only_and_a_withheld_cpi(void **state)
{
	SCOPED(stream) struct stream stream = { 0 };

	for (uint64_t t = 1; t < 4; t++) {
		SCOPED(interval) struct interval interval = between(t, t + 1);

		interval.user_only = true;
		metrics_find(&interval.metrics, "instructions")->is_implausible = t == 2;
		metrics_derive(&interval.metrics);
		stream_take(&stream, &interval, &(struct error){ 0 });
	}
	stream_salvage(&stream, "name", "why");
	const struct metrics *totals = &session_run(stream.totals)->metrics;
	assert_true(stream.totals->user_only);
	assert_false(value_is_known(metrics_find(totals, "cpi")));
	assert_near(metrics_find(totals, "cycles")->number, 6, 0);
	assert_int_equal(metrics_find(totals, "cycles")->status, STATUS_PARTIAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_replay_loses_and_doubles_nothing),
		cmocka_unit_test(test_kept_intervals_stay_few_and_even),
		cmocka_unit_test(test_salvage_keeps_user_only_and_a_withheld_cpi),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
