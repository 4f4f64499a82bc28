#include "client/cli/bench_options.h"

#include "client/source/command/assignment.h"
#include "common/base/alloc.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "common/model/metric.h"

#define AT(field) offsetof(struct bench_options, field)
#define DEFAULT_MIN_RUNS 10

static int set_runs_or_metrics(void *field, char *const *values, struct error *err)
{
	struct bench_options *options = field;

	if (values[0][0] && !values[0][strspn(values[0], "0123456789")])
		return flag_positive(&options->min_runs, values, err);
	return flag_metrics(&options->metrics, values, err);
}

static int set_list(void *field, char *const *values, struct error *err)
{
	return parameters_add_list(field, values[0], values[1], err);
}

static int set_scan(void *field, char *const *values, struct error *err)
{
	const char **scan = field;

	if (scan[0])
		return error_set(err, -EINVAL, "it can be given once; use -L for more parameters");
	for (int i = 0; i < 3; i++)
		scan[i] = values[i];
	return 0;
}

static int set_no_shell(void *field, char *const *values, struct error *err)
{
	*(const char **)field = "none";
	return 0;
}

static int set_show_output(void *field, char *const *values, struct error *err)
{
	strv_clear(field);
	strv_add(field, "inherit");
	return 0;
}

static int set_ignored(void *field, char *const *values, struct error *err)
{
	struct ignored_failures *ignored = field;
	AUTO_FREE char *list = xstrdup(values[0]);

	*ignored =
		(struct ignored_failures){ .any = true,
					   .all = !list || !*list || streq(list, "all-non-zero") };
	for (char *rest = ignored->all ? NULL : list; rest;) {
		uint64_t status;

		if (parse_u64(text_trim(strsep(&rest, ",")), &status) < 0 ||
		    status >= ARRAY_SIZE(ignored->statuses))
			return error_set(
				err, -EINVAL,
				"\"%s\" is neither all-non-zero nor exit statuses such as 1,2",
				values[0]);
		ignored->statuses[status] = true;
	}
	return 0;
}

static int set_sort(void *field, char *const *values, struct error *err)
{
	*(bool *)field = streq(values[0], "mean-time");
	if (*(bool *)field || streq(values[0], "auto") || streq(values[0], "command"))
		return 0;
	return error_set(err, -EINVAL, "\"%s\" is not auto, command or mean-time", values[0]);
}

static int set_output(void *field, char *const *values, struct error *err)
{
	const char *where = values[0];

	if (strchr(where, '/') || streq(where, "null") || streq(where, "pipe") ||
	    streq(where, "inherit"))
		return flag_strings(field, values, err);
	error_fill(err, ERROR_LOCAL, "", "\"%s\" is not null, pipe, inherit or a path", where);
	return error_advise(err, -EINVAL,
			    "write ./%s for the command's output, or -o %s for the result", where,
			    where);
}

static int set_cpus(void *field, char *const *values, struct error *err)
{
	if (cpulist_parse(values[0], field) < 0)
		return error_set(err, -EINVAL, "\"%s\" is not a list of CPUs such as 0,2-3",
				 values[0]);
	return 0;
}

static int set_style(void *field, char *const *values, struct error *err)
{
	static const struct {
		const char *name;
		struct bench_style style;
	} styles[] = {
		{ "auto", { CHOICE_AUTO, CHOICE_AUTO, false } },
		{ "basic", { CHOICE_NO, CHOICE_NO, false } },
		{ "full", { CHOICE_YES, CHOICE_YES, false } },
		{ "nocolor", { CHOICE_NO, CHOICE_YES, false } },
		{ "color", { CHOICE_YES, CHOICE_NO, false } },
		{ "none", { CHOICE_NO, CHOICE_NO, true } },
	};

	FOREACH(row, &styles[0], ARRAY_SIZE(styles)) {
		if (streq(row->name, values[0])) {
			*(struct bench_style *)field = row->style;
			return 0;
		}
	}
	return error_set(err, -EINVAL, "\"%s\" is not auto, basic, full, nocolor, color or none",
			 values[0]);
}

