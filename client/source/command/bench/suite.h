/* From commands, parameters and steps as they were typed to the words that each variant runs. */
#pragma once

#include "client/source/command/bench/parameter.h"

enum step {
	STEP_CHECK,
	STEP_SETUP,
	STEP_PREPARE,
	STEP_CLEANUP,
	STEPS
};

/* The flags' names, without dashes. */
extern const char *const step_names[STEPS];

/* Every string may be NULL. */
struct suite_spec {
	struct strv names;
	struct parameters parameters;
	struct strv steps[STEPS]; /* none, one for all, or one for each variant */
	const char *before, *finally;
	const char *shell; /* "default", "none", or a command line */
};

/* A step that was not given has no words. */
struct contender {
	char *name;
	struct dict parameters;
	struct strv command;
	struct strv steps[STEPS];
};

struct suite {
	struct contender *contenders;
	size_t n;
	struct strv before, finally;
	bool has_shell;
};

/* A variant for each command and combination of values. Commands vary fastest. */
int suite_make(struct suite *suite, const struct strv *commands, const struct suite_spec *spec,
	       struct error *err);
void suite_clear(struct suite *suite);
