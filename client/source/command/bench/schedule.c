#include "client/source/command/bench/schedule.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"

#define TIME_PER_VARIANT_NS (3 * NS_PER_S)
#define TIMEOUTS_TO_RETIRE 3

struct standing {
	unsigned timeouts; /* in a row */
	bool retired;
};

struct runner {
	const struct schedule *schedule;
	const struct suite *suite;
	struct trial *trial;
	struct result *result;
	struct standing *standings;
	struct stage stage;
	/* The first run that went wrong. The other variants go on, and it is reported last. */
	bool has_failure;
	struct error failure;
};

/* Variants that take turns. */
struct heat {
	size_t first, n;
};

static void announce(struct runner *runner, const char *activity, size_t index)
{
	const struct schedule *schedule = runner->schedule;

	runner->stage.activity = activity;
	runner->stage.variant = runner->suite->contenders[index].name;
	if (schedule->announce)
		schedule->announce(schedule->data, &runner->stage);
}

static int announce_step(struct runner *runner, size_t index, enum step step, struct error *err)
{
	const struct contender *contender = &runner->suite->contenders[index];

	if (step != STEP_CHECK && contender->steps[step].n > 0)
		announce(runner, step_names[step], index);
	return trial_step(runner->trial, contender, step, err);
}

static void note_outcome(struct runner *runner, size_t index)
{
	const struct launch_outcome *outcome = &runner->trial->measure.outcome;
	struct standing *standing = &runner->standings[index];
	const char *name = runner->suite->contenders[index].name;

	standing->timeouts = outcome->timed_out ? standing->timeouts + 1 : 0;
	if (outcome->status == 0)
		return;

	const struct ignored_failures *ignored = runner->schedule->ignored;
	bool is_ignored = ignored->all || ignored->statuses[outcome->status & 0xff];
	AUTO_FREE char *end = trial_describe_end(outcome);

	standing->retired =
		outcome->timed_out ? standing->timeouts >= TIMEOUTS_TO_RETIRE : !is_ignored;
	/* The result cannot say which statuses were accepted, so it then accepts none. */
	if (!is_ignored && !outcome->timed_out)
		runner->result->variants[index].ignore_failure = false;
	if (is_ignored) {
		strv_add_once(&runner->result->warnings, "ignored: \"%s\" %s", name, end);
	} else if (!runner->has_failure) {
		runner->has_failure = true;
		error_fill(&runner->failure, ERROR_LOCAL, "", "\"%.300s\" %s", name, end);
		error_fill_remedy(&runner->failure, "%s",
				  outcome->timed_out
					  ? "raise --timeout, or accept it with -i"
					  : "--show-output shows why, and -i accepts it");
	}
}

/* Each round starts one variant later, so that none always runs after the same other. */
static int run_round(struct runner *runner, struct heat heat, uint64_t round, bool warms_up,
		     struct error *err)
{
	for (size_t i = 0; i < heat.n; i++) {
		size_t index = heat.first + (i + round) % heat.n;
		const struct contender *contender = &runner->suite->contenders[index];

		if (!runner->standings[index].retired) {
			announce(runner, warms_up ? "warm-up" : NULL, index);
			int r = warms_up ? trial_warm_up(runner->trial, contender, round, err)
					 : trial_measure(runner->trial, contender, round,
							 runner->result,
							 &runner->result->variants[index], err);
			if (r < 0)
				return r;
			note_outcome(runner, index);
		}
		runner->stage.done += !warms_up;
	}
	return 0;
}

static size_t count_active(const struct runner *runner, struct heat heat)
{
	size_t n = 0;

	FOREACH(standing, runner->standings + heat.first, heat.n)
		n += !standing->retired;
	return n;
}

static bool is_exhausted(const struct runner *runner, struct heat heat)
{
	for (size_t i = heat.first; i < heat.first + heat.n; i++)
		if (!runner->standings[i].retired && !trial_is_exhausted(runner->trial, i))
			return false;
	return runner->schedule->stops_when_exhausted;
}

/* It depends on the time alone: stopping once the numbers look different would bias them. */
static uint64_t count_rounds(const struct schedule *schedule, size_t n_variants, uint64_t round_ns)
{
	uint64_t fitting = n_variants * TIME_PER_VARIANT_NS / MAX(round_ns, NS_PER_MS);

	return MIN(MAX(fitting, schedule->min_runs), schedule->max_runs);
}