static int set_time_unit(void *field, char *const *values, struct error *err)
{
	static const struct {
		const char *name;
		struct scale scale;
	} units[] = {
		{ "microsecond", { 1e-6, "us" } },
		{ "millisecond", { 1e-3, "ms" } },
		{ "second", { 1, "s" } },
	};

	FOREACH(row, &units[0], ARRAY_SIZE(units)) {
		if (streq(row->name, values[0])) {
			*(const struct scale **)field = &row->scale;
			return 0;
		}
	}
	return error_set(err, -EINVAL, "\"%s\" is not microsecond, millisecond or second",
			 values[0]);
}

/* A setter for a flag of hyperfine's that bench lacks. */
#define NEAREST(function, advice)                                                                  \
	static int function(void *field, char *const *values, struct error *err)                   \
	{                                                                                          \
		error_fill(err, ERROR_LOCAL, "", "bench lacks this flag of hyperfine's");          \
		return error_advise(err, -EINVAL, advice);                                         \
	}

NEAREST(refuse_markup, "the nearest is --export-markdown, or -f html")
NEAREST(refuse_time, "the nearest are --min-runs and --runs")
NEAREST(refuse_debug, "the nearest is --show-output")
NEAREST(refuse_version, "use perfmonctl --version")

/* clang-format off */
const struct flag bench_flags[] = {
	{ 'w', "warmup", "N", "Run each variant N times first, unmeasured", flag_number, AT(warmups) },
	{ 'r', "runs", "N", "Measure exactly N runs of each", flag_positive, AT(runs) },
	{ 0, "min-runs", "N", "At least N runs (10), and as many as fit 3 s", flag_positive, AT(min_runs) },
	{ 'M', "max-runs", "N", "At most N runs", flag_positive, AT(max_runs) },
	{ 'm', NULL, "N|NAMES", "A number is --min-runs; names are --metric", set_runs_or_metrics, 0 },
	{ 0, "check", "CMD", "Must succeed for every variant before anything runs", flag_strings, AT(suite.steps[STEP_CHECK]) },
	{ 0, "before", "CMD", "Run once, first, to save state", flag_string, AT(suite.before) },
	{ 's', "setup", "CMD", "Run before a variant's runs; ends interleaving", flag_strings, AT(suite.steps[STEP_SETUP]) },
	{ 'p', "prepare", "CMD", "Run before each run", flag_strings, AT(suite.steps[STEP_PREPARE]) },
	{ 'C', "conclude", "CMD", "Run after each run", flag_strings, AT(suite.steps[STEP_CONCLUDE]) },
	{ 'c', "cleanup", "CMD", "Run after a variant's runs", flag_strings, AT(suite.steps[STEP_CLEANUP]) },
	{ 0, "finally", "CMD", "Run once, last, after failure and Ctrl-C too", flag_string, AT(suite.finally) },
	{ 'L', "parameter-list", "VAR VALUES", "Put each of these, comma-separated, for {VAR}", set_list, AT(suite.parameters) },
	{ 'P', "parameter-scan", "VAR MIN MAX", "Put each number of this range for {VAR}", set_scan, AT(scan) },
	{ 'D', "parameter-step-size", "DELTA", "The step of -P", flag_string, AT(scan_step) },
	{ 'n', "command-name", "NAME", "Name the next variant; repeatable", flag_strings, AT(suite.names) },
	{ 0, "reference", "CMD", "Measure this too, and compare the others with it", flag_string, AT(suite.reference) },
	{ 0, "reference-name", "NAME", "Name that command", flag_string, AT(suite.reference_name) },
	{ 'S', "shell", "SHELL", "Run commands in this shell (sh), or none", flag_string, AT(suite.shell) },
	{ 'N', NULL, NULL, "The same as --shell none", set_no_shell, AT(suite.shell) },
	{ 'i', "ignore-failure", "[=CODES]", "Accept runs that fail, or only those with these exit statuses", set_ignored, AT(ignored) },
	MEASURING_FLAGS(AT(measuring)),
	{ 0, "timeout", "TIME", "Kill a run after this long, and leave it out", flag_duration, AT(timeout_ns) },
	{ 0, "pin", "CPUS", "Run the commands on these CPUs, as in 0,2-3", set_cpus, AT(cpus) },
	{ 0, "no-aslr", NULL, "Turn address randomisation off for the commands", flag_bool, AT(no_aslr) },
	{ 0, "input", "WHERE", "The commands' input: null or a file", flag_string, AT(input) },
	{ 0, "output", "WHERE", "The commands' output: null, pipe, inherit or ./FILE; once, or for each", set_output, AT(suite.outputs) },
	{ 0, "show-output", NULL, "The same as --output inherit", set_show_output, AT(suite.outputs) },
	{ 0, "details", NULL, "Print a whole table for every metric", flag_bool, AT(details) },
	{ 0, "sort", "METHOD", "The order of the variants: auto, command or mean-time", set_sort, AT(sorts_by_time) },
	{ 0, "style", "TYPE", "auto, basic, full, nocolor, color or none", set_style, AT(style) },
	{ 'u', "time-unit", "UNIT", "microsecond, millisecond or second", set_time_unit, AT(time_scale) },
	{ 0, "export-json", "FILE", "Also write hyperfine's JSON", flag_string, AT(exports[EXPORT_JSON]) },
	{ 0, "export-csv", "FILE", "Also write hyperfine's CSV", flag_string, AT(exports[EXPORT_CSV]) },
	{ 0, "export-markdown", "FILE", "Also write hyperfine's Markdown", flag_string, AT(exports[EXPORT_MARKDOWN]) },
		{ 0, "against", "PARAM", "Compare each variant with the one that has PARAM's first value", flag_string, AT(judge.rules.against) },
	JUDGE_FLAGS(AT(judge)),

	{ 0, "export-asciidoc", "FILE", NULL, refuse_markup, 0 },
	{ 0, "export-orgmode", "FILE", NULL, refuse_markup, 0 },
	{ 0, "min-benchmarking-time", "SECONDS", NULL, refuse_time, 0 },
	{ 0, "debug-mode", NULL, NULL, refuse_debug, 0 },
	{ 'V', "version", NULL, NULL, refuse_version, 0 },
	{ 0 },
};
/* clang-format on */

