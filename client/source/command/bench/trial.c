#include "client/source/command/bench/trial.h"

#include <sys/mman.h>

#include "client/source/command/combine.h"
#include "client/source/command/repeat.h"
#include "client/source/command/simulate.h"
#include "client/source/interrupt.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#define QUOTED_BYTES 200
#define VALGRIND_SLOWDOWN 50 /* what the timeout is multiplied by */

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

static int run_step(struct trial *trial, const struct strv *words, bool is_shown, struct error *err)
{
	struct launch_spec spec = { .argv = words->items,
				    .input = "/dev/null",
				    .output = is_shown ? NULL : "/dev/null",
				    .output_to_stderr = true };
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

int trial_step(struct trial *trial, const struct contender *contender, enum step step,
	       struct error *err)
{
	/* What a setup made is cleaned up after Ctrl-C too. */
	int r = step == STEP_CLEANUP ? 0 : check_interrupt(err);
	if (r < 0 || contender->steps[step].n == 0)
		return r;

	/* Until its totals are here, the last run is still counted, and dies with the daemon. */
	r = trial_settle(trial, err);
	if (r < 0)
		return r;

	r = run_step(trial, &contender->steps[step], trial->shows_steps || step == STEP_CHECK, err);
	if (r < 0)
		error_fill_prefix(err, "--%s for \"%.150s\"", step_names[step], contender->name);
	return check_interrupt(err) ?: r;
}

int trial_bracket(struct trial *trial, const char *flag, const struct strv *words,
		  struct error *err)
{
	int r = words->n > 0 ? run_step(trial, words, true, err) : 0;

	return r < 0 ? error_prefix(err, r, "%s", flag) : 0;
}

int trial_rehearse(struct trial *trial, struct result *result, struct error *err)
{
	SCOPED(variant) struct variant scratch = { .name = xstrdup("rehearsal") };
	char *const argv[] = { (char *)"/bin/sh", (char *)"-c", (char *)":", NULL };
	struct launch_spec spec = { .argv = argv,
				    .cpus = trial->command.cpus,
				    .no_aslr = trial->command.no_aslr };

	return measure_run(&trial->measure, &spec, result, &scratch, err);
}

int trial_warm_up(struct trial *trial, const struct contender *contender, struct error *err)
{
	struct launch_spec spec = trial->command;

	spec.argv = contender->command.items;
	int r = trial_step(trial, contender, STEP_PREPARE, err);
	r = r ?: launch_run(trial->measure.launcher, &spec, &trial->measure.outcome, err);
	return r ?: check_interrupt(err);
}

bool trial_only_simulates(const struct trial *trial)
{
	const struct start_spec *spec = trial->measure.spec;

	return spec->optional_metrics.n == 0 && !repeat_needs_counters(spec);
}

static int simulate(struct trial *trial, const struct contender *contender,
		    struct launch_outcome *ret_outcome, struct metrics *into, struct error *err)
{
	AUTO(simulation) struct simulation *simulation = NULL;
	struct launch_spec spec = trial->command;

	int r = trial_step(trial, contender, STEP_PREPARE, err);
	r = r ?: simulation_new(&contender->command, &simulation, err);
	if (r < 0)
		return r;

	spec.argv = simulation_command(simulation)->items;
	spec.timeout_ns = MIN(spec.timeout_ns, INT64_MAX / VALGRIND_SLOWDOWN) * VALGRIND_SLOWDOWN;
	r = launch_run(trial->measure.launcher, &spec, ret_outcome, err);
	if (r == 0)
		simulation_collect(simulation, into);
	return r;
}

/* A command may catch the signal, and exit early with 0. */
static void note_interrupt(struct run *run)
{
	if (interrupt_signal())
		run->end = END_INTERRUPTED;
}

/* The pass under Valgrind is the run. */
static int add_simulated_run(struct trial *trial, const struct contender *contender,
			     struct variant *variant, struct error *err)
{
	AUTO_FREE char *started_at = clock_format(clock_realtime_ns());
	struct launch_outcome *outcome = &trial->measure.outcome;
	struct metrics metrics = { 0 };

	int r = simulate(trial, contender, outcome, &metrics, err);
	if (r < 0)
		return r;

	struct run *run = variant_add_run(variant, END_EXITED);
	combine_end(run, outcome);
	run->started_at = STEAL(started_at);
	run->metrics = metrics;
	note_interrupt(run);
	return 0;
}

/* Fill in the value that measure_run left empty, by a second pass. */
static int complete_run(struct trial *trial, const struct contender *contender,
			struct variant *variant, struct error *err)
{
	struct run *run = &variant->runs[variant->n_runs - 1];
	struct value *value = metrics_find(&run->metrics, SIMULATED_METRIC);
	SCOPED(metrics) struct metrics simulated = { 0 };
	struct launch_outcome outcome;

	if (!value || !variant_run_succeeded(variant, run))
		return 0;

	int r = simulate(trial, contender, &outcome, &simulated, err);
	if (r < 0 || simulated.n == 0)
		return r;

	value_clear(value);
	*value = simulated.values[--simulated.n];
	if (outcome.status != trial->measure.outcome.status) {
		AUTO_FREE char *end = trial_describe_end(&outcome);
		AUTO_FREE char *reason = xasprintf("under Valgrind the command %s", end);

		value_degrade(value, STATUS_NOT_COUNTED, reason);
	}
	return 0;
}

/* The loss may show in the run that it hit, or only as the next one starts. */
static int check_daemon(const struct trial *trial, int r, struct error *err)
{
	return trial->measure.lost_daemon ? error_set(err, -ECONNRESET, "the daemon went away") : r;
}

int trial_settle(struct trial *trial, struct error *err)
{
	if (!trial->measure.pending)
		return 0;
	return check_daemon(trial, measure_settle(&trial->measure, err), err);
}

static int add_counted_run(struct trial *trial, const struct contender *contender,
			   struct result *result, struct variant *variant, struct error *err)
{
	struct launch_spec spec = trial->command;

	spec.argv = contender->command.items;
	int r = trial_step(trial, contender, STEP_PREPARE, err);
	r = r ?: measure_run_ahead(&trial->measure, &spec, result, variant, err);
	r = check_daemon(trial, r, err);
	bool simulates = strv_contains(&trial->measure.spec->metrics, SIMULATED_METRIC);
	if (r < 0 || !(simulates || interrupt_signal()))
		return r;

	/* Either needs the run at once. */
	size_t index = variant->n_runs;
	r = trial_settle(trial, err) ?: complete_run(trial, contender, variant, err);
	if (variant->n_runs > index)
		note_interrupt(&variant->runs[index]);
	return r;
}

int trial_measure(struct trial *trial, const struct contender *contender, struct result *result,
		  struct variant *variant, struct error *err)
{
	int r = trial_only_simulates(trial)
			? add_simulated_run(trial, contender, variant, err)
			: add_counted_run(trial, contender, result, variant, err);

	return check_interrupt(err) ?: r;
}
