/* Counters that never fall, built from the reads of one session after another. */
#pragma once

#include "common/model/result.h"

/* One event, on one CPU or on all of a target's. */
struct counter {
	char *event;
	char unit[sizeof((struct value){ 0 }.unit)];
	double total, enabled_seconds, running_seconds;
	enum status status; /* of the latest read; the total is current only if that is known */
	bool is_timed;      /* the kernel has reported its two times */
};

struct cpu_odometer {
	int cpu;
	struct counter *counters;
	size_t n;
	/* How far the present session has been added in: to the totals, and to the times. */
	struct metrics added, timed;
};

/* Zeroed, it is empty. */
struct odometer {
	struct cpu_odometer *cpus;
	size_t n;
};

/* Add what the session has counted since its last read. `run` has a part for each CPU. */
void odometer_update(struct odometer *odometer, const struct run *run);
/* The next read is of a new session, which counts from zero. */
void odometer_end_session(struct odometer *odometer);
/* Fill `sum`, which starts as zero, with each event over all CPUs. */
void odometer_sum(const struct odometer *odometer, struct cpu_odometer *sum);
void cpu_odometer_clear(struct cpu_odometer *cpu);
void odometer_clear(struct odometer *odometer);
