/* The PMUs of real machines: hybrids, slots, the watchdog, uncore boxes, guests and filters. */
#include "common/base/alloc.h"
#include "common/base/text.h"
#include "daemon/pmu/catalog.h"
#include "daemon/pmu/cpu.h"
#include "daemon/pmu/probe.h"
#include "tests/sim/script.h"

#define __PERFMON_PERF_EVENT_H__ /* NOLINT(bugprone-reserved-identifier) */
#include <perfmon/pfmlib_perf_event.h>

#define M UINT64_C(1000000)
#define SLOTS 0x400
#define RETIRING 0x8000
#define BOX(n) (UNCORE + 10 + (n))
#define BRANCHES PERF_COUNT_HW_BRANCH_INSTRUCTIONS
#define L1_MISSES(pmu) PERF_TYPE_HW_CACHE, (uint64_t)(pmu) << PERF_PMU_TYPE_SHIFT | 0x10000

/* This stands in for libpfm4's, which knows only the CPU that the test runs on. */
int pfm_get_os_event_encoding(const char *str, int dfl_plm, pfm_os_t os, void *args)
{
	struct perf_event_attr *attr = ((pfm_perf_encode_arg_t *)args)->attr;

	if (strstr(str, "unc_m_cas_count.rd")) {
		attr->type = BOX(0);
		attr->config = 0x304;
		return PFM_SUCCESS;
	}
	if (!text_after(str, "retired_ops"))
		return PFM_ERR_NOTFOUND;
	attr->type = PERF_TYPE_RAW;
	attr->config = 0xc1;
	attr->exclude_host = strstr(str, ":mg") != NULL;
	attr->exclude_guest = !attr->exclude_host;
	return PFM_SUCCESS;
}

static const struct catalog_entry *offer(const char *name)
{
	size_t n;
	const struct catalog_entry *entries = catalog_get(&n);

	FOREACH(entry, entries, n)
		if (streq(entry->name, name))
			return entry;
	return NULL;
}

static uint32_t pmu_of(const struct open_request *request)
{
	const struct event_code *code = &request->code;

	return code->type == PERF_TYPE_HARDWARE || code->type == PERF_TYPE_HW_CACHE
		       ? (uint32_t)(code->config[0] >> PERF_PMU_TYPE_SHIFT)
		       : code->type;
}

static int slots_must_lead(const struct open_request *group, size_t position)
{
	uint64_t config = group[position].code.config[0];

	for (size_t i = 0; i < position; i++)
		if (config >= SLOTS && group[i].code.config[0] == config)
			return -EINVAL;
	return config >= RETIRING && group->code.config[0] != SLOTS ? -EINVAL : 0;
}

static void test_slots_lead_the_fractions_however_they_are_asked_for(void **state)
{
	static const char *const lists[] = { "topdown-retiring", "{slots,topdown-retiring}",
					     "{topdown-retiring,cycles,slots}",
					     "topdown-fe-bound,cpu/topdown-retiring/,slots" };

	script_slots("cpu");
	script.refuses = slots_must_lead;
	FOREACH(list, lists, ARRAY_SIZE(lists)) {
		assert_int_equal(script_start(*list, SPEC(), &script.user), 0);
		assert_int_equal(script_event(PID, ANY, P_CORE, RETIRING)->leader,
				 script_event(PID, ANY, P_CORE, SLOTS)->leader);
		assert_int_equal(session_plan(script.session)->n_groups, 1);
		assert_int_equal(session_plan(script.session)->warnings.n, 0);
	}
	assert_null(offer("cpu/topdown-retiring/")->reason);

	/* A repeat, and another mode, each need slots of their own. */
	assert_int_equal(script_start("topdown-retiring,topdown-retiring,topdown-fe-bound:u",
				      SPEC(), &script.user),
			 0);
	const struct plan *plan = session_plan(script.session);
	assert_int_equal(plan->n_groups, 3);
	FOREACH(group, plan->groups, plan->n_groups)
		assert_int_equal(group->codes[0].flags, group->codes[1].flags);
}

