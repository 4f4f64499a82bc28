/* The order of a benchmark: checks, before, rounds of runs between setup and cleanup, finally. */
#pragma once

#include "client/source/command/bench/suite.h"

/* What is about to run. */
struct stage {
	const char *activity; /* "setup", "warm-up" and so on; NULL for a measured run */
	const char *variant;
	uint64_t done, total; /* measured runs; the total is 0 until it is known */
	uint64_t left_ns;     /* 0 until it is known */
};

struct ignored_failures {
	bool any, all;
	bool statuses[256]; /* unless `all`: as a shell gives them */
};

struct schedule {
	uint64_t warmups;
	uint64_t min_runs, max_runs; /* between them, as many as fit three seconds a variant */
	bool stops_when_exhausted;   /* even below min_runs; see trial_is_exhausted */
	const struct ignored_failures *ignored;
	/* May be NULL. It is called with no stage before anything that may print. */
	void (*announce)(void *data, const struct stage *stage);
	void *data;
};

/*
 * Variants take turns, unless there is a setup step. `result` gets every variant, and keeps all
 * the runs that were made even if this fails, as it does if a run failed or timed out.
 */
int schedule_run(const struct schedule *schedule, const struct suite *suite, struct trial *trial,
		 struct result *result, struct error *err);
