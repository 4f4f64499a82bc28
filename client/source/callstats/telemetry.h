/* Where Chromium's Telemetry leaves a story's traces: DIR/artifacts/STORY_N/trace/traceEvents/. */
#pragma once

#include "common/base/error.h"
#include "common/base/strv.h"

/*
 * Append the path of each run's trace, in order. With `repeats` above 0, runs 1 to that must be
 * there, and later ones are left out; with 0, all are taken. Nothing in the directory changes.
 */
int telemetry_find_traces(const char *directory, const char *story, uint64_t repeats,
			  struct strv *paths, struct strv *warnings, struct error *err);
