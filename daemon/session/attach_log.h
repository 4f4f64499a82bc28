/* The threads that an attach has dealt with and when, and what follows for their offspring. */
#pragma once

#include "common/base/clock.h"
#include "daemon/pmu/births.h"
#include "daemon/policy/task.h"

/* From the moment that a thread inherits counters until its birth is recorded, at most. */
#define BIRTH_TAKES_NS (500 * NS_PER_US)

struct attach_log_entry {
	struct task_id task;
	uint64_t before_ns, after_ns; /* its counters were opened between these */
	bool is_open;                 /* if not, it was exiting or it was refused */
	bool is_refused;
};

/* Zeroed, it is empty. */
struct attach_log {
	struct attach_log_entry *entries; /* by tid */
	size_t n;
};

void attach_log_add(struct attach_log *log, const struct attach_log_entry *entry);
void attach_log_remove(struct attach_log *log, pid_t tid);
void attach_log_clear(struct attach_log *log);

enum coverage {
	COVERED, /* it has been dealt with, or has inherited counters */
	UNCOVERED,
	BORN_MEANWHILE, /* it or an ancestor was born while *ret_culprit was being opened */
	UNRECORDED,     /* nothing says who started it */
};

/* `births` may be NULL. */
enum coverage attach_log_coverage(const struct attach_log *log, struct births *births, pid_t tid,
				  struct task_id *ret_culprit);