static void test_fractions_are_read_every_few_seconds_without_intervals(void **state)
{
	script_slots("cpu");
	assert_int_equal(script_start("topdown-retiring", SPEC(), &script.user), 0);
	script.reads = 0;
	script_advance(60 * NS_PER_S, 0);
	assert_in_range(script.reads, 12, 60);
}

static int e_cores_lack_cache_events(const struct open_request *group, size_t position)
{
	return group[position].code.type == PERF_TYPE_HW_CACHE && pmu_of(&group[position]) == E_CORE
		       ? -ENOENT
		       : 0;
}

/* The thread spends so long on each kind of core. */
static void run_on_kinds(uint64_t p_ns, uint64_t e_ns)
{
	FOREACH(event, script.events, script.n_events)
		if (event->is_open && (event->request.code.flags & EVENT_PINNED))
			script_count(event, 1, p_ns + e_ns,
				     pmu_of(&event->request) == P_CORE ? p_ns : e_ns);
}

static void test_a_hybrid_counts_an_event_that_one_kind_lacks(void **state)
{
	static const struct {
		uint64_t p_ms, e_ms, running_ms;
		enum status status;
		double number;
	} cases[] = { { 100, 0, 100, STATUS_COUNTED, 70 },
		      { 100, 0, 50, STATUS_SCALED, 140 },
		      { 100, 300, 100, STATUS_PARTIAL, 70 },
		      { 100, 300, 50, STATUS_PARTIAL, 140 } };

	script.refuses = e_cores_lack_cache_events;
	FOREACH(row, cases, ARRAY_SIZE(cases)) {
		assert_int_equal(script_start("L1-dcache-load-misses", SPEC(), &script.user), 0);
		run_on_kinds(row->p_ms * MS, row->e_ms * MS);
		script_count(script_event(PID, ANY, L1_MISSES(P_CORE)), 70,
			     (row->p_ms + row->e_ms) * MS, row->running_ms * MS);
		assert_value(&script_stop()->metrics, "L1-dcache-load-misses", row->status,
			     row->number);
	}

	assert_int_equal(script_start("L1-dcache-load-misses,cpu_core/branches/", SPEC(ALL_CPUS),
				      &script.root),
			 0);
	script_count(script_event(ANY, 0, L1_MISSES(P_CORE)), 70, MS, MS);
	assert_value(&script_stop()->metrics, "L1-dcache-load-misses", STATUS_PARTIAL, 70);
	assert_value(&script_stop()->metrics, "cpu_core/branches/", STATUS_COUNTED, 0);
}

static int no_e_cores(const struct open_request *group, size_t position)
{
	return pmu_of(&group[position]) == E_CORE ? -ENOMEM : 0;
}

static void test_a_hybrid_model_without_e_cores_is_like_any_other(void **state)
{
	script_write(DEVICES "cpu_atom/cpus", "\n");
	script_write(DEVICES "cpu_core/cpus", "0-1\n");
	script.refuses = no_e_cores;
	assert_true(probe_has_hardware());
	assert_int_equal(script_start("cpi,cycles", SPEC(), &script.user), 0);
	script_count(script_event(PID, ANY, ON(P_CORE, 0)), 300 * M, 100 * MS, 50 * MS);
	script_count(script_event(PID, ANY, ON(P_CORE, 1)), 100 * M, 0, 0);
	assert_value(&script_stop()->metrics, "cpi", STATUS_SCALED, 3);
	assert_value(&script_stop()->metrics, "cycles", STATUS_SCALED, 600 * M);

	assert_int_equal(script_start("cpu_atom/cycles/", SPEC(), &script.user), -ENOENT);
	assert_contains(script.err.message, "no CPUs");
}

