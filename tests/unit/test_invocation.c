#include "tests/unit/test.h"

#include "client/cli/invocation.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"

#define PARSE(call, err, ...)                                                                      \
	invocation_parse((call), groups,                                                           \
			 (char *const *)(const char *const[]){ __VA_ARGS__, NULL }, (err))

struct own {
	uint64_t runs;
	const char *unit;
};

static const struct flag own_flags[] = {
	{ 'r', "runs", "N", "Runs", flag_positive, offsetof(struct own, runs) },
	{ 'u', "time-unit", "UNIT", "Hides the shared -u", flag_string,
	  offsetof(struct own, unit) },
	{ 0 },
};

/* The parser is linked with two verbs of the test's own, in place of the program's. */
static const struct verb verbs[] = {
	{ .name = "go",
	  .flags = own_flags,
	  .options_size = sizeof(struct own),
	  .shared = ~0U,
	  .takes_command = true },
	{ .name = "look", .shared = SHARED_OUTPUT },
};

static const struct verb_group groups[] = { { "", { &verbs[0], &verbs[1] } }, { 0 } };

static void test_spellings(void **state)
{
	SCOPED(invocation) struct invocation call = { 0 };
	struct error err = { 0 };

	assert_int_equal(PARSE(&call, &err, "--socket", "s", "go", "-ar3", "--interval=100ms", "-m",
			       "a,cpu/x=1,y=2/", "-e", "{b,c}", "--tag", "k=v=w", "-u", "ms", "cmd",
			       "-r", "9"),
			 0);
	const struct own *own = call.own;
	assert_string_equal(call.shared.address.socket, "s");
	assert_true(call.shared.all_cpus);
	assert_int_equal(own->runs, 3);
	assert_string_equal(own->unit, "ms");
	assert_null(call.shared.unit);
	assert_int_equal(call.shared.interval_ns, 100 * NS_PER_MS);
	assert_int_equal(call.shared.metrics.n, 3);
	assert_string_equal(dict_get(&call.shared.tags, "k"), "v=w");
	assert_int_equal(call.args.n, 3);
}

static void test_flags_follow_arguments_until_the_dashes(void **state)
{
	SCOPED(invocation) struct invocation call = { 0 };
	struct error err = { 0 };

	assert_int_equal(PARSE(&call, &err, "look", "-", "--json", "--", "-o"), 0);
	assert_string_equal(call.shared.format, "json");
	assert_int_equal(call.args.n, 2);
	assert_string_equal(call.args.items[1], "-o");
}

static void test_mistakes_are_named(void **state)
{
	static const char *const rows[][3] = {
		{ "--intreval", "unknown flag --intreval", "did you mean --interval?" },
		{ "--inter=1", "unknown flag --inter", "" },
		{ "-Z", "unknown flag -Z", "go --help" },
		{ "-r", "-r needs N", "" },
		{ "-r0", "1 or more", "" },
		{ "-r99999999999999999999", "too large", "" },
		{ "--json=yes", "takes no value", "" },
		{ "-I50", "ambiguous", "50ms or 50s" },
		{ "-d0", "not a duration", "" },
		{ "-ma,,b", "empty name", "" },
		{ "--tag==v", "not KEY=VALUE", "" },
	};

	FOREACH(row, rows, ARRAY_SIZE(rows)) {
		SCOPED(invocation) struct invocation call = { 0 };
		struct error err = { 0 };

		assert_true(PARSE(&call, &err, "go", (*row)[0]) < 0);
		assert_contains(err.message, (*row)[1]);
		assert_contains(err.remedy, (*row)[2]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_spellings),
		cmocka_unit_test(test_flags_follow_arguments_until_the_dashes),
		cmocka_unit_test(test_mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
