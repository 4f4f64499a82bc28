#include "client/source/command/repeat.h"

#include "client/source/command/combine.h"
#include "client/source/command/simulate.h"
#include "client/source/interrupt.h"
#include "client/source/remote/ssh.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"

bool repeat_needs_counters(const struct start_spec *spec)
{
	return spec->metrics.n != 1 || !streq(spec->metrics.items[0], SIMULATED_METRIC);
}

char *repeat_name(const struct strv *words)
{
	struct buffer name = { 0 };

	FOREACH(word, words->items, words->n) {
		if (word != words->items)
			buffer_putc(&name, ' ');
		if (**word && !strpbrk(*word, " \t\n'\"\\$`;&|<>()*?#"))
			buffer_puts(&name, *word);
		else
			shell_quote(&name, *word);
	}
	return buffer_steal(&name);
}

static int simulate(struct repeat *repeat, struct launch_spec launch, struct metrics *into,
		    struct error *err)
{
	AUTO(simulation) struct simulation *simulation = NULL;
	struct measure *measure = &repeat->measure;

	measure->outcome.status = 0;
	int r = simulation_new(repeat->words, &simulation, err);
	if (r < 0)
		return r;
	launch.argv = simulation_command(simulation)->items;
	r = launch_run(measure->launcher, &launch, &measure->outcome, err);
	if (r == 0)
		simulation_collect(simulation, into);
	return r;
}

static int run_simulated_alone(struct repeat *repeat, struct variant *variant, struct error *err)
{
	SCOPED(run) struct run run = { .started_at = clock_format(clock_realtime_ns()) };

	int r = simulate(repeat, repeat->launch, &run.metrics, err);
	if (r < 0)
		return r;
	int status = repeat->measure.outcome.status;
	if ((status == EXIT_CANNOT_RUN || status == EXIT_NOT_FOUND) &&
	    !value_is_known(run.metrics.values))
		return error_set(err, -ENOEXEC, "cannot run %s under Valgrind",
				 repeat->words->items[0]);
	combine_end(&run, &repeat->measure.outcome);
	*variant_add_run(variant, run.end) = run;
	run = (struct run){ 0 };
	return 0;
}

/* `input_offset` is where standard input stood before the real run, or -1. */
static int add_second_pass(struct repeat *repeat, struct value *value, off_t input_offset,
			   struct error *err)
{
	SCOPED(metrics) struct metrics simulated = { 0 };
	struct launch_spec launch = repeat->launch;
	bool same_input = input_offset >= 0 && lseek(STDIN_FILENO, input_offset, SEEK_SET) >= 0;

	/* The user has seen the command's output once. */
	launch.output = launch.errors = "/dev/null";
	launch.input = same_input ? NULL : "/dev/null";
	int r = simulate(repeat, launch, &simulated, err);
	if (r < 0 || !simulated.values)
		return r;

	struct value unknown = *value;
	*value = simulated.values[0];
	simulated.values[0] = unknown;
	if (repeat->measure.outcome.status != 0)
		value_degrade(value, STATUS_NOT_COUNTED,
			      "the command failed or timed out in its second pass, under Valgrind");
	if (!same_input && !value->reason)
		value->reason = xstrdup("from a second pass, with no standard input");
	return 0;
}

static int run_once(struct repeat *repeat, struct result *result, struct error *err)
{
	struct variant *variant = &result->variants[result->n_variants - 1];
	struct measure *measure = &repeat->measure;
	off_t input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);

	int r = repeat_needs_counters(measure->spec)
			? measure_run(measure, &repeat->launch, result, variant, err)
			: run_simulated_alone(repeat, variant, err);
	repeat->status = repeat->status ?: measure->outcome.status;
	if (r < 0 || measure->outcome.status != 0 || interrupt_signal())
		return r;

	struct value *value =
		metrics_find(&variant->runs[variant->n_runs - 1].metrics, SIMULATED_METRIC);
	if (value && repeat_needs_counters(measure->spec))
		return add_second_pass(repeat, value, input_offset, err);
	return 0;
}

static int check_simulation(const struct start_spec *spec, struct error *err)
{
	if (!strv_contains(&spec->metrics, SIMULATED_METRIC))
		return 0;
	if (spec->paused || spec->target.pidfd || spec->target.pid || spec->target.cpus ||
	    spec->target.cgroup)
		return error_set(err, -EINVAL,
				 SIMULATED_METRIC
				 " covers a whole command, so it takes no target and no --paused");
	return simulation_check(err);
}

int repeat_run(struct repeat *repeat, struct result *result, struct error *err)
{
	AUTO_FREE char *name = repeat_name(repeat->words);
	struct variant *variant = result_add_variant(result, name);

	strv_extend(&variant->command, repeat->words);
	repeat->launch.argv = repeat->words->items;
	int r = check_simulation(repeat->measure.spec, err);
	while (r >= 0 && variant->n_runs < repeat->runs && !repeat->measure.lost_daemon) {
		if (interrupt_signal()) {
			repeat->status = repeat->status ?: 128 + interrupt_signal();
			break;
		}
		if (repeat->run_index)
			*repeat->run_index = variant->n_runs;
		r = run_once(repeat, result, err);
	}
	if (variant->n_runs > 0 && variant->n_runs < repeat->runs)
		strv_add_once(&result->warnings, "only %zu of %ju runs were made", variant->n_runs,
			      (uintmax_t)repeat->runs);
	return r;
}
