/* Top-down analysis: each CPU's formulas, hybrids, and shares that cannot be true. */
#include <json-c/json.h>
#include <libgen.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "daemon/pmu/cpu.h"
#include "daemon/pmu/probe.h"
#include "tests/sim/script.h"

#define INTEL "GenuineIntel"
#define AMD "AuthenticAMD"

static void forget_machine(void)
{
	session_free(STEAL(script.session));
	pmus_forget();
	cpu_forget();
	probe_forget();
	script.counters = GROUP_MAX;
}

static void become_x86(const char *vendor, unsigned family, unsigned model)
{
	forget_machine();
	script_x86(vendor, family, model);
}

/* The open event of a term of one kind of core, or NULL. */
static struct scripted_event *event_of_term(size_t kind, const char *name)
{
	const struct plan *plan = session_plan(script.session);
	const struct plan_metrics *terms = &plan->trees[0].kinds[kind].terms;

	FOREACH(term, terms->items, terms->n) {
		if (term->source != SOURCE_EVENT || strcasecmp(term->name, name) != 0)
			continue;

		const struct event_code *code = &plan->events[term->event].event.encodings[0].code;
		return script_event(ANY, ANY, code->type, code->config[0]);
	}
	return NULL;
}

static void count(size_t kind, const char *term, uint64_t n)
{
	script_count(event_of_term(kind, term), n, 0, 0);
}

static void count_fractions(size_t kind, uint64_t retiring, uint64_t bad, uint64_t front,
			    uint64_t back)
{
	count(kind, "TOPDOWN.SLOTS", retiring + bad + front + back);
	count(kind, "PERF_METRICS.RETIRING", retiring);
	count(kind, "PERF_METRICS.BAD_SPECULATION", bad);
	count(kind, "PERF_METRICS.FRONTEND_BOUND", front);
	count(kind, "PERF_METRICS.BACKEND_BOUND", back);
}

static void expect_model(const char *name, size_t n_known)
{
	size_t n = 0;

	assert_int_equal(script_start("topdown2", SPEC(), &script.root), 0);
	assert_string_equal(session_plan(script.session)->trees[0].kinds[0].model->name, name);
	FOREACH(event, script.events, script.n_events)
		event->reading.count += 1000;

	const struct metrics *metrics = &script_stop()->metrics;
	FOREACH(value, metrics->values, metrics->n) {
		if (!value_is_known(value))
			assert_string_equal(value->reason, REASON_NO_CATEGORY);
		n += value_is_known(value);
	}
	assert_int_equal(n, 1 + n_known);
}

static void test_every_models_formulas_are_whole(void **state)
{
	static const struct {
		const char *name, *vendor;
		unsigned family, model, n_known;
	} x86[] = {
		{ "Golden Cove, by events", INTEL, 6, 0x8f, 4 },
		{ "Haswell", INTEL, 6, 0x3c, 4 },
		{ "Broadwell", INTEL, 6, 0x4f, 4 },
		{ "Skylake", INTEL, 6, 0x55, 12 },
		{ "Ice Lake", INTEL, 6, 0x6a, 12 },
		{ "Golden Cove", INTEL, 6, 0xcf, 12 },
		{ "Redwood Cove", INTEL, 6, 0xad, 12 },
		{ "Lion Cove", INTEL, 6, 0xbd, 12 },
		{ "Gracemont", INTEL, 6, 0xbe, 12 },
		{ "Crestmont", INTEL, 6, 0xaf, 12 },
		{ "Zen 4", AMD, 25, 0x61, 13 },
		{ "Zen 5", AMD, 26, 0x2, 13 },
	};
	static const struct {
		const char *name, *midr;
		unsigned n_known;
	} arm[] = {
		{ "Neoverse V1", "411fd401", 4 }, { "Neoverse N2", "410fd490", 4 },
		{ "Neoverse N2", "410fd493", 4 }, { "Neoverse V2", "410fd4f1", 4 },
		{ "Neoverse N3", "410fd8e0", 8 }, { "Neoverse V3", "410fd841", 8 },
	};

	FOREACH(cpu, x86, ARRAY_SIZE(x86)) {
		become_x86(cpu->vendor, cpu->family, cpu->model);
		expect_model(cpu->name, cpu->n_known);
		script_slots("cpu");
	}
	script_write(DEVICES "cpu/cpus", "0-1\n");
	FOREACH(cpu, arm, ARRAY_SIZE(arm)) {
		forget_machine();
		script_arm(cpu->midr);
		expect_model(cpu->name, cpu->n_known);
	}
}

