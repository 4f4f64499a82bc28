#include <sys/stat.h>

#include "client/cli/verb.h"
#include "client/source/callstats/callstats.h"
#include "client/source/callstats/runner.h"
#include "client/source/callstats/telemetry.h"
#include "client/source/daemon/stored.h"
#include "client/view/layout/output.h"
#include "client/view/text/rows.h"
#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/base/text.h"

struct options {
	struct rows_layout layout;
	const char *group_file, *directory, *name, *retain;
	struct strv filter;
	bool save;
	struct runner_options runner;
};

/* The files to read. */
struct traces {
	struct strv paths, warnings;
	char *made; /* the directory that the runner filled for us, if any */
};

static void traces_clear(struct traces *traces)
{
	strv_clear(&traces->paths);
	strv_clear(&traces->warnings);
	free(traces->made);
}

static int set_retain(void *field, char *const *values, struct error *err)
{
	if (!streq(values[0], "none") && !streq(values[0], "json") && !streq(values[0], "all"))
		return error_set(err, -EINVAL, "\"%s\" is not none, json or all", values[0]);
	return flag_string(field, values, err);
}

static bool has_runner_flags(const struct runner_options *runner)
{
	return runner->repeats || runner->chromium_dir || runner->benchmark || runner->browser ||
	       runner->executable || runner->device || runner->js_flags || runner->browser_args;
}

/* A mistyped file name must not start a browser. */
static bool is_file_name(const char *word)
{
	static const char *const endings[] = { ".json", ".gz", ".zst", ".txt", ".log" };
	const char *ending = strrchr(word, '.') ?: "";
	struct stat status;

	FOREACH(known, endings, ARRAY_SIZE(endings))
		if (streq(ending, *known))
			return true;
	return streq(word, "-") || (stat(word, &status) == 0 && !S_ISDIR(status.st_mode));
}

static int launch(const struct options *options, struct traces *traces, struct error *err)
{
	const struct runner_options *runner = &options->runner;
	AUTO_FREE char *checkout = runner_find_checkout(runner);

	if (!checkout) {
		error_fill(err, ERROR_LOCAL, "",
			   "\"%s\" is no file, and cannot be run as a story: %s is not a Chromium "
			   "checkout",
			   runner->story, runner->chromium_dir ?: "the current directory");
		return error_advise(err, -ENOENT,
				    "--chromium-dir names a checkout; --dir DIR STORY reads the "
				    "output of an earlier run");
	}

	int r = runner_run(runner, checkout, &traces->made, err);
	if (r < 0)
		return r;
	return telemetry_find_traces(traces->made, runner->story, runner->repeats ?: 1,
				     &traces->paths, &traces->warnings, err);
}

static int find_traces(struct invocation *call, struct traces *traces, struct error *err)
{
	struct options *options = call->own;

	if (!options->directory && (call->args.n > 1 || is_file_name(call->args.items[0]))) {
		if (has_runner_flags(&options->runner))
			return usage_error(call, err,
					   "--repeats and the browser's flags need one story; "
					   "each file is one run");
		strv_extend(&traces->paths, &call->args);
		return 0;
	}
	if (call->args.n > 1)
		return usage_error(call, err, "--dir takes one story");
	options->runner.story = call->args.items[0];
	if (!options->directory)
		return launch(options, traces, err);
	return telemetry_find_traces(options->directory, options->runner.story,
				     options->runner.repeats, &traces->paths, &traces->warnings,
				     err);
}

static int load_groups(struct invocation *call, struct groups *groups, struct error *err)
{
	struct options *options = call->own;
	AUTO(input) struct input *input = NULL;
	int r = 0;

	if (options->group_file) {
		options->layout.grouped = true;
		r = input_open(options->group_file, &input, err);
		if (r < 0)
			return r;
		r = groups_read(groups, input, err);
		if (r < 0)
			return error_prefix(err, r, "%s", input_name(input));
	} else {
		groups_fill_v8(groups);
	}
	if (options->filter.n > 0 && !options->layout.grouped)
		return usage_error(call, err, "--filter selects groups, so it needs --group");
	for (size_t i = 0; r == 0 && i < options->filter.n; i++)
		r = groups_check_name(groups, options->filter.items[i], err);
	return r;
}

/* These formats follow --group and --stdev. NULL for any other. */
static rows_printer *own_printer(const struct format *format)
{
	return format == &format_text_table ? rows_print_table
	       : format == &format_csv      ? rows_print_csv
	       : format == &format_markdown ? rows_print_markdown
					    : NULL;
}

static int print(struct output *output, rows_printer *printer, const struct result *result,
		 const struct rows_layout *layout, struct error *err)
{
	if (!printer)
		return output_result(output, result, err);

	int r = printer(output_view(output), result, layout, err);
	if (r >= 0)
		r = output_commit(output, err);
	FOREACH(warning, result->warnings.items, result->warnings.n)
		log_warning("%s", *warning);
	return r;
}

static char *name_result(const struct options *options, const struct strv *paths)
{
	if (options->name || options->runner.story)
		return xstrdup(options->name ?: options->runner.story);
	if (paths->n == 1)
		return xstrdup(basename(paths->items[0]));
	return xasprintf("%s and %zu more", basename(paths->items[0]), paths->n - 1);
}

static int report(struct invocation *call, const struct groups *groups, struct traces *traces,
		  struct error *err)
{
	const struct options *options = call->own;
	AUTO(connection) struct connection *connection = NULL;
	AUTO(output) struct output *output = NULL;
	AUTO(result) struct result *result = NULL;
	const struct format *format;

