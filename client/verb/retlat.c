#include <inttypes.h>

#include "client/cli/finish.h"
#include "client/cli/replay.h"
#include "client/cli/request.h"
#include "client/source/command/measure.h"
#include "client/source/daemon/watch.h"
#include "client/source/retlat/latency.h"
#include "client/view/export/sample_log.h"
#include "client/view/layout/grid.h"
#include "client/view/text/histogram.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"

#define DEFAULT_PERIOD 1003
#define CSV_INTERVAL_NS (100 * NS_PER_MS)

struct retlat_flags {
	const char *input, *csv, *cpu, *pmu;
	uint64_t period;
	bool dry_run, quiet, verbose;
};

struct retlat {
	struct invocation *call;
	const struct retlat_flags *own;
	const struct retlat_model *model; /* NULL for a file without --cpu */
	const char *pmu;
	uint64_t period;
	const struct format *format;
	struct output *output;
	struct sample_log csv;
	struct connection *connection;
	struct result *result;
	bool command_failed;
};

static void retlat_clear(struct retlat *job)
{
	output_free(job->output);
	sample_log_clear(&job->csv);
	connection_free(job->connection);
	result_free(job->result);
}

static int check_usage(const struct invocation *call, struct error *err)
{
	const struct retlat_flags *own = call->own;
	bool live = call->args.n > 0 || request_names_target(&call->shared);

	if (own->input && (live || own->dry_run || own->period || own->pmu ||
			   call->shared.sample_period || call->shared.duration_ns))
		return usage_error(call, err, "with --input, the file settles what was sampled");
	if (!own->input && !own->dry_run && !live)
		return usage_error(call, err,
				   "nothing to sample: give a command, -a or --input FILE");
	if (call->args.n > 0 && (call->shared.duration_ns || call->shared.address.host))
		return usage_error(call, err, "-d and -H are for a target, without a command");
	if (call->shared.address.host && !own->input && !own->cpu)
		return usage_error(call, err, "-H needs --cpu, to say which CPU that machine has");
	return 0;
}

static int choose_model(struct retlat *job, struct error *err)
{
	const struct retlat_flags *own = job->own;
	int r = 0;

	if (own->cpu)
		r = retlat_model_find(own->cpu, &job->model, err);
	else if (!own->input)
		r = latency_detect_model(&job->model, err);
	job->pmu = own->pmu ?: job->model ? job->model->pmu : NULL;
	job->period = own->period ?: job->call->shared.sample_period ?: DEFAULT_PERIOD;
	return r;
}

static int print_events(const struct retlat *job, FILE *standard, struct error *err)
{
	SCOPED(grid) struct grid grid = { .alignment = "lrrl" };
	AUTO(output) struct output *output = NULL;

	int r = output_open(NULL, standard, OUTPUT_REPLACE, &output, err);
	if (r < 0)
		return r;
	style_print(output_view(output), STYLE_BOLD, "%s (%s), one sample in %" PRIu64,
		    job->model->title, job->model->name, job->period);
	fputc('\n', output_view(output)->out);
	grid_add_header(&grid, "event\tconfig\tconfig1\tspelling");
	for (const struct retlat_event *e = NULL; (e = retlat_next_event(job->model, e));) {
		AUTO_FREE char *spelling = retlat_spelling(e, job->pmu);

		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", e->name);
		grid_add(&grid, STYLE_PLAIN, "0x%" PRIx64, e->config);
		grid_add(&grid, STYLE_PLAIN, "0x%" PRIx64, e->config1);
		grid_add(&grid, STYLE_DIM, "%s", spelling);
	}
	grid_print(&grid, output_view(output));
	return output_commit(output, err);
}

static void ask_for_events(const struct retlat *job, struct start_spec *spec)
{
	for (const struct retlat_event *e = NULL; (e = retlat_next_event(job->model, e));) {
		AUTO_FREE char *spelling = retlat_spelling(e, job->pmu);

		if (job->call->shared.address.host || latency_kernel_can_encode(e, job->pmu))
			strv_add(&spec->metrics, spelling);
		else
			log_warning("%s is left out: this kernel cannot encode it", e->name);
	}
	spec->sample_period = job->period;
	spec->send_samples = job->csv.output;
	spec->interval_ns = job->csv.output ? CSV_INTERVAL_NS : 0;
	/* It is saved once it has passed the check, with that check's warnings. */
	spec->no_save = true;
}

static int sample_command(struct retlat *job, struct measure *measure, struct error *err)
{
	const struct strv *words = &job->call->args;
	const char *path = job->call->shared.output;
	AUTO_FREE char *name = strv_join(words, " ");
	struct launch_spec command = { .argv = words->items,
				       .output_to_stderr = !path || streq(path, "-") };

	job->result = result_new(ORIGIN_CLIENT);

	struct variant *variant = result_add_variant(job->result, name);
	strv_extend(&variant->command, words);

	int r = measure_run(measure, &command, job->result, variant, err);
	job->command_failed = measure->outcome.status != 0 || measure->lost_daemon;
	if (r == 0 && measure->outcome.status != 0)
		strv_add_once(&job->result->warnings, "the command ended with status %d",
			      measure->outcome.status);
	return r;
}