static void test_skymont_is_the_e_core_of_a_newer_hybrid(void **state)
{
	script_slots("cpu_core");
	become_x86(INTEL, 6, 0xbd);
	expect_model("Skymont", 12);
}

static void test_another_cpu_is_told_what_it_has(void **state)
{
	become_x86(AMD, 25, 0x21);
	assert_int_equal(script_start("topdown", SPEC(), &script.user), -ENOENT);
	assert_contains(script.err.message,
			"cannot count topdown: this CPU (AuthenticAMD-25-21-A)");
	assert_contains(script.err.remedy, "stalled-cycles-backend");

	become_x86(INTEL, 6, 0x6a);
	assert_int_equal(script_start("topdown", SPEC(), &script.user), -ENOENT);
	assert_contains(script.err.message, "virtual machine");

	SCOPED(strv) struct strv optional = { 0 };
	strv_add(&optional, "topdown");
	assert_int_equal(script_start("cycles", SPEC(.optional_metrics = optional), &script.user),
			 0);
	script_value(&script_stop()->metrics, "topdown.retiring", STATUS_UNSUPPORTED);
}

static void test_names_keep_their_modifiers_and_come_once(void **state)
{
	static const char *const names[] = {
		"topdown-slots:u",           "topdown.memory-bound:u",   "topdown.retiring:u",
		"topdown.bad-speculation:u", "topdown.frontend-bound:u", "topdown.backend-bound:u"
	};

	script_slots("cpu");
	become_x86(INTEL, 6, 0x8f);
	assert_int_equal(
		script_start("topdown.memory-bound:u,topdown:u,topdown:u", SPEC(), &script.user),
		0);
	assert_int_equal(session_plan(script.session)->n_groups, 1);
	assert_true(event_of_term(0, "TOPDOWN.SLOTS")->request.code.flags & EVENT_EXCLUDE_KERNEL);

	const struct metrics *metrics = &script_stop()->metrics;
	assert_int_equal(metrics->n, ARRAY_SIZE(names));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_string_equal(metrics->values[i].name, names[i]);
}

/* The PMUs are in the order of their names, so the E-cores come first. */
static void count_e_core(void)
{
	count(0, "cycles", 600);
	count(0, "TOPDOWN_RETIRING.ALL", 600);
	count(0, "TOPDOWN_FE_BOUND.ALL", 1500);
	count(0, "TOPDOWN_BE_BOUND.ALL", 600);
}

static void test_a_hybrid_is_weighted_by_slots(void **state)
{
	SCOPED(metrics) struct metrics sum = { 0 };

	script_slots("cpu_core");
	become_x86(INTEL, 6, 0x97);
	assert_int_equal(script_start("topdown", SPEC(.interval_ns = 100 * MS), &script.user), 0);
	count_fractions(1, 600, 0, 100, 300);
	script_advance(100 * MS, 0);
	count_e_core();
	script_advance(200 * MS, 0);

	const struct metrics *totals = &script_stop()->metrics;
	const struct interval *intervals = script.watched.intervals;
	assert_value(&intervals[0].metrics, "topdown.retiring", STATUS_COUNTED, 0.6);
	assert_value(&intervals[1].metrics, "topdown.retiring", STATUS_COUNTED, 0.2);
	assert_value(&intervals[2].metrics, "topdown.retiring", STATUS_NOT_COUNTED, 0);
	assert_value(totals, "topdown-slots", STATUS_COUNTED, 4000);
	assert_value(totals, "topdown.retiring", STATUS_COUNTED, 0.3);
	assert_value(totals, "topdown.frontend-bound", STATUS_COUNTED, 0.4);
	assert_value(&totals->values[0].inputs, "TOPDOWN_FE_BOUND.ALL", STATUS_COUNTED, 1500);

	FOREACH(interval, intervals, script.watched.n_intervals)
		metrics_accumulate(&sum, &interval->metrics);
	metrics_derive(&sum);
	assert_value(&sum, "topdown.retiring", STATUS_COUNTED, 0.3);
}

static void test_each_cpu_of_a_hybrid_has_its_own_shares(void **state)
{
	script_slots("cpu_core");
	become_x86(INTEL, 6, 0x97);
	assert_int_equal(script_start("topdown", SPEC(ALL_CPUS, .by_cpu = true), &script.root), 0);
	count_fractions(1, 600, 0, 100, 300);
	count_e_core();

	const struct run *run = script_stop();
	assert_value(&run->parts.items[0].metrics, "topdown.retiring", STATUS_COUNTED, 0.6);
	assert_value(&run->parts.items[1].metrics, "topdown.retiring", STATUS_COUNTED, 0.2);
	assert_value(&run->metrics, "topdown.retiring", STATUS_COUNTED, 0.3);
}