static void test_each_kind_of_a_hybrid_is_scaled_by_its_own_time(void **state)
{
	assert_int_equal(script_start("branches,r1,r2,r3,r4,r5", SPEC(), &script.user), 0);
	run_on_kinds(500 * MS, 500 * MS);
	script_count(script_event(PID, ANY, ON(P_CORE, BRANCHES)), 400, 1000 * MS, 400 * MS);
	script_count(script_event(PID, ANY, ON(E_CORE, BRANCHES)), 400, 1000 * MS, 200 * MS);
	assert_value(&script_stop()->metrics, "branches", STATUS_SCALED, 500 + 1000);

	/* Without multiplexing, no counter is spent on that. */
	assert_int_equal(script_start("cpi", SPEC(), &script.user), 0);
	assert_int_equal(session_plan(script.session)->n_timers, 0);
}

static void test_a_raw_code_on_a_hybrid_says_that_it_is_a_sum(void **state)
{
	assert_int_equal(script_start("r12,cpu_core/event=1,name=both/+cpu_atom/event=2/", SPEC(),
				      &script.user),
			 0);
	script_count(script_event(PID, ANY, P_CORE, 1), 5, 2 * MS, MS);
	script_count(script_event(PID, ANY, E_CORE, 2), 7, 2 * MS, MS);

	const struct value *raw = script_value(&script_stop()->metrics, "r12", STATUS_COUNTED);
	assert_contains(raw->reason, "another event");
	assert_int_equal(raw->n_readings, 2);
	assert_value(&script_stop()->metrics, "both", STATUS_COUNTED, 12);
	assert_int_equal(script_start("cpu_core/event=1/+cpu_core/event=2/", SPEC(), &script.user),
			 -EINVAL);
}

static int no_extended_type(const struct open_request *group, size_t position)
{
	return group[position].code.type == PERF_TYPE_HARDWARE && pmu_of(&group[position]) ? -ENOENT
											   : 0;
}

static void test_an_arm_hybrid_on_an_old_kernel_uses_its_listed_events(void **state)
{
	script_write(DEVICES "cpu_core/events/cpu_cycles", "event=0x0011\n");
	script_write(DEVICES "cpu_atom/events/cpu_cycles", "event=0x0011\n");
	script_write(DEVICES "cpu_core/events/inst_retired", "event=0x0008\n");
	script_write(DEVICES "cpu_atom/events/inst_retired", "event=0x0008\n");
	script.refuses = no_extended_type;
	assert_int_equal(script_start("cpi", SPEC(), &script.user), 0);
	script_count(script_event(PID, ANY, P_CORE, 0x11), 2 * M, 2 * MS, MS);
	script_count(script_event(PID, ANY, P_CORE, 0x08), M, 0, 0);
	script_count(script_event(PID, ANY, E_CORE, 0x11), 4 * M, 2 * MS, MS);
	script_count(script_event(PID, ANY, E_CORE, 0x08), M, 0, 0);
	assert_value(&script_stop()->metrics, "cpi", STATUS_COUNTED, 3);
}

static void test_groups_leave_the_watchdog_its_counter(void **state)
{
	script_write("sys/kernel/nmi_watchdog", "1\n");
	assert_int_equal(probe_counters(pmus_get()->cores[0]), 3);
	assert_int_equal(script_start("{r1,r2,r3}", SPEC(), &script.user), 0);
	assert_int_equal(session_plan(script.session)->n_groups, 1);

	assert_int_equal(script_start("{r1,r2,r3,r4}", SPEC(), &script.user), 0);
	assert_int_equal(session_plan(script.session)->n_groups, 4);
	script_count(script_event(PID, ANY, P_CORE, 1), 0, MS, 0);
	assert_contains(script_value(&script_stop()->metrics, "r1", STATUS_NOT_COUNTED)->reason,
			"nmi_watchdog=0");
	assert_contains(script.result->warnings.items[0], "nmi_watchdog=0");
}

/* Arm's driver looks for no counter for a leader that is off, and is not to be enabled on exec. */
static int arm_counts_enabled_events(const struct open_request *group, size_t position)
{
	return position + !!(group->mode & OPEN_ON_EXEC) > 4 ? -EINVAL : 0;
}

static void test_a_group_is_probed_as_it_will_run(void **state)
{
	script.counters = 100;
	script.refuses = arm_counts_enabled_events;
	assert_int_equal(script_start("{r1,r2,r3,r4,r5}", SPEC(), &script.user), 0);
	assert_int_equal(session_plan(script.session)->n_groups, 5);
}