void bench_options_clear(void *own)
{
	struct bench_options *options = own;

	parameters_clear(&options->suite.parameters);
	strv_clear(&options->metrics);
	strv_clear(&options->suite.outputs);
	judge_options_clear(&options->judge);
}

static int check_against(const struct invocation *call, struct error *err)
{
	const struct bench_options *options = call->own;
	const struct parameters *parameters = &options->suite.parameters;
	const char *name = options->judge.rules.against;

	if (!name)
		return 0;
	if (options->suite.reference)
		return usage_error(call, err, "--against cannot go with --reference");
	FOREACH(parameter, parameters->items, parameters->n)
		if (streq(parameter->name, name) && parameter->values.n > 1)
			return 0;
	error_fill(err, ERROR_LOCAL, "",
		   "--against: \"%s\" is no parameter with two values or more", name);
	return error_advise(err, -EINVAL, "give one as in -L %s old,new", name);
}

int bench_options_suite(struct invocation *call, struct suite *into, struct error *err)
{
	struct bench_options *options = call->own;
	const char *const *scan = options->scan;

	if (call->args.n == 0)
		return usage_error(call, err, "no command to measure");
	if (options->scan_step && !scan[0])
		return usage_error(call, err, "-D needs -P");
	if (options->suite.reference_name && !options->suite.reference)
		return usage_error(call, err, "--reference-name needs --reference");
	if (scan[0]) {
		int r = parameters_add_scan(&options->suite.parameters, scan[0], scan[1], scan[2],
					    options->scan_step, err);
		if (r < 0)
			return error_prefix(err, r, "-P");
	}

	int r = check_against(call, err) ?: suite_make(into, &call->args, &options->suite, err);
	if (r == 0 && into->n == 1 && options->judge.rules.gates.n > 0) {
		error_fill(err, ERROR_LOCAL, "", "a gate needs a second variant");
		return error_advise(err, -EINVAL,
				    "to judge against an earlier result, use compare");
	}
	return r;
}

