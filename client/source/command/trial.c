#include "client/source/command/trial.h"

#include <sys/mman.h>
#include <sys/utsname.h>

#include "client/source/command/combine.h"

#include "client/source/interrupt.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/cpuinfo.h"
#include "common/base/text.h"

#define QUOTED_BYTES 200
#define VALGRIND_SLOWDOWN 50 /* what the timeout is multiplied by */
#define MOST_REMAKES 3       /* in a row: a command may itself send SIGCONT to its group */
#define THIN_SHARE 0.2       /* of the time, below which the daemon warns of an estimate */

const char *const step_names[] = {
	[STEP_CHECK] = "check",       [STEP_SETUP] = "setup",     [STEP_PREPARE] = "prepare",
	[STEP_CONCLUDE] = "conclude", [STEP_CLEANUP] = "cleanup",
};

/* One measured run or warm-up, which may take several passes of the command. */
struct attempt {
	struct trial *trial;
	const struct contender *contender;
	struct launch_spec launch;
	struct dict environment;
	off_t input_offset; /* where our standard input stood before the first pass, or -1 */
	struct result *result;
	struct variant *variant;
};

void contender_clear(struct contender *contender)
{
	free(contender->name);
	dict_clear(&contender->parameters);
	strv_clear(&contender->command);
	FOREACH(step, &contender->steps[0], STEPS)
		strv_clear(step);
}

static int check_interrupt(struct error *err)
{
	return interrupt_signal() ? error_set(err, -EINTR, "interrupted") : 0;
}

char *trial_describe_end(const struct launch_outcome *outcome)
{
	if (outcome->timed_out)
		return xstrdup("timed out");
	if (outcome->signal > 0)
		return xasprintf("was killed by signal %d (%s)", outcome->signal,
				 strsignal(outcome->signal));
	return xasprintf("exited with status %d", outcome->exit_code);
}

static char *last_line(int fd)
{
	char text[QUOTED_BYTES + 1] = "";
	off_t start = lseek(fd, 0, SEEK_END) - QUOTED_BYTES;

	if (pread(fd, text, QUOTED_BYTES, MAX(start, 0)) <= 0)
		return NULL;

	const char *trimmed = text_trim(text), *newline = strrchr(trimmed, '\n');
	return xstrdup(newline ? newline + 1 : trimmed);
}

static int launch_step(struct trial *trial, const struct strv *words, bool is_shown,
		       const struct dict *environment, struct error *err)
{
	struct launch_spec spec = { .argv = words->items,
				    .input = "/dev/null",
				    .output = is_shown ? NULL : "/dev/null",
				    .output_to_stderr = true,
				    .environment = environment };
	AUTO_CLOSE int errors = is_shown ? -1 : memfd_create("stderr", MFD_CLOEXEC);
	AUTO_FREE char *path = errors >= 0 ? xasprintf("/proc/self/fd/%d", errors) : NULL;
	struct launch_outcome outcome;

	spec.errors = path;
	int r = launch_run(trial->measure.launcher, &spec, &outcome, err);
	if (r < 0 || outcome.status == 0)
		return r;

	AUTO_FREE char *end = trial_describe_end(&outcome);
	AUTO_FREE char *said = errors >= 0 ? last_line(errors) : NULL;
	return error_set(err, -ECANCELED, "%s%s%s", end, said ? ": " : "", said ?: "");
}

/* The loss may show in the run that it hit, or only as the next one starts. */
static int check_daemon(const struct trial *trial, int r, struct error *err)
{
	return trial->measure.lost_daemon ? error_set(err, -ECONNRESET, "the daemon went away") : r;
}

static int settle(struct trial *trial, struct error *err)
{
	if (!trial->measure.asked && !trial->measure.answered)
		return 0;
	return check_daemon(trial, measure_settle(&trial->measure, err), err);
}