static void add_boxes(unsigned n)
{
	for (unsigned i = 0; i < n; i++) {
		AUTO_FREE char *name = xasprintf("uncore_cha_%u", i);

		script_pmu(name, BOX(i), "cpumask", "0");
	}
	script_pmu("uncore_cha_free_running_0", BOX(n), "cpumask", "0");
}

static void test_an_uncore_event_is_the_sum_of_all_its_boxes(void **state)
{
	static const char *const names[] = { "uncore_cha/event=4,umask=3/", "cha/event=4,umask=3/",
					     "uncore_cha_?/event=4,umask=3/",
					     "unc_m_cas_count.rd" };

	add_boxes(6);
	FOREACH(name, names, ARRAY_SIZE(names)) {
		assert_int_equal(script_start(*name, SPEC(ALL_CPUS), &script.root), 0);
		assert_int_equal(script_open_events(), 6);
		/* The last box shares its counters. */
		for (unsigned i = 0; i < 6; i++)
			script_count(script_event(ANY, 0, BOX(i), 0x304), 10, 2 * MS,
				     i == 5 ? MS : 2 * MS);
		assert_value(&script_stop()->metrics, *name, STATUS_SCALED, 70);
	}
	assert_int_equal(
		script_start("skx_unc_imc0::unc_m_cas_count.rd", SPEC(ALL_CPUS), &script.root), 0);
	assert_int_equal(script_open_events(), 1);
}

static void test_many_boxes_give_one_reading(void **state)
{
	add_boxes(70);
	assert_int_equal(script_start("uncore_cha/event=1/", SPEC(ALL_CPUS), &script.root), 0);
	assert_int_equal(script_open_events(), 70);
	assert_int_equal(script_stop()->metrics.values[0].n_readings, 1);
	assert_string_equal(script_stop()->metrics.values[0].readings[0].pmu, "uncore_cha");
}

static void test_a_package_is_counted_once_through_any_of_its_cpus(void **state)
{
	static const char *const lists[] = { "1", "1-2", "0-2", "2,4-5" };

	script_pmu("power", BOX(0), "cpumask", "0,3");
	script_write("devices/system/cpu/online", "0-5\n");
	for (int cpu = 0; cpu < 6; cpu++) {
		AUTO_FREE char *path =
			xasprintf("devices/system/cpu/cpu%d/topology/package_cpus_list", cpu);

		script_write(path, "%s\n", cpu < 3 ? "0-2" : "3-5");
	}
	FOREACH(list, lists, ARRAY_SIZE(lists)) {
		assert_int_equal(script_start("power/event=2/", SPEC(.target.cpus = (char *)*list),
					      &script.root),
				 0);
		assert_int_equal(script_open_events(), strchr(*list, ',') ? 2 : 1);
		script_count(script_event(ANY, ANY, BOX(0), 2), 50, MS, MS);
		assert_value(&script_stop()->metrics, "power/event=2/", STATUS_COUNTED, 50);
		assert_contains(script_stop()->metrics.values[0].reason, "whole package");
	}
}

static int guests_must_be_left_out(const struct open_request *group, size_t position)
{
	const struct event_code *code = &group[position].code;

	return code->type != PERF_TYPE_SOFTWARE && !(code->flags & EVENT_EXCLUDE_GUEST)
		       ? -EOPNOTSUPP
		       : 0;
}

