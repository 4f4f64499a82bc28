/* A thread that runs jobs one at a time, so that an event loop need not wait for them. */
#pragma once

#include <stdint.h>
#include <sys/queue.h>
#include <sys/types.h>

/* Put it first in a struct that holds the job's data. */
struct job {
	void (*run)(struct job *job);  /* on the worker's thread */
	void (*done)(struct job *job); /* from worker_collect. If NULL, `run` frees the job. */
	uid_t owner;                   /* owners take turns; one owner's jobs keep their order */

	TAILQ_ENTRY(job) link;
	uint64_t round, cpu_ns;
};

struct worker;

/* The thread starts with the first job. NULL, with errno set, if descriptors have run out. */
struct worker *worker_new(void);
/* Finishes every job first, those that `done` submits too. */
void worker_free(struct worker *worker);
/* Have worker_collect tell how much CPU time each job took, before its `done`. */
void worker_report_costs(struct worker *worker, void (*charge)(uid_t owner, uint64_t cpu_ns));
void worker_submit(struct worker *worker, struct job *job);
/* Readable when worker_collect has something to do. */
int worker_fd(const struct worker *worker);
void worker_collect(struct worker *worker);
/* Wait for every job, and collect it. */
void worker_drain(struct worker *worker);
/* The calling thread's CPU time so far. */
uint64_t worker_thread_cpu_ns(void);
