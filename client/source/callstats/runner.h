/* Run a story with the benchmark runner of a Chromium checkout. */
#pragma once

#include "common/base/error.h"
#include "common/base/strv.h"

/* Any string but the story may be NULL. */
struct runner_options {
	const char *story;
	uint64_t repeats; /* 0 means 1 */
	const char *chromium_dir, *benchmark;
	const char *browser, *executable, *device, *js_flags, *browser_args;
	bool verbose; /* show all that it prints, not just its progress */
};

/* The checkout's src directory, which the caller frees, or NULL if there is none. */
char *runner_find_checkout(const struct runner_options *options);
/* Run it into a new temporary directory, whose path the caller frees. A failure leaves it there. */
int runner_run(const struct runner_options *options, const char *checkout, char **ret_directory,
	       struct error *err);
/* Remove a directory that runner_run made, but for the files in `keep`. Links are not followed. */
void runner_clean(const char *directory, const struct strv *keep);
