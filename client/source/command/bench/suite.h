/* From commands, parameters and steps as they were typed to the words that each variant runs. */
#pragma once

#include "client/source/command/bench/parameter.h"
#include "client/source/command/trial.h"

/* Every string may be NULL. */
struct suite_spec {
	struct strv names;
	struct parameters parameters;
	struct strv steps[STEPS];               /* none, one for all, or one for each variant */
	struct strv outputs;                    /* the same */
	const char *reference, *reference_name; /* a command that comes first, with no parameters */
	const char *before, *finally;
	const char *shell; /* "default", "none", or a command line */
};

struct suite {
	struct contender *contenders;
	size_t n;
	struct strv before, finally;
	bool has_shell;
	struct strv warnings;
};

/* A variant for each command and combination of values. Commands vary fastest. */
int suite_make(struct suite *suite, const struct strv *commands, const struct suite_spec *spec,
	       struct error *err);
void suite_clear(struct suite *suite);
