/* A plan's groups, open at each site of a target, and what they have counted for one session. */
#pragma once

#include "daemon/session/plan.h"
#include "daemon/session/slice.h"

#define ALL_THREADS 0 /* for counters_remove_thread */

struct counters;

/* The plan must outlive them. */
struct counters *counters_new(const struct plan *plan);
void counters_free(struct counters *counters);

/* The descriptors that one more thread takes, or the target on one more CPU. */
size_t counters_thread_cost(const struct counters *counters);
size_t counters_cpu_cost(const struct counters *counters, const struct target *target, int cpu);
/* What one more thread needs of the opener. 0 if it takes round trips of its own. */
size_t counters_request_thread(const struct counters *counters, pid_t tid, bool on_exec,
			       struct open_request *ret_requests);
/*
 * `opened` is NULL, or the answers to those requests, which it takes over. Errors are those of
 * groups_open. Threads can be added and removed only before counters_begin.
 */
int counters_add_thread(struct counters *counters, struct task_id task, const char *name,
			bool on_exec, const int *opened);
void counters_remove_thread(struct counters *counters, pid_t tid);
int counters_add_cpu(struct counters *counters, const struct target *target, int cpu);
/* Fill err for a negative errno of those, and return it. `what` completes "cannot count". */
int counters_explain(int code, const char *what, struct error *err);

/* Settle the parts, and count from now. */
void counters_begin(struct counters *counters);

enum poll_mode {
	POLL_COUNT,
	POLL_SHARED,  /* as POLL_COUNT, with no read: see counters_read_ns */
	POLL_FINAL,   /* no later read can make up for one that fails */
	POLL_DISCARD, /* leave out what happened since the last poll */
};

/* Read every group. */
void counters_poll(struct counters *counters, enum poll_mode mode);
/* When the oldest of the groups' readings was taken, by any session. 0 if one has none. */
uint64_t counters_read_ns(const struct counters *counters);
/* Set tally_flags on one cell, or with NO_CELL on all, for the totals and the open interval. */
void counters_flag(struct counters *counters, size_t cell, unsigned flags);
/* Close the open interval at the last poll. The caller sets the slice's times. */
struct slice *counters_cut(struct counters *counters);
struct slice *counters_totals(const struct counters *counters);
/* Forget the totals and their flags, and count on from the last poll. */
void counters_reset(struct counters *counters);
const struct part_labels *counters_labels(const struct counters *counters);

/* Stops at, and returns, the first result below 0. */
typedef int sampled_visitor(void *userdata, size_t cell, int cpu, int fd);
int counters_visit_sampled(const struct counters *counters, sampled_visitor *visit, void *userdata);

/*
 * Save counters that have begun and are not sampled, without reading them. Once they are restored,
 * a poll counts all that has happened since the last one before the save.
 */
void counters_save(const struct counters *counters, struct saved *saved);
/* -EPROTO if the state is damaged, or is that of other groups than the plan's. */
int counters_restore(const struct plan *plan, const struct target *target, struct saved *saved,
		     struct counters **ret_counters);
