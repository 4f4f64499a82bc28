#include "client/cli/finish.h"
#include "client/cli/measuring.h"
#include "client/source/command/repeat.h"
#include "client/source/interrupt.h"
#include "client/source/tables/vendor.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"

#define EXIT_OWN_FAILURE 125
#define MAX_RUNS 1000000

struct run_options {
	uint64_t runs, timeout_ns, delay_ns;
	const char *pre, *post;
	struct strv topics;
	bool paused;
	struct measuring_options measuring;
};

static int choose_format(const struct invocation *call, const struct format **ret_format,
			 struct error *err)
{
	const struct run_options *own = call->own;

	return format_find(call->shared.format ?: (own->topics.n ? "radar" : NULL), ret_format,
			   err);
}

static int open_output(const struct invocation *call, const struct format *format,
		       struct trial *trial, struct output **ret_output, struct error *err)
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
	output_view(*ret_output)->separator = call->shared.separator;
	trial->command.output_to_stderr = on_stdout && !format->for_people;
	trial->measure.sink =
		(struct interval_sink){ finish_interval, *ret_output,
					.keep = !call->shared.no_save || !format->interval };
	return 0;
}

/* Returns the exit status. A failure of ours never hides one of the command's. */
static int run_and_report(const struct invocation *call, const struct format *format,
			  struct measuring *measuring, struct output *output, struct error *err)
{
	const struct run_options *own = call->own;
	AUTO(result) struct result *result = result_new(ORIGIN_CLIENT);
	AUTO_FREE char *name = repeat_name(&call->args);
	struct repeat repeat = { .words = &call->args,
				 .pre = own->pre,
				 .post = own->post,
				 .runs = own->runs ?: 1,
				 .run_index = &output_view(output)->run_index };

	output_view(output)->variant_name = name;
	bool failed = repeat_run(&repeat, &measuring->trial, result, err) < 0;
	if (failed) {
		vendor_advise(&(struct vendor_options){ .address = &call->shared.address,
							.tables = call->shared.tables },
			      err);
		error_report(err);
	}

	/* A history that only grows must not take in the figures of a failure. */
	if (format->appends && (repeat.status || failed)) {
		FOREACH(warning, result->warnings.items, result->warnings.n)
			log_warning("%s", *warning);
		log_notice("the run failed, so nothing is written");
	} else if (result->variants[0].n_runs > 0) {
		measuring_save(measuring, call, result);
		if (finish_print(result, output, err) < 0) {
			error_report(err);
			failed = true;
		}
	}
	return repeat.status ?: failed ? EXIT_OWN_FAILURE : 0;
}

static void warn_of_numeric_topics(const struct strv *topics)
{
	FOREACH(topic, topics->items, topics->n)
		if (**topic && !(*topic)[strspn(*topic, "0123456789,")])
			log_warning("-t %s names a radar topic, not a thread as in perf; "
				    "-p PID --by thread counts a process's threads",
				    *topic);
}

static int run_run(struct invocation *call, struct error *err)
{
	const struct run_options *own = call->own;
	AUTO(output) struct output *output = NULL;
	SCOPED(measuring)
	struct measuring measuring = {
		.request.spec.paused = own->paused || own->delay_ns,
		.trial = { .command.timeout_ns = own->timeout_ns,
			   .measure.delay_ns = own->delay_ns == NEVER ? 0 : own->delay_ns,
			   .measure.shares_session = own->runs > 1 },
	};
	const struct format *format;

	if (call->args.n == 0 && request_names_target(&call->shared)) {
		error_fill(err, ERROR_LOCAL, "", "no command to run");
		return error_advise(err, -EINVAL, "perfmonctl attach counts a target without one");
	}
	if (call->args.n == 0)
		return usage_error(call, err, "no command to run");
	if (own->runs > MAX_RUNS)
		return usage_error(call, err, "-r: at most %d runs", MAX_RUNS);
	warn_of_numeric_topics(&own->topics);
	int r = measuring_begin(&measuring, err);
	r = r ?: request_from_flags(&measuring.request, call, err);
	r = r ?: choose_format(call, &format, err);
	r = r ?: open_output(call, format, &measuring.trial, &output, err);
	r = r ?: measuring_connect(&measuring, call, &own->measuring, err);
	if (r == -EINTR)
		return 128 + interrupt_signal();
	return r ?: run_and_report(call, format, &measuring, output, err);
}

/* As in perf stat, a bare number is milliseconds, and -1 waits to be resumed. */
static int set_delay(void *field, char *const *values, struct error *err)
{
	bool is_bare = !values[0][strspn(values[0], "0123456789.")];
	AUTO_FREE char *text = xasprintf("%s%s", values[0], is_bare ? "ms" : "");

	*(uint64_t *)field = streq(text, "-1") ? NEVER : 0;
	return streq(text, "-1") || streq(text, "0ms") ? 0 : flag_duration(field, &text, err);
}

/* clang-format off */
#define AT(field) offsetof(struct run_options, field)
static const struct flag run_flags[] = {
	{ 'r', "runs", "N", "Run it N times, and print the mean and the spread", flag_positive, AT(runs) },
	{ 0, "repeat", "N", "perf's name for --runs", flag_positive, AT(runs) },
	{ 0, "timeout", "TIME", "Kill a run, and all that it started, after this long", flag_duration, AT(timeout_ns) },
	{ 0, "paused", NULL, "Count nothing until the command runs perfmonctl resume", flag_bool, AT(paused) },
	{ 'D', "delay", "TIME", "Count only from this long after the start; a bare number is ms", set_delay, AT(delay_ns) },
	{ 0, "pre", "CMD", "Run this in a shell before each run, uncounted", flag_string, AT(pre) },
	{ 0, "post", "CMD", "Run this in a shell after each run, uncounted", flag_string, AT(post) },
	MEASURING_FLAGS(AT(measuring)),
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
	.shared = (SHARED_SESSION & ~SHARED_DURATION) | SHARED_OUTPUT | SHARED_GIT,
	.takes_command = true,
	.failure_status = EXIT_OWN_FAILURE,
	.run = run_run,
};
