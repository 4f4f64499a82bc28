#include "tests/unit/test.h"

#include <ftw.h>

#include "client/source/tables/expand.h"
#include "client/source/tables/folder.h"
#include "client/source/tables/split.h"
#include "client/source/tables/vendor.h"
#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/model/formula.h"
#include "common/model/metric.h"

/* Made up, with ' for ". */
static const char plain_table[] =
	"[{'EventName': 'STALL.ANY', 'EventCode': '0xA3', 'UMask': '0x4', 'CounterMask': '4',"
	"  'Invert': '0', 'SampleAfterValue': '1003'},\n"
	"{'EventName': 'FAR.READ', 'EventCode': '0x2a, 0x2b', 'UMask': '1', 'MSRIndex': '0x1a6,0x1a7',"
	"  'MSRValue': '0x10001'},\n"
	"{'EventName': 'INST_RETIRED.ANY', 'UMask': '0x1'},\n"
	"{'EventName': 'UNC_READS', 'EventCode': '4', 'Unit': 'iMC', 'ScaleUnit': '64Bytes'},\n"
	"{'EventName': 'BAD.CODE', 'EventCode': 'seven'},\n"
	"{'MetricName': 'stalled', 'MetricExpr': 'STALL.ANY / clocks', 'ScaleUnit': '100%',"
	"  'MetricGroup': 'Level1;Far'},\n"
	"{'MetricName': 'clocks', 'MetricExpr': 'FAR.READ / 2 if #SMT_on else cycles'},\n"
	"{'MetricName': 'boxes', 'MetricExpr': 'source_count(UNC_READS) * imc_0@event\\\\=1@ / duration_time'},\n"
	"{'MetricName': 'in_kernel', 'MetricExpr': 'cpu@STALL.ANY\\\\,cmask\\\\=1@k'},\n"
	"{'MetricName': 'cost', 'MetricExpr': 'cycles * cpu@FAR.READ@R'},\n"
	"{'MetricName': 'hen', 'MetricExpr': '1 + egg'}, {'MetricName': 'egg', 'MetricExpr': 'hen'},\n"
	"{'MetricName': 'garbled', 'MetricExpr': 'cycles +* 2', 'MetricGroup': 'Level1'},\n"
	"{'MetricName': 'unclosed', 'MetricExpr': 'cycles,\n"
	"{'MetricName': 'after', 'Notes': { 'a': [{}] }, 'MetricExpr': 'BAD.CODE if #no_such else 1'}]";

static const char hybrid_table[] =
	"[{'EventName': 'X', 'EventCode': '1', 'Unit': 'cpu_atom'},"
	"{'EventName': 'X', 'EventCode': '2', 'Unit': 'cpu_core'},"
	"{'MetricName': 'm', 'MetricExpr': 'X / cycles', 'Unit': 'cpu_atom'},"
	"{'MetricName': 'm', 'MetricExpr': 'cpu_core@X@ / n', 'Unit': 'cpu_core'},"
	"{'MetricName': 'n', 'MetricExpr': 'cpu_core@slots@', 'Unit': 'cpu_core'}]";

/* `pmus` is a list with commas; those that start with "cpu" are cores. */
static void make_machine(struct machine_tables *tables, const char *pmus, const char *json)
{
	SCOPED(strv) struct strv names = { 0 };
	struct buffer text = { 0 };

	tables->daemon.host = NEW(struct host);
	metrics_add(&tables->daemon.constants, "smt_on", NULL, 0);
	metric_split_list(pmus, &names);
	FOREACH(name, names.items, names.n)
		*PUSH(tables->daemon.pmus, tables->daemon.n_pmus) =
			(struct described_pmu){ .name = xstrdup(*name),
						.is_core = text_after(*name, "cpu") };
	for (const char *c = json; *c; c++)
		buffer_putc(&text, (char)(*c == '\'' ? '"' : *c));
	table_add_text(&tables->table, "made-up.json", &text, NULL, NULL);
	table_sort(&tables->table);
}

/* The names that go to the daemon, each with its unescaped formula and unit, or its reason. */
static char *rewritten(struct machine_tables *tables, const char *list)
{
	SCOPED(start_spec) struct start_spec spec = { 0 };
	struct buffer text = { 0 };
	struct error err;

	metric_split_list(list, &spec.metrics);
	if (vendor_rewrite(tables, &spec, &err) < 0)
		return xasprintf("error: %s", err.message);
	FOREACH(name, spec.metrics.items, spec.metrics.n) {
		buffer_printf(&text, "%s%s", text.size ? "; " : "", *name);
		FOREACH(formula, spec.formulas, spec.n_formulas) {
			if (!streq(formula->name, *name))
				continue;
			buffer_puts(&text, formula->reason ? " ? " : " = ");
			for (const char *c = formula->reason ?: formula->formula; *c; c++)
				buffer_append(&text, c, *c != '\\');
			if (formula->unit && formula->unit[0])
				buffer_printf(&text, " [%s]", formula->unit);
		}
	}
	return buffer_steal(&text);
}

