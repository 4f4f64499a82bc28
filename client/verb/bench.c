#include "client/cli/bench_report.h"

#include "client/view/text/progress.h"
#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/base/text.h"

/* Below this, a shell's start-up is a tenth of the time or more. */
#define SHORT_COMMAND_S 0.005

static void show_stage(void *progress, const struct stage *stage)
{
	if (!stage) {
		progress_erase(progress);
		return;
	}

	AUTO_FREE char *text = xasprintf("%s%s%s", stage->activity ?: "",
					 stage->activity ? ": " : "", stage->variant);
	bool is_step = stage->activity && !streq(stage->activity, "warm-up");
	progress_draw(progress, text, stage->done, stage->total, stage->left_ns,
		      is_step || stage->done <= 1);
}

static bool wants_progress(const struct bench_options *options)
{
	if (options->style.progress != CHOICE_AUTO)
		return options->style.progress == CHOICE_YES;
	return isatty(STDERR_FILENO) && !strv_contains(&options->suite.outputs, "inherit") &&
	       !streq(getenv("TERM") ?: "", "dumb");
}

static bool has_runs(const struct result *result)
{
	FOREACH(variant, result->variants, result->n_variants)
		if (variant->n_runs > 0)
			return true;
	return false;
}

static bool has_short_variant(const struct result *result)
{
	FOREACH(variant, result->variants, result->n_variants) {
		SCOPED(observations)
		struct observations wall = observations_of(variant, "wall-clock");

		if (wall.summary.n > 0 && wall.summary.median < SHORT_COMMAND_S)
			return true;
	}
	return false;
}

/* `r` and err are how the benchmark ended. */
static int conclude(struct bench_report *report, const struct suite *suite,
		    struct measuring *measuring, struct result *result, int r, struct error *err)
{
	const struct bench_options *options = report->call->own;

	if (r < 0)
		strv_add_once(&result->warnings, "the benchmark is incomplete%s",
			      r == -EINTR ? ": it was interrupted" : "");
	measuring_save(measuring, report->call, result);
	if (r < 0)
		bench_report_unfinished(report, result);
	else
		r = bench_report_finished(report, result, err);

	if (options->style.silent && r >= 0)
		return r;
	if (suite->has_shell && has_short_variant(result))
		log_notice("the numbers include the start of a shell, which weighs on a command "
			   "this short; -N runs it without one");
	if (result->id)
		log_notice("saved as %s", result->id);
	return r;
}

static int bench_run(struct invocation *call, struct error *err)
{
	const struct bench_options *options = call->own;
	SCOPED(suite) struct suite suite = { 0 };
	SCOPED(bench_report) struct bench_report report = { 0 };
	SCOPED(measuring)
	struct measuring measuring = {
		.trial = { .is_bench = true, .repeats = true, .measure.shares_session = true }
	};
	struct progress progress = { 0 };
	struct schedule schedule = { .announce = wants_progress(options) ? show_stage : NULL,
				     .data = &progress };

	int r = measuring_begin(&measuring, err);
	r = r ?: bench_options_suite(call, &suite, err);
	r = r ?: bench_options_schedule(call, &schedule, err);
	r = r ?: bench_options_command(call, &measuring.trial.command, err);
	r = r ?: bench_options_request(call, &measuring.request, err);
	r = r ?: bench_report_open(&report, call, err);
	r = r ?: measuring_connect(&measuring, call, &options->measuring, err);
	if (r != 0)
		return r;

	AUTO(result) struct result *result = result_new(ORIGIN_CLIENT);
	result->against = xstrdup(options->judge.rules.against);
	measuring.trial.command.output_to_stderr = report.takes_stdout;
	r = schedule_run(&schedule, &suite, &measuring.trial, result, err);
	if (r < 0 && !has_runs(result))
		return r;
	return conclude(&report, &suite, &measuring, result, r, err);
}

const struct verb verb_bench = {
	.name = "bench",
	.usage = "[OPTION]... 'COMMAND'...",
	.summary = "Measure variants, and compare each with the first",
	.description =
		"It takes hyperfine's flags. Variants take turns, and every run has every metric.\n"
		"Exit status: 0, 1 for a regression, 2 for any failure.",
	.examples = "perfmonctl bench 'gzip -1 -c big.txt' 'gzip -9 -c big.txt'\n"
		    "perfmonctl bench -N -w 3 -P jobs 1 4 -p 'make clean' 'make -j{jobs}'\n"
		    "perfmonctl bench -N --fail-above instructions=1% ./old ./new",
	.flags = bench_flags,
	.options_size = sizeof(struct bench_options),
	.clear_options = bench_options_clear,
	.shared = SHARED_DAEMON | SHARED_METRICS | SHARED_USER_ONLY | SHARED_TAG | SHARED_NO_SAVE |
		  SHARED_OUTPUT | SHARED_TARGET | SHARED_BY | SHARED_GIT,
	.run = bench_run,
};