static const struct metrics *run_zen(uint64_t dispatched, uint64_t backend, uint64_t microcode)
{
	become_x86(AMD, 25, 0x11);
	assert_int_equal(script_start("topdown2", SPEC(), &script.user), 0);
	count(0, "cycles", 1000);
	count(0, "ex_ret_ops", 3000);
	count(0, "de_src_op_disp.all", dispatched);
	count(0, "de_no_dispatch_per_slot.backend_stalls", backend);
	count(0, "ex_ret_ucode_ops", microcode);
	return &script_stop()->metrics;
}

static void test_shares_that_cannot_be_true_are_partial(void **state)
{
	const struct metrics *metrics = run_zen(2994, 3000, 600);
	assert_value(metrics, "topdown.bad-speculation", STATUS_COUNTED, 0);
	assert_value(metrics, "topdown.heavy-operations", STATUS_COUNTED, 0.1);

	metrics = run_zen(2400, 3600, 600);
	assert_value(metrics, "topdown.bad-speculation", STATUS_PARTIAL, -0.1);
	assert_contains(script_value(metrics, "topdown.retiring", STATUS_PARTIAL)->reason,
			"bad-speculation -10.0%");
	script_value(metrics, "topdown.heavy-operations", STATUS_PARTIAL);

	metrics = run_zen(3000, 4800, 600);
	assert_contains(script_value(metrics, "topdown.retiring", STATUS_PARTIAL)->reason,
			"130.0%");

	metrics = run_zen(3000, 3000, 4800);
	assert_value(metrics, "topdown.retiring", STATUS_COUNTED, 0.5);
	assert_value(metrics, "topdown.core-bound", STATUS_COUNTED, 0.5);
	assert_contains(script_value(metrics, "topdown.light-operations", STATUS_PARTIAL)->reason,
			"not 50.0%");
}

static void test_smt_on_skylake_gives_a_user_what_can_be_known(void **state)
{
	script_write("devices/system/cpu/smt/active", "1\n");
	become_x86(INTEL, 6, 0x5e);
	for (int is_root = 0; is_root < 2; is_root++) {
		assert_int_equal(
			script_start("topdown", SPEC(), is_root ? &script.root : &script.user), 0);
		assert_int_equal(event_of_term(0, "INT_MISC.RECOVERY_CYCLES_ANY") != NULL, is_root);
		count(0, "cycles", 1000);
		count(0, "CPU_CLK_UNHALTED.REF_XCLK", 100);
		count(0, "UOPS_RETIRED.RETIRE_SLOTS", 1000);
		count(0, "UOPS_ISSUED.ANY", 1100);

		const struct metrics *metrics = &script_stop()->metrics;
		assert_value(metrics, "topdown.retiring", STATUS_COUNTED, 0.5);
		assert_value(metrics, "topdown.backend-bound",
			     is_root ? STATUS_COUNTED : STATUS_PARTIAL, 0.45);
		if (!is_root)
			assert_contains(metrics_find(metrics, "topdown.bad-speculation")->reason,
					"sibling");
	}
}

/* Our names for the events and the metrics of Linux's tables. */
static const char *ours(const char *name)
{
	static const char *const names[][2] = {
		{ "CPU_CLK_UNHALTED.THREAD", "cycles" },
		{ "CPU_CLK_UNHALTED.CORE", "cycles" },
		{ "ls_not_halted_cyc", "cycles" },
		{ "cpu_cycles", "cycles" },
		{ "topdown-retiring", "PERF_METRICS.RETIRING" },
		{ "topdown-bad-spec", "PERF_METRICS.BAD_SPECULATION" },
		{ "topdown-fe-bound", "PERF_METRICS.FRONTEND_BOUND" },
		{ "topdown-be-bound", "PERF_METRICS.BACKEND_BOUND" },
		{ "topdown-heavy-ops", "PERF_METRICS.HEAVY_OPERATIONS" },
		{ "topdown-br-mispredict", "PERF_METRICS.BRANCH_MISPREDICTS" },
		{ "topdown-fetch-lat", "PERF_METRICS.FETCH_LATENCY" },
		{ "topdown-mem-bound", "PERF_METRICS.MEMORY_BOUND" },
		{ "de_no_dispatch_per_slot.no_ops_from_frontend,cmask=0x6",
		  "cycles_with_no_ops_from_frontend" },
		{ "bad_speculation_mispredicts", "branch_mispredicts" },
		{ "bad_speculation_pipeline_restarts", "machine_clears" },
		{ "backend_bound_cpu", "core_bound" },
		{ "backend_bound_memory", "memory_bound" },
		{ "retiring_fastpath", "light_operations" },
		{ "retiring_microcode", "heavy_operations" },
		{ "frontend_bound_bandwidth", "fetch_bandwidth" },
		{ "frontend_bound_latency", "fetch_latency" },
	};

	FOREACH(pair, names, ARRAY_SIZE(names))
		if (streq(name, (*pair)[0]))
			return (*pair)[1];
	return text_after(name, "tma_") ?: name;
}

