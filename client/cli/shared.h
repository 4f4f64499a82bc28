/* The flags that mean the same to every verb that takes them. */
#pragma once

#include "client/cli/flag.h"
#include "client/source/daemon/address.h"
#include "common/base/strv.h"

enum shared_flags {
	SHARED_DAEMON = 1 << 0,  /* --socket, -H */
	SHARED_TARGET = 1 << 1,  /* -p, --children, -a, -C, -G, -u */
	SHARED_METRICS = 1 << 2, /* -m, -e, -M, --topdown, --ret-latency */
	SHARED_USER_ONLY = 1 << 3,
	SHARED_INTERVAL = 1 << 4, /* -I */
	SHARED_DURATION = 1 << 5, /* -d */
	SHARED_BY = 1 << 6,
	SHARED_SAMPLE = 1 << 7, /* --sample-period */
	SHARED_TAG = 1 << 8,
	SHARED_NO_SAVE = 1 << 9,
	SHARED_OUTPUT = 1 << 10, /* -f, --json, -o */
	SHARED_TABLES = 1 << 11, /* --tables, which SHARED_METRICS brings too */
	SHARED_GIT = 1 << 12,
};

struct shared_options {
	struct address address;

	struct strv pids; /* as typed */
	uint64_t pid;     /* the first of them, or 0 */
	bool children, all_cpus;
	const char *cpus, *cgroup, *unit;

	struct strv metrics;
	const char *tables, *latencies;
	bool user_only, detailed;
	uint64_t interval_ns, duration_ns, sample_period;
	struct strv by;

	struct dict tags;
	bool git, no_save;
	const char *format; /* NULL if none was named */
	const char *output; /* NULL for stdout */
	char separator;     /* of -x, or 0 */
};

struct shared_group {
	unsigned bits;            /* a verb with any of these takes it */
	const struct flag *flags; /* ended by a zeroed row */
	unsigned needs;           /* and only if it has all of these too */
};

extern const struct shared_group shared_groups[];
extern const size_t shared_groups_size;
