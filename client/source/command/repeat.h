/* All the runs of one command, with their passes under Valgrind if those are asked for. */
#pragma once

#include "client/source/command/measure.h"

struct repeat {
	struct measure measure;
	const struct strv *words;
	struct launch_spec launch; /* but for its argv */
	uint64_t runs;
	size_t *run_index; /* set before each run, unless NULL */

	/* Set at the end: that of the first run that failed, or as launch_run leaves it. */
	int status;
};

/* The command as one would type it. The caller frees it. */
char *repeat_name(const struct strv *words);
/* False if simulated-instructions is the only metric; measure.connection may then be NULL. */
bool repeat_needs_counters(const struct start_spec *spec);

/*
 * Add one variant to the result. A failing command is run again all the same; a caught signal ends
 * the repeats. After an error, the result holds the runs that came before it.
 */
int repeat_run(struct repeat *repeat, struct result *result, struct error *err);
