#include "tests/unit/test.h"

#include <ftw.h>
#include <libgen.h>

#include "client/source/doctor/doctor.h"
#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/base/text.h"

#define CPU "/sys/devices/system/cpu"
#define LOOP 100000000

static const struct finding *find(const struct findings *findings, const char *check)
{
	FOREACH(finding, findings->items, findings->n)
		if (streq(finding->check, check))
			return finding;
	return NULL;
}

static void expect(const struct findings *findings, const char *check, enum severity severity,
		   const char *words)
{
	const struct finding *finding = find(findings, check);

	assert_non_null(finding);
	assert_contains(finding->message, words);
	assert_int_equal(finding->severity, severity);
	assert_int_equal(finding->remedy != NULL, severity >= SEVERITY_WARNING);
}

static void test_judgement_of_a_pmu(void **state)
{
	static const struct {
		double instructions, cycles, seconds;
		enum status status;
		enum severity severity;
		const char *words;
	} rows[] = {
		{ LOOP + 20000, 5e7, 0.02, STATUS_COUNTED, SEVERITY_OK, "within 0.02%" },
		{ 395, 2.5e9, 1, STATUS_COUNTED, SEVERITY_PROBLEM, "counted 395 instructions" },
		{ 395, 2.5e9, 1, STATUS_PARTIAL, SEVERITY_PROBLEM, "counted 395 instructions" },
		{ 0, 0, 1, STATUS_COUNTED, SEVERITY_PROBLEM, "counted 0 instructions" },
		{ 2 * LOOP, 5e7, 0.02, STATUS_COUNTED, SEVERITY_PROBLEM, "counted 200000000" },
		{ 0.9 * LOOP, 5e7, 0.02, STATUS_COUNTED, SEVERITY_PROBLEM, "counted 90000000" },
		{ 0.9 * LOOP, 5e7, 0.02, STATUS_SCALED, SEVERITY_OK, "estimated within 10.00%" },
		{ LOOP, 395, 0.02, STATUS_COUNTED, SEVERITY_PROBLEM, "counted 395 cycles" },
		{ LOOP, 1e14, 0.02, STATUS_COUNTED, SEVERITY_PROBLEM, "cycles in 0.020 s" },
		{ 0, 0, 0.02, STATUS_NOT_COUNTED, SEVERITY_PROBLEM, "never ran" },
	};

	FOREACH(row, rows, ARRAY_SIZE(rows)) {
		SCOPED(findings) struct findings findings = { 0 };
		const struct value instructions = { .number = row->instructions,
						    .status = row->status };
		const struct value cycles = { .number = row->cycles };

		findings_judge_pmu(&findings, &(struct loop_trial){ LOOP, row->seconds,
								    &instructions, &cycles });
		expect(&findings, "pmu", SEVERITY_OK, "counters");
		expect(&findings, "pmu-accuracy", row->severity, row->words);
	}
}

static void test_nothing_to_judge(void **state)
{
	const struct value missing = { .status = STATUS_UNSUPPORTED }, there = { .number = 1 };
	SCOPED(findings) struct findings findings = { 0 };

	findings_judge_pmu(&findings, &(struct loop_trial){ LOOP, 1, &missing, &missing });
	expect(&findings, "pmu", SEVERITY_WARNING, "no hardware counters");
	assert_null(find(&findings, "pmu-accuracy"));
	findings_clear(&findings);

	findings_judge_pmu(&findings, &(struct loop_trial){ 0, 1, &there, &there });
	expect(&findings, "pmu-accuracy", SEVERITY_UNKNOWN, "architecture");
}

static void put(const char *root, const char *name, const char *text)
{
	AUTO_FREE char *path = xasprintf("%s%s", root, name), *copy = xstrdup(path);

	assert_int_equal(file_make_directories(dirname(copy), 0700), 0);
	FILE *file = fopen(path, "w");
	assert_non_null(file);
	fprintf(file, "%s\n", text);
	assert_int_equal(fclose(file), 0);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static void test_noise(void **state)
{
	SCOPED(findings) struct findings findings = { 0 };
	char root[] = "/tmp/perfmon-test.XXXXXX";

	assert_non_null(mkdtemp(root));
	doctor_check_noise(root, &findings);
	assert_int_equal(findings_count(&findings, SEVERITY_UNKNOWN), 5);
	findings_clear(&findings);

	put(root, CPU "/online", "0,2");
	put(root, CPU "/cpu0/cpufreq/scaling_governor", "performance");
	put(root, CPU "/cpu2/cpufreq/scaling_governor", "powersave");
	put(root, CPU "/cpufreq/boost", "1");
	put(root, CPU "/smt/active", "1");
	put(root, "/proc/sys/kernel/nmi_watchdog", "1");
	put(root, "/proc/loadavg", "1.75 1.00 0.50 2/300 4242");
	doctor_check_noise(root, &findings);
	expect(&findings, "governor", SEVERITY_WARNING, "powersave on 1 of 2 CPUs");
	expect(&findings, "turbo", SEVERITY_WARNING, "is on");
	expect(&findings, "smt", SEVERITY_WARNING, "is on");
	expect(&findings, "nmi-watchdog", SEVERITY_WARNING, "is on");
	expect(&findings, "load", SEVERITY_WARNING, "1.75 on 2 CPUs");
	findings_clear(&findings);

	put(root, CPU "/cpu2/cpufreq/scaling_governor", "performance");
	put(root, CPU "/intel_pstate/no_turbo", "1");
	put(root, CPU "/smt/active", "0");
	put(root, "/proc/sys/kernel/nmi_watchdog", "0");
	put(root, "/proc/loadavg", "0.05 1.00 0.50 2/300 4242");
	doctor_check_noise(root, &findings);
	assert_int_equal(findings_count(&findings, SEVERITY_OK), 5);
	assert_int_equal(nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_judgement_of_a_pmu),
		cmocka_unit_test(test_nothing_to_judge),
		cmocka_unit_test(test_noise),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