static void expect_rewritten(struct machine_tables *tables, const char *list, const char *expected)
{
	AUTO_FREE char *text = rewritten(tables, list);

	assert_string_equal(text, expected);
}

static void expect_words(struct machine_tables *tables, const char *list, const char *words)
{
	AUTO_FREE char *text = rewritten(tables, list);

	assert_contains(text, words);
}

#define PLAIN_PMUS "cpu,uncore_imc_0,uncore_imc_1,uncore_imc_free_running_0"

static void test_events_become_encodings(void **state)
{
	SCOPED(machine_tables) struct machine_tables t = { 0 };

	make_machine(&t, PLAIN_PMUS, plain_table);
	expect_rewritten(
		&t, "cycles,stall.any:u,sched:sched_switch,unknown",
		"cycles; cpu/event=0xa3,umask=0x4,cmask=0x4,name=stall.any:u/u; sched:sched_switch; unknown");
	expect_rewritten(&t, "FAR.READ",
			 "cpu/event=0x2a,umask=0x1,offcore_rsp=0x10001,name=FAR.READ/");
	expect_rewritten(&t, "{cycles,inst_retired.any}:k",
			 "{cycles:k,cpu/event=0xc0,name=inst_retired.any:k/k}");
	expect_rewritten(&t, "cpu/STALL.ANY,cmask=1,name=mine/",
			 "cpu/event=0xa3,umask=0x4,cmask=1,name=mine/");
	expect_rewritten(&t, "UNC_READS",
			 "UNC_READS = uncore_imc@event=0x4,name=UNC_READS@ * 64 [Bytes]");
	expect_words(&t, "BAD.CODE", "error: made-up.json, line 5: BAD.CODE: its EventCode");
	expect_words(&t, "{stalled,cycles}", "error: stalled is a metric");
}

static void test_metrics_are_written_out(void **state)
{
	SCOPED(machine_tables) struct machine_tables t = { 0 };

	make_machine(&t, PLAIN_PMUS, plain_table);
	expect_rewritten(
		&t, "STALLED:u,far:u",
		"stalled:u = cpu@event=0xa3,umask=0x4,cmask=0x4,name=STALL.ANY:u@u / cycles:u * 100 [%]");
	expect_rewritten(&t, "boxes", "boxes = 2 * uncore_imc_0@event=1@ / wall-clock");
	expect_rewritten(&t, "in_kernel",
			 "in_kernel = cpu@event=0xa3,umask=0x4,cmask=1,name=STALL.ANY:cmask=1:k@k");
	expect_words(&t, "in_kernel:u", "? it counts an event with :k");
	expect_words(&t, "cost", "? it needs the retirement latency of FAR.READ");
	dict_set(&t.latencies, "FAR.READ", "12.5");
	expect_rewritten(&t, "cost", "cost = cycles * 12.5");
}

static void test_a_fault_loses_one_metric(void **state)
{
	SCOPED(machine_tables) struct machine_tables t = { 0 };

	make_machine(&t, PLAIN_PMUS, plain_table);
	expect_words(&t, "Level1",
		     "garbled ? made-up.json, line 12: garbled: expected a number or a name");
	expect_words(&t, "Level1", "; stalled = ");
	expect_words(&t, "hen",
		     "hen ? made-up.json, line 11: hen: it is defined in terms of itself");
	expect_words(&t, "unclosed",
		     "unclosed ? made-up.json, line 13: unclosed: in its entry: invalid JSON");
	expect_words(&t, "after", "after ? made-up.json, line 5: BAD.CODE");
}

static void test_deep_and_huge_metrics_are_refused(void **state)
{
	SCOPED(machine_tables) struct machine_tables t = { 0 };
	SCOPED(buffer) struct buffer json = { 0 };

	for (int i = 0; i < 100; i++)
		buffer_printf(&json,
			      "{'MetricName': 'deep%d', 'MetricExpr': 'deep%d'}"
			      "{'MetricName': 'wide%d', 'MetricExpr': 'wide%d * wide%d'}",
			      i, i + 1, i, i + 1, i + 1);
	make_machine(&t, "cpu", json.data);
	expect_words(&t, "deep0", "nested in more than 32");
	expect_words(&t, "wide70", "longer than 524288");
}

static void test_each_kind_of_core_has_its_own_rows(void **state)
{
	SCOPED(machine_tables) struct machine_tables both = { 0 }, one = { 0 };

	make_machine(&both, "cpu_core,cpu_atom", hybrid_table);
	expect_rewritten(&both, "x:u", "cpu_atom/event=0x1,name=x:u/u+cpu_core/event=0x2/u");
	expect_rewritten(
		&both, "m,n",
		"cpu_atom/m/ = cpu_atom@event=0x1,name=cpu_atom:X@ / cpu_atom@cycles@; "
		"cpu_core/m/ = cpu_core@event=0x2,name=cpu_core:X@ / cpu_core@slots@; n = cpu_core@slots@");
	expect_rewritten(&both, "cpu_atom/X/", "cpu_atom/X/ = cpu_atom@event=0x1,name=cpu_atom:X@");
	expect_words(&both, "cpu_core/m/u",
		     "cpu_core/m/u = cpu_core@event=0x2,name=cpu_core:X:u@u");

	make_machine(&one, "cpu", hybrid_table);
	expect_rewritten(&one, "X,m",
			 "cpu/event=0x2,name=X/; m = cpu@event=0x2,name=X@ / cpu@slots@");
}

