/*
 * Opening counters on a few threads, in one round trip to the opener. A tid may pass to another's
 * thread at any moment, and a thread may gain privileges. So each is checked before and after the
 * batch, both times through a file that is tied to it. For attach.c.
 */
#pragma once

#include "daemon/session/attach_log.h"
#include "daemon/session/counters.h"
#include "daemon/session/profiler.h"
#include "daemon/session/sentinel.h"

#define THREAD_BATCH_MOST_THREADS 16 /* about a millisecond's work */

struct thread_batch {
	struct target *target;
	struct peer peer;

	struct counters *counters;
	struct profiler *profiler; /* may be NULL */
	struct sentinel *sentinel; /* if not NULL, the next round trip may open it too */
	bool saw_siblings; /* set when a thread that was opened is not alone in its process */
};

/* The descriptors that one more thread takes. */
size_t thread_batch_cost(const struct thread_batch *batch);
/* Close what was opened on one thread, or on ALL_THREADS. */
void thread_batch_close(const struct thread_batch *batch, pid_t tid);
/* How many threads fit one call, at least 1. */
size_t thread_batch_capacity(const struct thread_batch *batch);
/*
 * Give each task an entry. One that has gone, and a descendant that is not the peer's, is left
 * closed. After an error the counters must be freed: they may hold threads that failed the check.
 */
int thread_batch_run(struct thread_batch *batch, const struct task_id *tasks, size_t n,
		     struct attach_log_entry *ret_entries, struct error *err);