static void test_guests_are_counted_unless_the_name_or_the_pmu_says_otherwise(void **state)
{
	static const struct {
		const char *name;
		unsigned flags;
	} cases[] = {
		{ "cycles", 0 },
		{ "cycles:G", EVENT_EXCLUDE_HOST },
		{ "cycles:H", EVENT_EXCLUDE_GUEST },
		{ "cycles:p", EVENT_EXCLUDE_GUEST },
		{ "cpu/event=1/kG", EVENT_EXCLUDE_HOST | EVENT_EXCLUDE_USER | EVENT_EXCLUDE_HV },
		{ "retired_ops", 0 },
		{ "retired_ops:mg=1", EVENT_EXCLUDE_HOST },
		{ "retired_ops:mh", EVENT_EXCLUDE_GUEST },
	};

	FOREACH(row, cases, ARRAY_SIZE(cases)) {
		assert_int_equal(script_start(row->name, SPEC(ALL_CPUS), &script.root), 0);
		assert_int_equal(session_plan(script.session)->groups[0].codes[0].flags,
				 row->flags);
	}

	probe_forget();
	script.refuses = guests_must_be_left_out;
	assert_int_equal(script_start("cycles", SPEC(), &script.user), 0);
	assert_contains(script_stop()->metrics.values[0].reason, "virtual machines");
}

static int docker(const struct open_request *group, size_t position)
{
	return -EPERM;
}

static void test_a_seccomp_filter_is_named(void **state)
{
	script.refuses = docker;
	script_write("self/status", "Name:\tperfmond\nSeccomp:\t2\n");
	assert_int_equal(script_start(NULL, SPEC(), &script.root), -EACCES);
	assert_int_equal(script.err.cause, CAUSE_SECCOMP);
	assert_contains(script.err.message, "seccomp");
	assert_contains(script.err.remedy, "wall-clock");
	assert_int_equal(script_start("wall-clock", SPEC(), &script.root), 0);

	script_write("self/status", "Name:\tperfmond\nSeccomp:\t0\n");
	assert_int_equal(script_start(NULL, SPEC(), &script.root), -EACCES);
	assert_int_equal(script.err.cause, CAUSE_PARANOID);
}

static void test_cache_misses_say_which_cache(void **state)
{
	script_x86("AuthenticAMD", 25, 0x11);
	assert_string_equal(cpu_identify()->id, "AuthenticAMD-25-11-A");
	assert_contains(offer("cache-misses")->description, "level 2");
	assert_contains(offer("cache-miss-rate")->description, "level 2");
	assert_int_equal(script_start("cache-misses", SPEC(), &script.user), 0);
	assert_contains(script_stop()->metrics.values[0].reason, "level 2");
}

static void test_a_new_pmu_is_known_after_a_reload_that_a_session_outlives(void **state)
{
	assert_int_equal(script_start("uncore_imc/traffic/", SPEC(ALL_CPUS), &script.root), 0);
	script_pmu("power", BOX(0), "cpumask", "0");
	assert_null(offer("power/traffic/"));
	catalog_rebuild();
	assert_null(offer("power/traffic/")->reason);
	assert_string_equal(script_stop()->metrics.values[0].readings[0].pmu, "uncore_imc");
	assert_int_equal(script_start("power/traffic/", SPEC(ALL_CPUS), &script.root), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAIN(test_slots_lead_the_fractions_however_they_are_asked_for),
		PLAIN(test_fractions_are_read_every_few_seconds_without_intervals),
		HYBRID(test_a_hybrid_counts_an_event_that_one_kind_lacks),
		HYBRID(test_a_hybrid_model_without_e_cores_is_like_any_other),
		HYBRID(test_each_kind_of_a_hybrid_is_scaled_by_its_own_time),
		HYBRID(test_a_raw_code_on_a_hybrid_says_that_it_is_a_sum),
		HYBRID(test_an_arm_hybrid_on_an_old_kernel_uses_its_listed_events),
		PLAIN(test_groups_leave_the_watchdog_its_counter),
		PLAIN(test_a_group_is_probed_as_it_will_run),
		PLAIN(test_an_uncore_event_is_the_sum_of_all_its_boxes),
		PLAIN(test_many_boxes_give_one_reading),
		PLAIN(test_a_package_is_counted_once_through_any_of_its_cpus),
		PLAIN(test_guests_are_counted_unless_the_name_or_the_pmu_says_otherwise),
		PLAIN(test_a_seccomp_filter_is_named),
		PLAIN(test_cache_misses_say_which_cache),
		PLAIN(test_a_new_pmu_is_known_after_a_reload_that_a_session_outlives),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