static int sample_live(struct retlat *job, struct error *err)
{
	AUTO(launcher) struct launcher *launcher = NULL;
	SCOPED(request) struct request request = { 0 };
	struct interval_sink sink = { job->csv.output ? sample_log_add_interval : NULL, &job->csv,
				      .keep = false };

	int r = job->call->args.n > 0 ? launcher_new(&launcher, err) : 0;
	if (r == 0)
		r = request_from_flags(&request, job->call, err);
	if (r == 0 && job->own->verbose)
		r = print_events(job, stderr, err);
	if (r == 0)
		r = address_connect(&job->call->shared.address, 0, &job->connection, err);
	if (r < 0)
		return r;

	ask_for_events(job, &request.spec);
	if (!launcher)
		return watch_target(job->connection, &request.spec, request.pidfd, &sink,
				    &job->result, err);
	return sample_command(job,
			      &(struct measure){ .connection = job->connection,
						 .launcher = launcher,
						 .spec = &request.spec,
						 .pidfd = request.pidfd,
						 .sink = sink },
			      err);
}

static int read_recording(struct retlat *job, struct error *err)
{
	SCOPED(strv) struct strv paths = { 0 };
	struct import_options options = {
		.purpose = IMPORT_SAMPLES,
		.model = job->model,
		.on_sample = job->csv.output ? sample_log_add : NULL,
		.context = &job->csv,
	};

	strv_add(&paths, job->own->input);

	int r = replay_check_output(job->call->shared.output, &paths, err);
	if (r == 0)
		r = replay_check_output(job->own->csv, &paths, err);
	return r < 0 ? r : import_files(&paths, &options, &job->result, err);
}

static int open_outputs(struct retlat *job, struct error *err)
{
	const struct shared_options *shared = &job->call->shared;

	int r = format_find(shared->format ?: "toplev", &job->format, err);
	if (r == 0)
		r = output_open_format(shared->output, stdout, job->format, false, &job->output,
				       err);
	if (r == 0 && job->own->csv)
		r = output_open(job->own->csv, stdout, OUTPUT_STREAM, &job->csv.output, err);
	return r;
}

static int print_summary(const struct result *result, struct error *err)
{
	AUTO(output) struct output *output = NULL;

	int r = output_open(NULL, stderr, OUTPUT_STREAM, &output, err);
	if (r < 0)
		return r;
	FOREACH(variant, result->variants, result->n_variants)
		FOREACH(run, variant->runs, variant->n_runs)
			histograms_print(output_view(output), &run->metrics);
	return output_commit(output, err);
}

static int report(struct retlat *job, struct error *err)
{
	const char *input = job->own->input;

	int r = latency_check(job->result, err);
	if (r < 0)
		return input ? error_prefix(err, r, "%s", input_name_of(input)) : r;
	r = finish_result(job->connection, &job->call->shared, job->result, job->output, err);
	if (r == 0)
		r = sample_log_finish(&job->csv, err);
	if (r == 0 && !job->own->quiet && !job->format->for_people)
		r = print_summary(job->result, err);
	return r == 0 && job->command_failed ? EXIT_TROUBLE : r;
}

static int retlat_run(struct invocation *call, struct error *err)
{
	SCOPED(retlat) struct retlat job = { .call = call, .own = call->own };

	int r = check_usage(call, err);
	if (r == 0)
		r = choose_model(&job, err);
	if (r == 0 && job.own->dry_run)
		return print_events(&job, stdout, err);
	if (r == 0)
		r = open_outputs(&job, err);
	if (r == 0)
		r = job.own->input ? read_recording(&job, err) : sample_live(&job, err);
	return r < 0 ? r : report(&job, err);
}

#define AT(field) offsetof(struct retlat_flags, field)

/* clang-format off */
static const struct flag flags[] = {
	{ 0, "input", "FILE", "Read this recording by perf record -W; - is standard input", flag_string, AT(input) },
	{ 'i', "period", "N", "Sample one event in N (1003)", flag_positive, AT(period) },
	{ 0, "interval", "N", "genretlat's name for --period", flag_positive, AT(period) },
	{ 'c', "csv", "FILE", "Also write each sample's time, event and latency", flag_string, AT(csv) },
	{ 0, "cpu", "MODEL", "Take the CPU for mtl, gnr, lnl, arl or ptl", flag_string, AT(cpu) },
	{ 'p', "pmu", "NAME", "Use this PMU (cpu_core; on gnr, cpu)", flag_string, AT(pmu) },
	{ 0, "dry-run", NULL, "Print the events and their encodings, and stop", flag_bool, AT(dry_run) },
	{ 'q', "quiet", NULL, "Print no summary", flag_bool, AT(quiet) },
	{ 'v', "verbose", NULL, "Print the events before sampling", flag_bool, AT(verbose) },
	{ 0 },
};
/* clang-format on */

const struct verb verb_retlat = {
	.name = "retlat",
	.usage = "[OPTION]... [--] COMMAND [ARG]...\n"
		 "-a [-d TIME] [OPTION]...\n"
		 "--input FILE [OPTION]...",
	.summary = "Sample retirement latencies for toplev",
	.description =
		"It writes the JSON for toplev --ret-latency, and a summary on stderr. Sampling needs\n"
		"Meteor Lake, Granite Rapids, Lunar Lake, Arrow Lake or Panther Lake.",
	.examples = "perfmonctl retlat -o latencies.json -- ./workload\n"
		    "perfmonctl retlat --input perf.data -f html -o latencies.html\n"
		    "perfmonctl retlat --dry-run --cpu gnr",
	.flags = flags,
	.options_size = sizeof(struct retlat_flags),
	.shared = SHARED_TARGET | SHARED_USER_ONLY | SHARED_DURATION | SHARED_SAMPLE | SHARED_TAG |
		  SHARED_NO_SAVE | SHARED_GIT | SHARED_OUTPUT | SHARED_DAEMON,
	.takes_command = true,
	.run = retlat_run,
};
