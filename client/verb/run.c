#include "client/cli/finish.h"
#include "client/cli/request.h"
#include "client/source/command/repeat.h"
#include "common/base/log.h"
#include "common/base/text.h"

#define EXIT_OWN_FAILURE 125
#define MAX_RUNS 1000000

struct run_options {
	uint64_t runs, timeout_ns;
	struct strv topics;
	bool paused;
};

static int choose_format(const struct invocation *call, const struct format **ret_format,
			 struct error *err)
{
	const struct run_options *own = call->own;

	return format_find(call->shared.format ?: (own->topics.n ? "radar" : NULL), ret_format,
			   err);
}

static int open_output(const struct invocation *call, const struct format *format,
		       struct repeat *repeat, struct output **ret_output, struct error *err)
{
	const struct run_options *own = call->own;
	const char *path = call->shared.output ?: format->default_file;
	bool on_stdout =
		path ? streq(path, "-") || streq(path, "/dev/stdout") : !format->for_people;

	int r = output_open_format(path, on_stdout ? stdout : stderr, format,
				   call->shared.interval_ns > 0, ret_output, err);
	if (r < 0)
		return r;

	output_view(*ret_output)->topics = own->topics;
	repeat->run_index = &output_view(*ret_output)->run_index;
	repeat->launch.output_to_stderr = on_stdout && !format->for_people;
	repeat->measure.sink =
		(struct interval_sink){ finish_interval, *ret_output,
					.keep = !call->shared.no_save || !format->interval };
	return 0;
}

/* Returns the exit status. A failure of ours never hides one of the command's. */
static int run_and_report(const struct invocation *call, const struct format *format,
			  struct repeat *repeat, struct output *output, struct error *err)
{
	AUTO(result) struct result *result = result_new(ORIGIN_CLIENT);
	AUTO_FREE char *name = repeat_name(repeat->words);
	struct measure *measure = &repeat->measure;

	output_view(output)->variant_name = name;
	bool failed = repeat_run(repeat, result, err) < 0;
	launcher_dismiss(measure->launcher);
	if (failed)
		error_report(err);
	failed |= measure->lost_daemon;

	/* A history that only grows must not take in the figures of a failure. */
	if (format->appends && (repeat->status || failed)) {
		FOREACH(warning, result->warnings.items, result->warnings.n)
			log_warning("%s", *warning);
		log_notice("the run failed, so nothing is written");
	} else if (result->variants[0].n_runs > 0 &&
		   finish_result(measure->lost_daemon ? NULL : measure->connection, &call->shared,
				 result, output, err) < 0) {
		error_report(err);
		failed = true;
	}
	return repeat->status ?: failed ? EXIT_OWN_FAILURE : 0;
}

static int run_run(struct invocation *call, struct error *err)
{
	const struct run_options *own = call->own;
	SCOPED(request) struct request request = { .spec.paused = own->paused };
	AUTO(output) struct output *output = NULL;
	AUTO(connection) struct connection *connection = NULL;
	AUTO(launcher) struct launcher *launcher = NULL;
	struct repeat repeat = { .words = &call->args,
				 .runs = own->runs ?: 1,
				 .launch.timeout_ns = own->timeout_ns };
	const struct format *format;

	if (call->args.n == 0)
		return usage_error(call, err, "no command to run");
	if (own->runs > MAX_RUNS)
		return usage_error(call, err, "-r: at most %d runs", MAX_RUNS);
	int r = request_from_flags(&request, call, err);
	if (r == 0)
		r = choose_format(call, &format, err);
	if (r == 0)
		r = open_output(call, format, &repeat, &output, err);
	if (r == 0)
		r = launcher_new(&launcher, err);
	if (r == 0 && (repeat_needs_counters(&request.spec) || !call->shared.no_save))
		r = address_connect(&call->shared.address, own->paused ? ADDRESS_REACHABLE : 0,
				    &connection, err);
	if (r != 0)
		return r;

	repeat.measure.connection = connection;
	repeat.measure.launcher = launcher;
	repeat.measure.spec = &request.spec;
	repeat.measure.pidfd = request.pidfd;
	return run_and_report(call, format, &repeat, output, err);
}

/* clang-format off */
#define AT(field) offsetof(struct run_options, field)
static const struct flag run_flags[] = {
	{ 'r', "runs", "N", "Run it N times, and print the mean and the spread", flag_positive, AT(runs) },
	{ 0, "repeat", "N", "perf's name for --runs", flag_positive, AT(runs) },
	{ 0, "timeout", "TIME", "Kill a run, and all that it started, after this long", flag_duration, AT(timeout_ns) },
	{ 0, "paused", NULL, "Count nothing until the command runs perfmonctl resume", flag_bool, AT(paused) },
	{ 't', "topic", "TOPIC", "Append radar lines to measurements.jsonl, or to -o; repeatable", flag_strings, AT(topics) },
	{ 0 },
};
/* clang-format on */

const struct verb verb_run = {
	.name = "run",
	.usage = "[TARGET] [OPTION]... [--] COMMAND [ARGUMENT]...",
	.summary = "Measure a command, or a target while the command runs",
	.description =
		"The table goes to stderr. Other formats go to stdout, and the command's output then\n"
		"goes to stderr. The exit status is the command's, 124 after a timeout, or 125 if\n"
		"perfmonctl itself fails.",
	.examples = "perfmonctl run -- gzip -k big.txt\n"
		    "perfmonctl run -r 10 -m instructions:u,cpi --tag branch=main -- ./solver\n"
		    "perfmonctl run -I 100ms -f csv -o make.csv -- make -j8\n"
		    "perfmonctl run -a --by cpu -- sleep 5",
	.flags = run_flags,
	.options_size = sizeof(struct run_options),
	.shared = (SHARED_SESSION & ~SHARED_DURATION) | SHARED_OUTPUT,
	.takes_command = true,
	.failure_status = EXIT_OWN_FAILURE,
	.run = run_run,
};
