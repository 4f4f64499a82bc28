/* All that the opener can be asked for. The messages have a fixed layout, and hold no text. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#define OPENER_BATCH 250 /* one message carries at most 253 descriptors */

enum event_flags {
	EVENT_EXCLUDE_USER = 1 << 0,
	EVENT_EXCLUDE_KERNEL = 1 << 1,
	EVENT_EXCLUDE_HV = 1 << 2,
	EVENT_EXCLUDE_GUEST = 1 << 3,
	EVENT_EXCLUDE_HOST = 1 << 4,
	EVENT_PINNED = 1 << 5, /* always on a counter, or in error; it has no effect on a member */
	EVENT_ALL_FLAGS = (1 << 6) - 1,
};

/* What is counted. It has no padding, so memcmp compares two. */
struct event_code {
	uint32_t type;
	uint16_t flags;
	uint16_t precise;
	uint64_t config[3];
};

#define DUMMY_EVENT                                                                                \
	((struct event_code){ .type = PERF_TYPE_SOFTWARE,                                          \
			      .flags = EVENT_EXCLUDE_KERNEL | EVENT_EXCLUDE_HV,                    \
			      .config = { PERF_COUNT_SW_DUMMY } })

enum open_mode {
	OPEN_MEMBER = 1 << 0, /* of the group that the last request without this flag leads */
	OPEN_INHERIT = 1 << 1,
	OPEN_ON_EXEC = 1 << 2,
	OPEN_CGROUP = 1 << 3, /* count the cgroup whose descriptor comes with the batch */
	OPEN_FORKS = 1 << 4,  /* record forks and exits */
	/*
	 * Records carry their time, on CLOCK_MONOTONIC. The events of a group or a ring must agree
	 * on this. It makes Intel's PEBS interrupt for each sample instead of filling a buffer.
	 */
	OPEN_TIMED = 1 << 5,
	/* The next two need one task as the target. */
	OPEN_TASKS = 1 << 6, /* records name their task; with OPEN_FORKS, execs are recorded too */
	OPEN_PLACES =
		1 << 7, /* samples hold the instruction pointer; OPEN_FORKS adds mapped code */
	OPEN_ALL_MODES = (1 << 8) - 1,
};

/* A leader starts disabled. Reading it gives its group, and reading a member only that one. */
struct open_request {
	struct event_code code;
	uint64_t sample_period; /* if not 0, samples hold an id, and a task or else a weight */
	int32_t pid;            /* 0 is the opener itself, -1 every task */
	int32_t cpu;
	uint64_t mode;
};

/* Sent once, when the opener is ready. */
struct opener_greeting {
	bool has_perfmon, has_sys_admin;
};

/* The types of the PMUs whose configuration is a pointer, or 0. */
struct probe_types {
	uint32_t kprobe, uprobe;
};

/* Build the attributes from the allowed fields. -EPERM for a request that the opener refuses. */
int request_to_attr(const struct open_request *request, const struct probe_types *probes,
		    struct perf_event_attr *ret_attr);
