/* Makes a run from perf stat's rounds: its intervals, its parts and its totals, each with CPI. */
#pragma once

#include "client/source/import/cell.h"
#include "client/source/import/reader.h"

struct accumulator;

/* A CPU, a thread, a named group of CPUs, or with none of them the whole target. */
struct place_name {
	int cpu, thread;
	const char *name;
};

/* Adds a run to the job's result. It borrows the catalog, which may still grow. */
struct accumulator *accumulator_new(struct import_job *job, const struct catalog *catalog,
				    bool from_text);
void accumulator_free(struct accumulator *accumulator);

/* The place's number, or -E2BIG. */
ssize_t accumulator_place(struct accumulator *accumulator, const struct place_name *name,
			  struct error *err);
/* Whether this round has a cell for the event there. */
bool accumulator_has(const struct accumulator *accumulator, size_t place, size_t event);
/* Give this round a cell for that place. Its reading covers the time since the round before. */
int accumulator_put(struct accumulator *accumulator, size_t number, size_t event,
		    const struct cell *cell, struct error *err);
/* Make the cells so far count. If the round is no interval, its time may be 0 for unknown. */
int accumulator_end_round(struct accumulator *accumulator, uint64_t time_ns, bool is_interval,
			  struct error *err);
size_t accumulator_rounds(const struct accumulator *accumulator);
/* Give the run its totals. The cells of a round that did not end are left out. */
void accumulator_finish(struct accumulator *accumulator);
