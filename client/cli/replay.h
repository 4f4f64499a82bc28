/* What the verbs that read recordings share. */
#pragma once

#include "client/cli/verb.h"
#include "client/source/import/import.h"

/* An error if `output`, which may be NULL, is one of the files that are read. */
int replay_check_output(const char *output, const struct strv *paths, struct error *err);
/*
 * Read the files, and print them as -f and -o say. A format that is a stream gets the intervals as
 * they are read, so that the memory needed does not grow with the file.
 */
int replay(const struct invocation *call, const struct strv *paths, struct import_options options,
	   bool save, struct error *err);