static void become_sample(struct json_object *sample)
{
	const char *table = json_object_get_string(json_object_object_get(sample, "table"));
	const char *pmu = json_object_get_string(json_object_object_get(sample, "pmu")) ?: "";

	script_write("devices/system/cpu/smt/active", "%d\n", strstr(table, "skylake") != NULL);
	if (strstr(table, "neoverse")) {
		forget_machine();
		script_write(DEVICES "cpu/cpus", "0-1\n");
		script_arm("410fd490");
	} else if (strstr(table, "amdzen")) {
		become_x86(AMD, strstr(table, "zen4") ? 25 : 26, 0x11);
	} else {
		become_x86(INTEL, 6,
			   streq(pmu, "cpu_atom")     ? 0xbe
			   : strstr(table, "skylake") ? 0xa5
			   : strstr(table, "icelake") ? 0x6a
						      : 0x8f);
	}
}

/* Returns how many percentages it has checked. */
static size_t check_group(struct json_object *group, double tolerance)
{
	struct json_object *expected = json_object_object_get(group, "expected");

	assert_int_equal(script_start("topdown2", SPEC(), &script.root), 0);
	json_object_object_foreach(json_object_object_get(group, "counts"), event, number)
		count(0, ours(event), json_object_get_uint64(number));

	const struct metrics *metrics = &script_stop()->metrics;
	json_object_object_foreach(expected, metric, percent) {
		AUTO_FREE char *name = xasprintf("topdown.%s", ours(metric));

		for (char *c = name; (c = strchr(c, '_'));)
			*c = '-';
		assert_true(value_is_known(metrics_find(metrics, name)));
		assert_near(100 * metrics_find(metrics, name)->number,
			    json_object_get_double(percent), tolerance);
	}
	return json_object_object_length(expected);
}

static void test_the_formulas_give_what_real_cpus_printed(void **state)
{
	char source[] = __FILE__;
	AUTO_FREE char *beside = xasprintf("%s/../../../shared/data", dirname(source));
	AUTO_FREE char *path =
		xasprintf("%s/topdown/real-cpus.json", getenv("PERFMON_SAMPLES") ?: beside);
	struct json_object *file = json_object_from_file(path);
	size_t n_checked = 0;

	if (!file) {
		print_message("SKIP: real CPUs' counts: there is no %s; set PERFMON_SAMPLES\n",
			      path);
		skip();
	}
	script_slots("cpu");

	struct json_object *samples = json_object_object_get(file, "samples");
	for (size_t i = 0; i < json_object_array_length(samples); i++) {
		struct json_object *sample = json_object_array_get_idx(samples, i);
		struct json_object *groups = json_object_object_get(sample, "groups");
		double tolerance =
			json_object_get_double(json_object_object_get(sample, "tolerance"));

		become_sample(sample);
		for (size_t k = 0; k < json_object_array_length(groups); k++)
			n_checked += check_group(json_object_array_get_idx(groups, k),
						 fmax(tolerance, 0.05));
	}
	json_object_put(file);
	assert_true(n_checked >= 79);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAIN(test_every_models_formulas_are_whole),
		HYBRID(test_skymont_is_the_e_core_of_a_newer_hybrid),
		PLAIN(test_another_cpu_is_told_what_it_has),
		PLAIN(test_names_keep_their_modifiers_and_come_once),
		HYBRID(test_a_hybrid_is_weighted_by_slots),
		HYBRID(test_each_cpu_of_a_hybrid_has_its_own_shares),
		PLAIN(test_shares_that_cannot_be_true_are_partial),
		PLAIN(test_smt_on_skylake_gives_a_user_what_can_be_known),
		PLAIN(test_the_formulas_give_what_real_cpus_printed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