static int run_rounds(struct runner *runner, struct heat heat, struct error *err)
{
	const struct schedule *schedule = runner->schedule;
	size_t later = runner->suite->n - heat.first - heat.n;
	uint64_t rounds = 1, done_before = runner->stage.done;
	int r = 0;

	for (uint64_t i = 0; i < schedule->warmups && r == 0 && count_active(runner, heat); i++)
		r = run_round(runner, heat, i, true, err);

	uint64_t start_ns = clock_monotonic_ns();
	for (uint64_t i = 0; i < rounds && r == 0 && count_active(runner, heat); i++) {
		r = run_round(runner, heat, i, false, err);

		uint64_t round_ns = (clock_monotonic_ns() - start_ns) / (i + 1);
		if (i == 0)
			rounds = count_rounds(schedule, heat.n, round_ns);
		if (is_exhausted(runner, heat))
			rounds = i + 1;
		/* Later heats are taken to be like this one. */
		runner->stage.total = done_before + rounds * (heat.n + later);
		runner->stage.left_ns = round_ns * (rounds - i - 1 + rounds * later);
	}
	return r;
}

/* Keep the first error in err. A later one is reported at once. */
static int keep_first(int r, struct error *err, int later_r, const struct error *later)
{
	if (r == 0 && later_r < 0)
		*err = *later;
	else if (later_r < 0 && later_r != -EINTR)
		error_report(later);
	return r ?: later_r;
}

static int run_heat(struct runner *runner, struct heat heat, struct error *err)
{
	int r = announce_step(runner, heat.first, STEP_SETUP, err);
	if (r < 0)
		return r;

	struct error later = { 0 };
	r = run_rounds(runner, heat, err);
	r = keep_first(r, err, trial_finish(runner->trial, &later), &later);
	for (size_t i = 0; i < heat.n; i++) {
		later = (struct error){ 0 };
		r = keep_first(r, err, announce_step(runner, heat.first + i, STEP_CLEANUP, &later),
			       &later);
	}
	return r;
}

static int run_heats(struct runner *runner, struct error *err)
{
	const struct suite *suite = runner->suite;
	struct heat heat = { .n = suite->contenders[0].steps[STEP_SETUP].n > 0 ? 1 : suite->n };
	int r = 0;

	if (heat.n < suite->n)
		strv_add(&runner->result->warnings,
			 "the variants ran one after another, because of --setup: a drift in the "
			 "machine's speed would pass for a difference");
	for (; heat.first < suite->n && r == 0; heat.first += heat.n)
		r = run_heat(runner, heat, err);
	if (runner->schedule->announce)
		runner->schedule->announce(runner->schedule->data, NULL);
	return r;
}

/* Whether a command of the user's would start before the first session does. */
static bool needs_rehearsal(const struct runner *runner)
{
	bool has_step = runner->suite->before.n > 0 || runner->suite->finally.n > 0;

	FOREACH(step, &runner->suite->contenders[0].steps[0], STEPS)
		has_step |= step->n > 0;
	return has_step || runner->schedule->warmups > 0;
}

static int run_checks(struct runner *runner, struct error *err)
{
	int r = needs_rehearsal(runner) ? trial_rehearse(runner->trial, NULL, err) : 0;

	for (size_t i = 0; i < runner->suite->n && r == 0; i++)
		r = announce_step(runner, i, STEP_CHECK, err);
	return r;
}

static void add_variants(const struct runner *runner)
{
	FOREACH(contender, runner->suite->contenders, runner->suite->n) {
		struct variant *variant = result_add_variant(runner->result, contender->name);

		strv_extend(&variant->command, &contender->command);
		dict_extend(&variant->parameters, &contender->parameters);
		variant->ignore_failure = runner->schedule->ignored->any;
	}
	strv_extend(&runner->result->warnings, &runner->suite->warnings);
}

int schedule_run(const struct schedule *schedule, const struct suite *suite, struct trial *trial,
		 struct result *result, struct error *err)
{
	AUTO_FREE struct standing *standings = xcalloc(suite->n, sizeof(*standings));
	struct runner runner = { .schedule = schedule,
				 .suite = suite,
				 .trial = trial,
				 .result = result,
				 .standings = standings };
	struct error later = { 0 };

	add_variants(&runner);
	int r = run_checks(&runner, err);
	/* If the state was not saved, restoring it could only do harm. */
	r = r ?: trial_bracket(trial, "--before", &suite->before, err);
	if (r < 0)
		return r;

	r = run_heats(&runner, err);
	/* Before any message: Ctrl-C also ends whatever reads our stderr, and SIGPIPE would follow.
	 */
	int restored = trial_bracket(trial, "--finally", &suite->finally, &later);
	r = keep_first(r, err, runner.has_failure ? -ECANCELED : 0, &runner.failure);
	return keep_first(r, err, restored, &later);
}
