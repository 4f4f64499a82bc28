/*
 * Samples a process and its descendants, to divide their counts by process or by function. It
 * opens events of its own beside the counters, so that throttling and losses leave the totals
 * exact. Every function but the first accepts NULL, and then does nothing.
 */
#pragma once

#include "common/model/profile.h"
#include "daemon/policy/quota.h"
#include "daemon/session/plan.h"

struct profiler;

/* Leaves *ret_profiler alone unless the spec asks for a profile. */
int profiler_new(const struct start_spec *spec, const struct plan *plan,
		 const struct target *target, const struct peer *peer, struct account *account,
		 struct profiler **ret_profiler, struct strv *warnings, struct error *err);
/* Close the events and the rings. What was added up stays. */
void profiler_stop(struct profiler *profiler);
void profiler_free(struct profiler *profiler);

/* The descriptors that one more thread takes. */
size_t profiler_thread_cost(const struct profiler *profiler);
/* Threads can be added and removed only before profiler_begin. */
int profiler_add_thread(struct profiler *profiler, struct task_id task, const char *name,
			bool on_exec);
void profiler_remove_thread(struct profiler *profiler, pid_t tid);
/* Give the events their rings. */
int profiler_begin(struct profiler *profiler, struct error *err);
/* Empty the rings. Without `counting`, the samples are thrown away. */
void profiler_drain(struct profiler *profiler, bool counting);

/* What has been added up so far. The caller frees it. */
struct profile *profiler_read(const struct profiler *profiler);
/* Add warnings, and the run's parts unless it takes the client to name them. */
void profiler_render(const struct profiler *profiler, struct run *run, struct strv *warnings);
size_t profiler_bytes(const struct profiler *profiler);
