/* The single commands of a benchmark: a step, a warm-up or a measured run. */
#pragma once

#include "client/source/command/bench/suite.h"
#include "client/source/command/measure.h"

struct trial {
	struct measure measure;
	struct launch_spec command; /* how every variant is launched, but for its argv */
	bool shows_steps;           /* setup, prepare and cleanup print as the command does */
};

/*
 * Each function gives -EINTR once a signal has been caught. A step that fails is an error, which
 * quotes the end of what it printed on stderr. A command that fails is not: see measure.outcome.
 */

/* Count a trivial command, so that a metric or a CPU that is not there stops all else. */
int trial_rehearse(struct trial *trial, struct result *result, struct error *err);
int trial_step(struct trial *trial, const struct contender *contender, enum step step,
	       struct error *err);
/* --before or --finally. It runs even after a signal, and prints on our stderr. */
int trial_bracket(struct trial *trial, const char *flag, const struct strv *words,
		  struct error *err);
/* These two begin with the prepare step. */
int trial_warm_up(struct trial *trial, const struct contender *contender, struct error *err);
int trial_measure(struct trial *trial, const struct contender *contender, struct result *result,
		  struct variant *variant, struct error *err);
/* The last measured run may be in the result only after this. */
int trial_settle(struct trial *trial, struct error *err);

bool trial_only_simulates(const struct trial *trial);
/* "exited with status 3" and so on. The caller frees it. */
char *trial_describe_end(const struct launch_outcome *outcome);