	/* All that can fail without the traces is tried before a browser runs for minutes. */
	int r = format_find(call->shared.format, &format, err);
	if (r >= 0)
		r = output_open_format(call->shared.output, stdout, format, false, &output, err);
	if (r >= 0 && options->save)
		r = address_connect(&call->shared.address, 0, &connection, err);
	if (r >= 0)
		r = find_traces(call, traces, err);
	if (r < 0)
		return r;

	AUTO_FREE char *name = name_result(options, &traces->paths);
	const struct callstats_query query = {
		.name = name,
		.groups = groups,
		.filter = &options->filter,
		.by_group = options->layout.grouped || !own_printer(format),
	};
	r = callstats_read_files(&traces->paths, &query, &result, err);
	if (r < 0)
		return r;
	strv_extend(&result->warnings, &traces->warnings);
	dict_extend(&result->tags, &call->shared.tags);

	struct error save_error = { 0 };
	int saved = connection ? stored_save(connection, result, &save_error) : 0;
	r = print(output, own_printer(format), result, &options->layout, err);
	if (result->id)
		log_notice("saved as %s", result->id);
	if (r < 0 || saved >= 0)
		return r;
	*err = save_error;
	return saved;
}

/* After a failure the files are all that there is to go on, so they stay. */
static void apply_retain(const char *retain, const struct traces *traces, bool failed)
{
	if (!failed && streq(retain, "none")) {
		runner_clean(traces->made, &(struct strv){ 0 });
		return;
	}
	if (!failed && streq(retain, "json"))
		runner_clean(traces->made, &traces->paths);
	log_notice("the runner's files are in %s", traces->made);
}

static int callstats_run(struct invocation *call, struct error *err)
{
	const struct options *options = call->own;
	SCOPED(groups) struct groups groups = { 0 };
	SCOPED(traces) struct traces traces = { 0 };

	if (call->args.n == 0)
		return usage_error(call, err, "name the traces to read, or a story");

	int r = load_groups(call, &groups, err);
	if (r >= 0)
		r = report(call, &groups, &traces, err);
	if (traces.made)
		apply_retain(options->retain ?: "json", &traces, r < 0);
	return r;
}

#define AT(field) offsetof(struct options, field)

/* clang-format off */
static const struct flag flags[] = {
	{ 0, "group", NULL, "Sort the rows into V8's groups, each with a total", flag_bool, AT(layout.grouped) },
	{ 0, "group-file", "FILE", "The same, with the groups in this file", flag_string, AT(group_file) },
	{ 0, "filter", "GROUP", "With --group: only this group; repeatable", flag_strings, AT(filter) },
	{ 0, "stdev", NULL, "Add standard deviations to the means", flag_bool, AT(layout.stdev) },
	{ 'd', "dir", "DIR", "Read the story's runs from Telemetry's output; run nothing", flag_string, AT(directory) },
	{ 'r', "repeats", "N", "Run the story N times (1), or read its first N runs (all)", flag_positive, AT(runner.repeats) },
	{ 0, "runs", "N", "The same as --repeats", flag_positive, AT(runner.repeats) },
	{ 0, "chromium-dir", "DIR", "The Chromium checkout (the current directory)", flag_string, AT(runner.chromium_dir) },
	{ 0, "benchmark", "NAME", "The story's benchmark (v8.browsing_desktop)", flag_string, AT(runner.benchmark) },
	{ 0, "browser", "TYPE", "The kind of browser (release)", flag_string, AT(runner.browser) },
	{ 'e', "executable", "FILE", "The browser itself, in place of --browser", flag_string, AT(runner.executable) },
	{ 0, "device", "DEVICE", "The device to run on", flag_string, AT(runner.device) },
	{ 0, "js-flags", "FLAGS", "Flags for V8", flag_string, AT(runner.js_flags) },
	{ 0, "extra-browser-args", "FLAGS", "Flags for the browser", flag_string, AT(runner.browser_args) },
	{ 0, "retain", "WHAT", "Keep none, json (the default) or all of the runner's new files", set_retain, AT(retain) },
	{ 'v', "verbose", NULL, "Show all that the runner prints", flag_bool, AT(runner.verbose) },
	{ 'n', "name", "NAME", "What to call the result (the story, or the first file)", flag_string, AT(name) },
	{ 0, "save", NULL, "Store the result, which needs the daemon", flag_bool, AT(save) },
	{ 0 },
};
/* clang-format on */

const struct verb verb_callstats = {
	.name = "callstats",
	.usage = "[FLAGS] TRACE...\n[FLAGS] --dir DIR STORY\n[FLAGS] STORY",
	.summary = "Report where V8 spends its time, from its runtime call stats",
	.description =
		"Each TRACE is one run: a JSON trace or V8's text table, compressed or not.\n"
		"A STORY is run by a Chromium checkout's benchmark runner, unless --dir\n"
		"names the output of an earlier run.",
	.examples = "perfmonctl callstats --group node_trace.1.log\n"
		    "perfmonctl callstats --group --stdev -f csv -d out browse:news:cnn:2021\n"
		    "perfmonctl callstats -r 5 --chromium-dir ~/chromium browse:news:cnn:2021",
	.flags = flags,
	.options_size = sizeof(struct options),
	.shared = SHARED_OUTPUT | SHARED_TAG | SHARED_GIT | SHARED_DAEMON,
	.run = callstats_run,
};
