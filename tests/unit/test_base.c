#include <errno.h>
#include <sys/socket.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/cpulist.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "common/base/worker.h"
#include "tests/unit/test.h"

struct row {
	const char *text;
	int status;
	uint64_t number;
};

static void check_rows(int (*parse)(const char *, uint64_t *), const struct row *rows, size_t n)
{
	FOREACH(row, rows, n) {
		uint64_t number = 0;

		assert_int_equal(parse(row->text, &number), row->status);
		assert_int_equal(number, row->number);
	}
}

static void test_numbers(void **state)
{
	static const struct row rows[] = {
		{ "010", 0, 10 },
		{ "0x1F", 0, 31 },
		{ "18446744073709551615", 0, UINT64_MAX },
		{ "18446744073709551616", -ERANGE, 0 },
		{ "-1", -EINVAL, 0 },
		{ " 1", -EINVAL, 0 },
		{ "", -EINVAL, 0 },
		{ "0x", -EINVAL, 0 },
	};
	double number;

	check_rows(parse_u64_or_hex, rows, ARRAY_SIZE(rows));
	assert_int_equal(parse_double("nan", &number), -EINVAL);
	assert_int_equal(parse_double("1e999", &number), -ERANGE);
}

static void test_durations_and_sizes(void **state)
{
	static const struct row durations[] = {
		{ "0.1", 0, 100000000 }, { "100ms", 0, 100000000 }, { "1.5 m", 0, 90000000000 },
		{ "1,5s", -EINVAL, 0 },  { "-1s", -EINVAL, 0 },     { "ms", -EINVAL, 0 },
		{ "1x", -EINVAL, 0 },    { "999999d", -ERANGE, 0 },
	};
	static const struct row sizes[] = { { "10MiB", 0, 10485760 },
					    { "10MB", 0, 10000000 },
					    { "1.5K", 0, 1536 },
					    { "1mb", -EINVAL, 0 } };

	check_rows(parse_duration, durations, ARRAY_SIZE(durations));
	check_rows(parse_size, sizes, ARRAY_SIZE(sizes));
}

static void test_cpu_lists(void **state)
{
	static const int expected[] = { 0, 63, 64, 65, 8191, -1 };
	struct cpulist cpus;
	int cpu = -1;

	assert_int_equal(cpulist_parse("8191, 0,63-65", &cpus), 0);
	FOREACH(next, expected, ARRAY_SIZE(expected))
		assert_int_equal(cpu = cpulist_next(&cpus, cpu), *next);
	assert_int_equal(cpulist_count(&cpus), 5);
	assert_int_equal(cpulist_parse("0-8192", &cpus), -ERANGE);
	assert_int_equal(cpulist_parse("3-1", &cpus), -EINVAL);
	assert_int_equal(cpulist_parse("1,", &cpus), -EINVAL);
}

static void test_escaped_text_is_valid_and_has_no_controls(void **state)
{
	AUTO_FREE char *example = text_escape("\xc3\xa9\033[2J\xc2\x9b\xed\xa0\x80");
	uint64_t seed = 3;

	assert_string_equal(example, "\xc3\xa9\\x1b[2J\\xc2\\x9b\\xed\\xa0\\x80");
	for (unsigned trial = 0; trial < 5000; trial++) {
		char raw[9] = "";

		for (size_t i = 0; i < 8; i++)
			raw[i] = (char)random_next(&seed);
		AUTO_FREE char *safe = text_escape(raw);
		for (const char *c = safe; *c;) {
			uint32_t code = 0;
			size_t length = utf8_decode(c, strlen(c), &code);

			assert_true(length > 0 && !unicode_is_control(code));
			c += length;
		}
	}
}

struct lettered_job {
	struct job job;
	char letter;
};

static int gate[2];
static char order[8];

static void note_letter(struct job *job)
{
	char letter = ((struct lettered_job *)job)->letter, byte;

	/* The first job keeps the thread busy until the others are queued. */
	if (letter == '-' && (write(gate[1], "", 1) != 1 || read(gate[1], &byte, 1) != 1))
		abort();
	order[strlen(order)] = letter;
}

static void test_owners_take_turns_on_a_worker(void **state)
{
	struct worker *worker = worker_new();
	struct lettered_job jobs[6];
	char byte;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate), 0);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		jobs[i] = (struct lettered_job){ { .run = note_letter, .owner = i < 4 },
						 "-abcXY"[i] };
		worker_submit(worker, &jobs[i].job);
		if (i == 0)
			assert_int_equal(read(gate[0], &byte, 1), 1);
	}
	assert_int_equal(write(gate[0], "", 1), 1);
	worker_free(worker);
	assert_string_equal(order, "-aXbYc");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_numbers),
		cmocka_unit_test(test_durations_and_sizes),
		cmocka_unit_test(test_cpu_lists),
		cmocka_unit_test(test_escaped_text_is_valid_and_has_no_controls),
		cmocka_unit_test(test_owners_take_turns_on_a_worker),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
