/* All the runs of `run`'s one command. */
#pragma once

#include "client/source/command/trial.h"

struct repeat {
	const struct strv *words;
	const char *pre, *post; /* for a shell, before and after each run; may be NULL */
	uint64_t runs;
	size_t *run_index; /* set before each run that has intervals */

	/* Set at the end: that of the first run that failed, or as launch_run leaves it. */
	int status;
};

/* The command as one would type it. The caller frees it. */
char *repeat_name(const struct strv *words);

/*
 * Add one variant to the result. A failing command is run again all the same; a caught signal ends
 * the repeats. After an error, the result holds the runs that came before it.
 */
int repeat_run(struct repeat *repeat, struct trial *trial, struct result *result,
	       struct error *err);
