/* Spellings that need a PMU in sysfs, groups, and who may count what. */
#include "tests/sim/script.h"

static struct event_code code_of(const char *spelling)
{
	SCOPED(event) struct event event = { 0 };

	assert_int_equal(event_parse(spelling, false, &event, &script.err), 0);
	return event.encodings[0].code;
}

static void test_terms_go_into_their_bits(void **state)
{
	assert_int_equal(code_of("cpu/event=0x3c,umask=1,edge/").config[0], 0x4013c);
	assert_int_equal(code_of("cpu/event=0x1c0/").config[0], 0x1000000c0);
	assert_int_equal(code_of("cpu/mem-loads/").config[0], 0x1cd);
	assert_int_equal(code_of("cpu/mem-loads,ldlat=30/pp").config[1], 30);
	assert_int_equal(code_of("cpu/mem-loads,ldlat=30/pp").precise, 2);
	assert_int_equal(code_of("mem-loads:u").config[1], 3);
	assert_int_equal(code_of("cpu/r1a8/k").flags, EVENT_EXCLUDE_USER | EVENT_EXCLUDE_HV);
	assert_int_equal(code_of("cpu/instructions/").type, PERF_TYPE_HARDWARE);
}

static void test_wrong_spellings_say_why(void **state)
{
	static const char *const cases[][2] = {
		{ "cylces:u", "did you mean \"cycles:u\"?" },
		{ "cpi:x", "cpi:x" },
		{ "cpu/umask=0x100/", "too large for the field umask" },
		{ "cpu/umsk=1/", "did you mean \"umask\"?" },
		{ "cpu/event=x/", "needs a number" },
		{ "cpu/../", "no event or field" },
		{ "cpv/event=1/", "did you mean \"cpu\"?" },
		{ "r10000000000", "in no field" },
		{ "cycles:pppp", ":ppp" },
		{ "task-clock:u", "cannot tell user from kernel" },
		{ "bus-cycles", "no such event" },
		{ "simulated-instructions", "use run" },
		{ "intel_pt/event=1/", "tracing" },
		{ "uncore_imc/traffic/", "use -a" },
		{ "sched:sched_switch", "/sys/kernel/tracing" },
		{ "{cycles,instructions", "misplaced" },
	};

	FOREACH(row, cases, ARRAY_SIZE(cases)) {
		char said[1024];

		assert_true(script_start((*row)[0], SPEC(), &script.root) < 0);
		snprintf(said, sizeof(said), "%s; %s", script.err.message, script.err.remedy);
		assert_contains(said, (*row)[1]);
	}
}

static void test_events_beyond_ones_own_tasks_need_the_group(void **state)
{
	static const char *const spellings[] = { "cpu/event=0x3c,any/", "r20003c",
						 "cpu/config=0x20003c/", "{cycles,r20003c}:u",
						 "sched:sched_switch" };
	struct peer member = script.user;

	member.in_system_wide_group = true;
	script_write("kernel/tracing/events/sched/sched_switch/id", "316\n");
	FOREACH(spelling, spellings, ARRAY_SIZE(spellings)) {
		assert_int_equal(script_start(*spelling, SPEC(), &script.user), -EACCES);
		assert_int_equal(script.err.kind, ERROR_NOT_ALLOWED);
		assert_contains(script.err.message, "\"perfmon\"");
		assert_int_equal(script_start(*spelling, SPEC(), &member), 0);
	}
	assert_non_null(script_event(PID, ANY, PERF_TYPE_TRACEPOINT, 316));
	assert_int_equal(script_start("r3c", SPEC(), &script.user), 0);
}

static void test_an_uncore_event_has_its_cpu_and_its_unit(void **state)
{
	assert_int_equal(
		script_start("uncore_imc/traffic/", SPEC(ALL_CPUS, .by_cpu = true), &script.root),
		0);
	assert_int_equal(script_open_events(), 1);
	script_count(script_event(ANY, 0, UNCORE, 4), 10, MS, MS);

	const struct run *run = script_stop();
	assert_value(&run->metrics, "uncore_imc/traffic/", STATUS_COUNTED, 640);
	assert_string_equal(run->metrics.values[0].unit, "B");
	script_value(&run->parts.items[1].metrics, "uncore_imc/traffic/", STATUS_NOT_COUNTED);
}

static void test_names_keep_their_order_and_repeats_are_numbered(void **state)
{
	static const char *const names[] = { "cpi", "cycles", "cycles#2", "r1:u", "r2:u", "loads" };

	assert_int_equal(script_start("cpi,cycles,cycles,{r1,r2}:u,cpu/mem-loads,name=loads/",
				      SPEC(), &script.user),
			 0);
	assert_int_equal(script_event(PID, ANY, PERF_TYPE_RAW, 1)->leader,
			 script_event(PID, ANY, PERF_TYPE_RAW, 2)->leader);

	const struct run *run = script_stop();
	assert_int_equal(run->metrics.n, ARRAY_SIZE(names));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_string_equal(run->metrics.values[i].name, names[i]);
}

static void test_a_group_larger_than_the_pmu_is_split_but_not_its_ratios(void **state)
{
	assert_int_equal(script_start("{cycles,instructions,r1,r2,r3},cpi", SPEC(), &script.user),
			 0);
	assert_int_equal(script_event(PID, ANY, INSTRUCTIONS)->leader,
			 script_event(PID, ANY, CYCLES)->leader);
	assert_int_not_equal(script_event(PID, ANY, PERF_TYPE_RAW, 1)->leader,
			     script_event(PID, ANY, CYCLES)->leader);
	script_stop();
	assert_contains(script.result->warnings.items[0], "counted apart");
}

static void test_the_opener_refuses_what_reads_or_patches_memory(void **state)
{
	const struct probe_types probes = { .kprobe = 8, .uprobe = 9 };
	struct perf_event_attr attr;

	for (uint32_t type = 0; type < 12; type++) {
		const struct open_request request = { .code.type = type, .sample_period = 1 };
		bool is_refused = type == PERF_TYPE_BREAKPOINT || type == 8 || type == 9;

		assert_int_equal(request_to_attr(&request, &probes, &attr),
				 is_refused ? -EPERM : 0);
	}
	assert_int_equal(attr.sample_type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_WEIGHT_STRUCT);
	assert_int_equal(request_to_attr(&(struct open_request){ .mode = OPEN_ALL_MODES + 1 },
					 &probes, &attr),
			 -EPERM);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAIN(test_terms_go_into_their_bits),
		PLAIN(test_wrong_spellings_say_why),
		PLAIN(test_events_beyond_ones_own_tasks_need_the_group),
		PLAIN(test_an_uncore_event_has_its_cpu_and_its_unit),
		PLAIN(test_names_keep_their_order_and_repeats_are_numbered),
		PLAIN(test_a_group_larger_than_the_pmu_is_split_but_not_its_ratios),
		cmocka_unit_test(test_the_opener_refuses_what_reads_or_patches_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
