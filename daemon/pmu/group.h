/* Events that the kernel schedules together and that one read fetches, open at one place. */
#pragma once

#include <sys/types.h>

#include "common/model/reading.h"
#include "daemon/pmu/pmu.h"
#include "daemon/pmu/saved.h"

#define GROUP_MAX 16

enum group_kind {
	GROUP_EVENTS,
	GROUP_OWN_THREAD, /* not inherited by the threads that its own starts */
	GROUP_BUSY,       /* one pseudo-event: see busy.h */
	GROUP_ANCHOR,     /* neither inherited nor read: see grouping.c */
};

struct group_spec {
	enum group_kind kind;
	const struct pmu *pmu; /* NULL for software events, which never have to share a counter */
	struct event_code codes[GROUP_MAX];
	size_t n;
	uint64_t sample_period;
	bool times_samples;
};

/* A thread (on one CPU or on any), a CPU, or a cgroup on a CPU. */
struct place {
	pid_t tid;     /* -1 for every task */
	int cpu;       /* -1 for any */
	int cgroup_fd; /* borrowed; -1 for none */
	uint64_t cgroup_id;
	const struct cpulist *chosen; /* borrowed: the CPUs that are counted, or NULL for all */
	bool on_exec;
	const int *opened; /* of a thread: NULL, or the opener's answers to groups_request */
};

struct group;

/* How many descriptors the group takes there. 0 if its PMU does not cover that CPU. */
size_t group_cost(const struct group_spec *spec, const struct place *place);
/* Whether the group's PMU covers the place. */
bool group_applies(const struct group_spec *spec, const struct place *place);

/*
 * What groups_open would ask of the opener at a thread, so that several can share a round trip.
 * The groups must fit one batch.
 */
size_t groups_request(const struct group_spec *specs, size_t n, const struct place *place,
		      struct open_request *ret_requests);
/*
 * Open and start each group that applies, and set the others to NULL. Those on a CPU are shared
 * with whoever counts the same there, so that watchers do not crowd one another off the counters.
 * -EAGAIN: the thread started another meanwhile, which broke a group; try again.
 */
int groups_open(const struct group_spec *specs, size_t n, const struct place *place,
		struct group **ret_groups);
void group_close(struct group *group);

enum group_state {
	GROUP_FRESH,
	GROUP_STALE, /* it cannot be read right now; a later read will catch up */
	GROUP_AWAY,  /* its CPU is offline */
};

/* Read it. With `patient`, wait a little rather than be stale. A CPU that returned is reopened. */
enum group_state group_read(struct group *group, bool patient);
/* When any session last read this group of a CPU. 0 if that went wrong, and for a thread's. */
uint64_t group_read_ns(const struct group *group);
/* One for each event, since the group was opened. They never fall. */
const struct reading *group_readings(const struct group *group);
/* How often its CPU has been found offline. */
unsigned group_outages(const struct group *group);
/* The leader's descriptor. */
int group_fd(const struct group *group);

/* A cheaper way than group_read to learn that a thread and its offspring have not run. */
struct rest {
	bool has_begun;
	int fd; /* borrowed from the group */
	uint64_t running_ns;
};

/* A rest from the last read on. None begins for a lone event, which is as cheap to read. */
struct rest group_rest(const struct group *group);
bool rest_goes_on(const struct rest *rest);

void group_save(const struct group *group, struct saved *saved);
/* A group that has descriptors of its own, and that later sessions may share. Never NULL. */
struct group *group_restore(const struct group_spec *spec, const struct place *place,
			    struct saved *saved);