int trial_finish(struct trial *trial, struct error *err)
{
	int settled = settle(trial, err);
	int r = measure_finish(&trial->measure, settled < 0 ? &(struct error){ 0 } : err);

	return settled ?: r;
}

static bool shows_output(const struct contender *contender)
{
	return streq(contender->output ?: "inherit", "inherit");
}

static int take_step(struct trial *trial, const struct contender *contender, enum step step,
		     const struct dict *environment, struct error *err)
{
	/* What a setup or a prepare step has made is undone after Ctrl-C too. */
	int r = step >= STEP_CONCLUDE ? 0 : check_interrupt(err);
	if (r < 0 || contender->steps[step].n == 0)
		return r;

	/* Until its totals are here, the last run is still counted, and dies with the daemon. */
	r = settle(trial, err);
	if (r < 0 && step < STEP_CONCLUDE)
		return r;

	struct error failure;
	int failed =
		launch_step(trial, &contender->steps[step],
			    shows_output(contender) || step == STEP_CHECK, environment, &failure);
	if (r == 0 && failed < 0) {
		*err = failure;
		r = trial->is_bench ? error_prefix(err, failed, "--%s for \"%.150s\"",
						   step_names[step], contender->name)
				    : error_prefix(err, failed, "--%s",
						   step == STEP_PREPARE ? "pre" : "post");
	}
	return check_interrupt(err) ?: r;
}

int trial_step(struct trial *trial, const struct contender *contender, enum step step,
	       struct error *err)
{
	return take_step(trial, contender, step, NULL, err);
}

int trial_bracket(struct trial *trial, const char *flag, const struct strv *words,
		  struct error *err)
{
	int r = words->n > 0 ? launch_step(trial, words, true, NULL, err) : 0;

	return r < 0 ? error_prefix(err, r, "%s", flag) : 0;
}

static bool simulates(const struct start_spec *spec)
{
	return strv_contains(&spec->metrics, SIMULATED_METRIC);
}

bool trial_only_simulates(const struct start_spec *spec)
{
	return simulates(spec) && spec->metrics.n == 1 && spec->optional_metrics.n == 0;
}

int trial_check(const struct trial *trial, struct error *err)
{
	const struct start_spec *spec = trial->measure.spec;

	if (!simulates(spec))
		return 0;
	if (spec->paused || spec->target.pidfd || spec->target.pid || spec->target.cpus ||
	    spec->target.cgroup)
		return error_set(err, -EINVAL,
				 SIMULATED_METRIC " covers a whole command, so it takes no target, "
						  "no --paused and no --delay");
	return simulation_check(err);
}

/* Count one run in a session of its own, into a result of its own. NULL means all the metrics. */
static int count_apart(struct trial *trial, const struct launch_spec *launch,
		       const struct strv *metrics, struct result *into,
		       struct launch_outcome *ret_outcome, struct error *err)
{
	struct start_spec spec = *trial->measure.spec;
	struct measure measure = { .connection = trial->measure.connection,
				   .launcher = trial->measure.launcher,
				   .spec = &spec,
				   .pidfd = trial->measure.pidfd,
				   .delay_ns = trial->measure.delay_ns };

	spec.interval_ns = 0;
	if (metrics) {
		spec.metrics = *metrics;
		spec.optional_metrics = (struct strv){ 0 };
	}
	int r = measure_run(&measure, launch, into, result_add_variant(into, ""), err);
	trial->measure.lost_daemon |= measure.lost_daemon;
	*ret_outcome = measure.outcome;
	return check_daemon(trial, r, err);
}

static bool had_to_wait(const struct metrics *metrics)
{
	FOREACH(value, metrics->values, metrics->n) {
		bool never_ran = value->status == STATUS_NOT_COUNTED && value->n_readings > 0;

		if (value->status == STATUS_SCALED || never_ran || had_to_wait(&value->inputs))
			return true;
	}
	return false;
}

