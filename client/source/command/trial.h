/* The single commands of `run` and `bench`: a step, a warm-up, or a measured run with its passes.
 */
#pragma once

#include "client/source/command/measure.h"
#include "client/source/command/simulate.h"

enum step {
	STEP_CHECK,
	STEP_SETUP,
	STEP_PREPARE,
	STEP_CONCLUDE,
	STEP_CLEANUP,
	STEPS
};

/* bench's flags for them, without dashes. */
extern const char *const step_names[STEPS];

/* What one variant runs. A step that was not given has no words. */
struct contender {
	char *name;
	struct dict parameters;
	struct strv command;
	struct strv steps[STEPS];
	const char *output; /* "null", "pipe", "inherit" or a path; NULL is "inherit" */
};

void contender_clear(struct contender *contender);

struct trial {
	struct measure measure;
	struct launch_spec command; /* how every variant is launched, but for argv and output */
	bool is_bench; /* otherwise the command has the user's own streams, as in run */
	bool repeats;  /* a run that was suspended is made again */
	/* Further lists of metrics, each counted in a pass of its own. */
	const struct strv *passes;
	size_t n_passes;
	const struct strv *order; /* with those: the names of all metrics, as they were asked for */

	struct simulated *simulated; /* private: for each variant */
	size_t n_simulated;
};

/*
 * Each function gives -EINTR once a signal has been caught. A step that fails is an error, which
 * quotes the end of what it printed on stderr. A command that fails is not: see measure.outcome.
 */

/* Fail unless Valgrind can do what is asked of it, if anything is. */
int trial_check(const struct trial *trial, struct error *err);
/*
 * Count a trivial command, so that a metric or a CPU that is not there stops all else. If `metrics`
 * is not NULL, it counts only those, and returns 1 if they had to share the counters.
 */
int trial_rehearse(struct trial *trial, const struct strv *metrics, struct error *err);
int trial_step(struct trial *trial, const struct contender *contender, enum step step,
	       struct error *err);
/* --before or --finally. It runs even after a signal, and prints on our stderr. */
int trial_bracket(struct trial *trial, const char *flag, const struct strv *words,
		  struct error *err);
/* These two run between the prepare and conclude steps. `iteration` counts from 0. */
int trial_warm_up(struct trial *trial, const struct contender *contender, uint64_t iteration,
		  struct error *err);
int trial_measure(struct trial *trial, const struct contender *contender, uint64_t iteration,
		  struct result *result, struct variant *variant, struct error *err);
/* The last measured runs may be in the result only after this. More runs may follow. */
int trial_finish(struct trial *trial, struct error *err);
/* After the last run: give the result what holds for all of them, such as warnings. */
void trial_complete_result(const struct trial *trial, struct result *result);
void trial_clear(struct trial *trial);

/* Whether simulated-instructions is the only metric, so that no daemon takes part. */
bool trial_only_simulates(const struct start_spec *spec);
/* Whether more runs of that variant would only repeat the numbers that it has. */
bool trial_is_exhausted(const struct trial *trial, size_t variant);
/* "exited with status 3" and so on. The caller frees it. */
char *trial_describe_end(const struct launch_outcome *outcome);