static void test_cpu_ids(void **state)
{
	assert_true(cpu_id_matches("GenuineIntel-6-9A-4", "GenuineIntel-6-(97|9A)"));
	assert_true(cpu_id_matches("GenuineIntel-6-55-4", "GenuineIntel-6-55-[01234]"));
	assert_false(cpu_id_matches("GenuineIntel-6-55-7", "GenuineIntel-6-55-[01234]"));
	assert_false(cpu_id_matches("GenuineIntel-6-9A-4", "GenuineIntel-6-9"));
	assert_true(
		cpu_id_matches("AuthenticAMD-23-8-2", "AuthenticAMD-23-([12][0-9A-F]|[0-9A-F])"));
	assert_false(
		cpu_id_matches("AuthenticAMD-23-31-0", "AuthenticAMD-23-([12][0-9A-F]|[0-9A-F])"));
	assert_true(cpu_id_matches("0x00000000411fd490", "0x410fd493"));
	assert_false(cpu_id_matches("0x00000000410fd492", "0x410fd493"));
	assert_false(cpu_id_matches("0x00000000410fd4f3", "0x410fd493"));
}

static void test_metrics_are_split_to_fit_the_counters(void **state)
{
	SCOPED(start_spec) struct start_spec spec = { 0 };
	SCOPED(strv) struct strv joined = { 0 };
	AUTO_FREE char *name = xstrdup("big"), *text = xstrdup("r1 + r2 + r3 + r4 / wall\\-clock");
	AUTO_FREE struct strv *lists = NULL;

	start_spec_add_formula(&spec, &(struct formula_spec){ .name = name, .formula = text });
	metric_split_list("task-clock,cpi,{r5,r6},big,cycles,r7,r8,r9,page-faults", &spec.metrics);

	size_t n = split_metrics(&spec, 3, &lists);
	FOREACH(list, lists, n) {
		AUTO_FREE char *names = strv_join(list, ",");

		strv_add(&joined, names);
		strv_clear(list);
	}
	AUTO_FREE char *all = strv_join(&joined, " ");
	assert_string_equal(all, "task-clock,cpi,cycles,r7,page-faults {r5,r6},r8 big r9");
}

static size_t n_formulas;

static int parse_formulas_of(const char *path, const struct stat *status, int type,
			     struct FTW *place)
{
	static const char *const keys[] = { "MetricExpr", "MetricThreshold" };
	SCOPED(table) struct table table = { 0 }, standards = { 0 };
	AUTO_FREE char *architecture = xstrdup(path);
	char *below = strstr(architecture, "/arm64/");
	struct error err;

	if (type != FTW_D)
		return 0;
	if (below) {
		below[strlen("/arm64")] = '\0';
		table_add(&standards, architecture, NULL, NULL);
		table_sort(&standards);
	}
	table_add(&table, path, NULL, &standards);
	FOREACH(row, table.rows, table.n_rows) {
		if (row->is_metric && table_row_load(row, &err) < 0)
			fail_msg("%s: %s: %s", row->path, row->name, err.message);
		FOREACH(key, keys, ARRAY_SIZE(keys)) {
			AUTO(formula) struct formula *formula = NULL;
			const char *text = dict_get(&row->fields, *key);

			if (text && formula_parse(text, &formula, &err) < 0)
				fail_msg("%s: %s: %s", row->path, row->name, err.message);
			n_formulas += text != NULL;
		}
	}
	return 0;
}

static void test_every_formula_of_linux_parses(void **state)
{
	const char *cache = getenv("XDG_CACHE_HOME");
	char folder[PATH_MAX], mapfile[PATH_MAX + 32];

	snprintf(folder, sizeof(folder), "%s%s/perfmond/pmu-events", cache ?: getenv("HOME") ?: "", cache ? "" : "/.cache");
	snprintf(mapfile, sizeof(mapfile), "%s/x86/mapfile.csv", folder);
	if (access(mapfile, R_OK) < 0) {
		print_message("no tables: " TABLES_COMMAND " --tables %s\n", folder);
		skip();
	}
	assert_int_equal(nftw(folder, parse_formulas_of, 16, 0), 0);
	print_message("%zu formulas and thresholds\n", n_formulas);
	assert_true(n_formulas > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_events_become_encodings),
		cmocka_unit_test(test_metrics_are_written_out),
		cmocka_unit_test(test_a_fault_loses_one_metric),
		cmocka_unit_test(test_deep_and_huge_metrics_are_refused),
		cmocka_unit_test(test_each_kind_of_core_has_its_own_rows),
		cmocka_unit_test(test_cpu_ids),
		cmocka_unit_test(test_metrics_are_split_to_fit_the_counters),
		cmocka_unit_test(test_every_formula_of_linux_parses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