int trial_rehearse(struct trial *trial, const struct strv *metrics, struct error *err)
{
	AUTO(result) struct result *scratch = result_new(ORIGIN_CLIENT);
	char *const argv[] = { (char *)"/bin/sh", (char *)"-c", (char *)":", NULL };
	struct launch_spec spec = { .argv = argv,
				    .cpus = trial->command.cpus,
				    .no_aslr = trial->command.no_aslr };
	struct launch_outcome outcome;

	if (trial_only_simulates(trial->measure.spec))
		return launch_run(trial->measure.launcher, &spec, &outcome, err);

	int r = count_apart(trial, &spec, metrics, scratch, &outcome, err);
	return r < 0 ? r : metrics && had_to_wait(&session_run(scratch)->metrics);
}

static void attempt_set_up(struct attempt *attempt, const char *prefix, uint64_t iteration)
{
	const char *output = attempt->contender->output;
	struct launch_spec *launch = &attempt->launch;

	*launch = attempt->trial->command;
	launch->argv = attempt->contender->command.items;
	if (!shows_output(attempt->contender)) {
		launch->output_to_pipe = streq(output, "pipe");
		launch->output = streq(output, "null")    ? "/dev/null"
				 : launch->output_to_pipe ? NULL
							  : output;
		launch->errors = "/dev/null";
	}
	if (attempt->trial->is_bench) {
		AUTO_FREE char *text = xasprintf("%s%ju", prefix, (uintmax_t)iteration);

		dict_set(&attempt->environment, "HYPERFINE_ITERATION", text);
		launch->environment = &attempt->environment;
	}
}

static void attempt_clear(struct attempt *attempt)
{
	dict_clear(&attempt->environment);
}

static int attempt_step(const struct attempt *attempt, enum step step, struct error *err)
{
	return take_step(attempt->trial, attempt->contender, step, &attempt->environment, err);
}

int trial_warm_up(struct trial *trial, const struct contender *contender, uint64_t iteration,
		  struct error *err)
{
	SCOPED(attempt) struct attempt attempt = { .trial = trial, .contender = contender };

	attempt_set_up(&attempt, "warmup-", iteration);
	int r = attempt_step(&attempt, STEP_PREPARE, err);
	r = r ?: launch_run(trial->measure.launcher, &attempt.launch, &trial->measure.outcome, err);
	return r ?: attempt_step(&attempt, STEP_CONCLUDE, err) ?: check_interrupt(err);
}

static struct run *last_run(const struct attempt *attempt)
{
	return &attempt->variant->runs[attempt->variant->n_runs - 1];
}

static struct simulated *simulated_of(const struct attempt *attempt)
{
	struct trial *trial = attempt->trial;
	size_t index = attempt->variant - attempt->result->variants;

	while (trial->n_simulated <= index)
		(void)PUSH(trial->simulated, trial->n_simulated);
	return &trial->simulated[index];
}

bool trial_is_exhausted(const struct trial *trial, size_t variant)
{
	return trial_only_simulates(trial->measure.spec) && variant < trial->n_simulated &&
	       simulated_is_steady(&trial->simulated[variant]);
}

static int simulate(const struct attempt *attempt, struct launch_outcome *ret_outcome,
		    struct error *err)
{
	const struct measure *measure = &attempt->trial->measure;
	AUTO(simulation) struct simulation *simulation = NULL;
	struct launch_spec spec = attempt->launch;

	int r = simulation_new(&attempt->contender->command, &simulation, err);
	if (r < 0)
		return r;
	spec.argv = simulation_command(simulation)->items;
	spec.timeout_ns = MIN(spec.timeout_ns, INT64_MAX / VALGRIND_SLOWDOWN) * VALGRIND_SLOWDOWN;
	r = launch_run(measure->launcher, &spec, ret_outcome, err);
	if (r == 0)
		simulation_collect(simulation, measure->spec, simulated_of(attempt));
	return r;
}