int bench_options_schedule(const struct invocation *call, struct schedule *into, struct error *err)
{
	const struct bench_options *options = call->own;

	if (options->runs && (options->min_runs || options->max_runs))
		return usage_error(call, err, "--runs cannot go with --min-runs or --max-runs");
	into->warmups = options->warmups;
	into->ignored = &options->ignored;
	into->stops_when_exhausted = !options->runs && !options->min_runs;
	into->max_runs = options->runs ?: options->max_runs ?: UINT64_MAX;
	into->min_runs = options->runs ?: options->min_runs ?: MIN(DEFAULT_MIN_RUNS, into->max_runs);
	if (into->min_runs > into->max_runs)
		return usage_error(call, err, "--min-runs is above --max-runs");
	return 0;
}

int bench_options_command(const struct invocation *call, struct launch_spec *into,
			  struct error *err)
{
	const struct bench_options *options = call->own;
	const char *input = options->input ?: "null";

	*into = (struct launch_spec){
		.input = streq(input, "null") ? "/dev/null" : input,
		.timeout_ns = options->timeout_ns,
		.cpus = cpulist_count(&options->cpus) > 0 ? &options->cpus : NULL,
		.no_aslr = options->no_aslr,
	};
	if (access(into->input, R_OK) < 0)
		return error_errno(err, "--input: cannot read %s", input);
	return 0;
}

static bool exports_times(const struct invocation *call)
{
	const struct bench_options *options = call->own;

	FOREACH(path, &options->exports[0], EXPORTS)
		if (*path)
			return true;
	return streq(call->shared.format ?: "", "hyperfine");
}

/* Append those that the spec does not measure yet. */
static void add_missing(const struct start_spec *spec, const struct strv *names, struct strv *into)
{
	SCOPED(assignment) struct assignment asked = { 0 };

	if (spec->metrics.n + spec->optional_metrics.n > 0)
		assignment_make(&asked, spec);
	FOREACH(name, names->items, names->n)
		if (!strv_contains(&asked.names, *name))
			strv_add_once(into, "%s", *name);
}

int bench_options_request(struct invocation *call, struct request *into, struct error *err)
{
	struct bench_options *options = call->own;
	struct strv *named = &call->shared.metrics;
	struct start_spec *spec = &into->spec;
	SCOPED(strv) struct strv gated = { 0 };
	SCOPED(strv) struct strv times = { 0 };
	SCOPED(assignment) struct assignment defaults = { 0 };

	strv_extend(&options->metrics, named);
	strv_clear(named);
	strv_extend(named, &options->metrics);
	gates_add_metrics(&options->judge.rules.gates, &gated);
	add_missing(&(struct start_spec){ .metrics = options->metrics }, &gated, named);
	int r = request_from_flags(into, call, err);
	if (r < 0)
		return r;

	/* A gate's metric is no longer optional, but the other defaults still are. */
	if (options->metrics.n == 0)
		assignment_make(&defaults, &(struct start_spec){ .target = spec->target });
	add_missing(spec, &defaults.names, &spec->optional_metrics);
	if (exports_times(call))
		metric_split_list("wall-clock,user-time,system-time", &times);
	add_missing(spec, &times, &spec->metrics);
	return 0;
}