/* The pass under Valgrind is the run. */
static int make_simulated_run(const struct attempt *attempt, struct error *err)
{
	AUTO_FREE char *started_at = clock_format(clock_realtime_ns());
	struct launch_outcome *outcome = &attempt->trial->measure.outcome;

	*outcome = (struct launch_outcome){ 0 };
	int r = simulate(attempt, outcome, err);
	if (r < 0)
		return r;
	if ((outcome->status == EXIT_CANNOT_RUN || outcome->status == EXIT_NOT_FOUND) &&
	    !value_is_known(simulated_of(attempt)->total.values))
		return error_set(err, -ENOEXEC, "cannot run %s under Valgrind",
				 attempt->contender->command.items[0]);

	/* A suspension changes no count of instructions. */
	outcome->was_suspended &= outcome->timed_out;
	struct run *run = variant_add_run(attempt->variant, END_EXITED);
	combine_end(run, outcome, &attempt->result->warnings);
	run->started_at = STEAL(started_at);
	simulated_fill(simulated_of(attempt), run);
	return 0;
}

/* In `run`, the user has seen the command's output once, and it has used up its input. */
static int prepare_further_pass(struct attempt *attempt, struct error *err)
{
	if (!attempt->trial->is_bench) {
		bool has_input = attempt->input_offset >= 0 &&
				 lseek(STDIN_FILENO, attempt->input_offset, SEEK_SET) >= 0;

		attempt->launch.output = attempt->launch.errors = "/dev/null";
		attempt->launch.input = has_input ? NULL : "/dev/null";
	}
	return attempt_step(attempt, STEP_PREPARE, err);
}

/* Say so if a further pass was not like the first. `where` completes "the command failed". */
static void judge_pass(const struct attempt *attempt, const struct launch_outcome *outcome,
		       const char *where, struct value *value)
{
	if (outcome->status != attempt->trial->measure.outcome.status) {
		AUTO_FREE char *end = trial_describe_end(outcome);
		AUTO_FREE char *reason = xasprintf("%s the command %s", where, end);

		value_degrade(value, STATUS_NOT_COUNTED, reason);
	} else if (!attempt->trial->is_bench && attempt->launch.input && !value->reason) {
		value->reason = xstrdup("from a further pass, with no standard input");
	}
}

static int add_simulated_pass(struct attempt *attempt, struct error *err)
{
	struct launch_outcome outcome = { 0 };

	if (simulated_is_steady(simulated_of(attempt))) {
		struct value *value = simulated_fill(simulated_of(attempt), last_run(attempt));

		if (!value->reason)
			value->reason = xstrdup("from the first two passes, which agreed exactly");
		return 0;
	}

	int r = prepare_further_pass(attempt, err) ?: simulate(attempt, &outcome, err);
	if (r < 0)
		return r;
	judge_pass(attempt, &outcome, "under Valgrind",
		   simulated_fill(simulated_of(attempt), last_run(attempt)));
	if (outcome.status != attempt->trial->measure.outcome.status)
		simulated_of(attempt)->has_varied = true;
	return attempt_step(attempt, STEP_CONCLUDE, err);
}

static int add_counted_pass(struct attempt *attempt, const struct strv *metrics, struct error *err)
{
	AUTO(result) struct result *pass = result_new(ORIGIN_CLIENT);
	struct launch_outcome outcome = { 0 };

	int r = prepare_further_pass(attempt, err);
	r = r ?: count_apart(attempt->trial, &attempt->launch, metrics, pass, &outcome, err);
	if (r < 0)
		return r;

	const struct metrics *counted = &session_run(pass)->metrics;
	FOREACH(value, counted->values, counted->n)
		judge_pass(attempt, &outcome, "in the pass for this metric", value);
	combine_pass(last_run(attempt), session_run(pass), attempt->trial->order);
	FOREACH(warning, pass->warnings.items, pass->warnings.n)
		strv_add_once(&attempt->result->warnings, "%s", *warning);
	return attempt_step(attempt, STEP_CONCLUDE, err);
}

static int add_further_passes(struct attempt *attempt, struct error *err)
{
	const struct trial *trial = attempt->trial;
	const struct start_spec *spec = trial->measure.spec;
	int r = 0;

	if (!variant_run_succeeded(attempt->variant, last_run(attempt)))
		return 0;
	for (size_t i = 0; i < trial->n_passes && r == 0; i++)
		r = add_counted_pass(attempt, &trial->passes[i], err);
	if (r == 0 && simulates(spec) && !trial_only_simulates(spec))
		r = add_simulated_pass(attempt, err);
	return r;
}

static int make_run(struct attempt *attempt, struct error *err)
{
	struct trial *trial = attempt->trial;
	const struct start_spec *spec = trial->measure.spec;
	bool has_further_passes = simulates(spec) || trial->n_passes > 0;

	int r = attempt_step(attempt, STEP_PREPARE, err);
	if (r < 0)
		return r;
	if (has_further_passes)
		attempt->input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
	r = trial_only_simulates(spec) ? make_simulated_run(attempt, err)
				       : measure_run_ahead(&trial->measure, &attempt->launch,
							   attempt->result, attempt->variant, err);
	r = check_daemon(trial, r, err);

	/* A command may catch the signal, and exit early with 0. */
	bool is_cut_short = trial->is_bench && interrupt_signal();
	if (r == 0 && (has_further_passes || is_cut_short))
		r = settle(trial, err);
	if (r == 0 && is_cut_short)
		last_run(attempt)->end = END_INTERRUPTED;

	int concluded = attempt_step(attempt, STEP_CONCLUDE, r < 0 ? &(struct error){ 0 } : err);
	r = r ?: concluded;
	return r == 0 && has_further_passes ? add_further_passes(attempt, err) : r;
}

int trial_measure(struct trial *trial, const struct contender *contender, uint64_t iteration,
		  struct result *result, struct variant *variant, struct error *err)
{
	SCOPED(attempt)
	struct attempt attempt = {
		.trial = trial, .contender = contender, .result = result, .variant = variant
	};

	attempt_set_up(&attempt, "", iteration);
	int r = make_run(&attempt, err);
	for (int i = 0; i < MOST_REMAKES && trial->repeats; i++) {
		if (r < 0 || !trial->measure.outcome.was_suspended)
			break;
		r = settle(trial, err);
		if (r == 0)
			last_run(&attempt)->is_repeated = true;
		r = r ?: make_run(&attempt, err);
	}
	return check_interrupt(err) ?: r;
}

static bool has_thin_estimate(const struct metrics *metrics)
{
	FOREACH(value, metrics->values, metrics->n)
		if (value_running_share(value) < THIN_SHARE || has_thin_estimate(&value->inputs))
			return true;
	return false;
}

/* As a daemon would describe it. */
static struct host *describe_this_host(void)
{
	struct host *host = NEW(struct host);
	struct utsname names = { 0 };
	char model[192] = "";

	uname(&names);
	cpuinfo_read_model("/proc/cpuinfo", model, sizeof(model));
	*host = (struct host){ .name = xstrdup(names.nodename),
			       .kernel = xstrdup(names.release),
			       .cpu_model = xstrdup(model),
			       .cpus = (unsigned)sysconf(_SC_NPROCESSORS_ONLN) };
	return host;
}

void trial_complete_result(const struct trial *trial, struct result *result)
{
	const struct variant *first = result->variants;

	if (!result->host)
		result->host = describe_this_host();
	other_work_warn(&trial->measure.other_work, &result->warnings);
	if (!trial->passes && first && first->n_runs > 0 &&
	    has_thin_estimate(&first->runs[0].metrics))
		strv_add_once(
			&result->warnings,
			"--no-multiplex would count these events exactly, in one run of the command for each group");
}

void trial_clear(struct trial *trial)
{
	measure_clear(&trial->measure);
	FOREACH(simulated, trial->simulated, trial->n_simulated)
		simulated_clear(simulated);
	free(trial->simulated);
}
