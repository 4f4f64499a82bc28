/*
 * What was counted in a stretch of time, as bare numbers that can be added up. It has a row of
 * cells for the whole target, then one for each part. render.h turns it into values.
 */
#pragma once

#include "common/base/cleanup.h"
#include "common/model/value.h"
#include "daemon/pmu/saved.h"
#include "daemon/policy/task.h"
#include "daemon/session/rusage.h"

#define SLICE_MAX_SAMPLES 32768

enum tally_flags {
	TALLY_OPENED = 1 << 0, /* the event was open somewhere in this row */
	TALLY_SCALED = 1 << 1,
	TALLY_CPU_AWAY = 1 << 2,
	TALLY_STALE = 1 << 3,   /* the last read failed */
	TALLY_ESCAPED = 1 << 4, /* a privileged exec ended the counting */
	TALLY_MISSED_TASKS = 1 << 5,
	TALLY_OTHER_CORES = 1 << 6, /* the task also ran where this PMU does not count */
	TALLY_THROTTLED = 1 << 7,
	TALLY_OFFSPRING = 1 << 8, /* a thread's row includes what it started */
	TALLY_UNTIMED = 1 << 9,   /* time on other cores looked like time with no counter */
};

/* All but `raw` is kept in the first cell of each event, for all its PMUs together. */
struct tally {
	struct reading raw;
	double estimate;   /* each thread and each CPU is scaled by itself, and these are added */
	uint64_t seen_ns;  /* the enabled time that the estimate stands for */
	uint64_t blind_ns; /* that of threads or CPUs where the event never got a counter */
	uint32_t flags;
	uint32_t lost_samples;
};

struct event_sample {
	size_t event;
	struct sample sample;
};

struct slice {
	uint64_t start_ns, end_ns, ticks;
	uint64_t active_ns; /* its length, less the pauses */
	struct rusage_span rusage;
	struct event_sample *samples;
	size_t n_samples;
	size_t width, n_rows;
	struct tally cells[];
};

/* Who each part's row belongs to. */
struct part_label {
	int cpu;
	struct task_id task;
	char name[TASK_NAME_SIZE];
};

struct part_labels {
	struct part_label *items;
	size_t n;
};

void part_label_save(const struct part_label *label, struct saved *saved);
struct part_label part_label_restore(struct saved *saved);

struct slice *slice_new(size_t width, size_t n_rows);
/* The copy has no samples. */
struct slice *slice_copy(const struct slice *slice);
void slice_free(struct slice *slice);
DEFINE_AUTO(slice)
size_t slice_bytes(const struct slice *slice);

/* Add the slice that follows it, but not its samples. *slice may be NULL, and may move. */
void slice_merge(struct slice **slice, const struct slice *next);
void tally_add(struct tally *sum, const struct tally *more);

static inline struct tally *slice_row(const struct slice *slice, size_t row)
{
	return (struct tally *)&slice->cells[row * slice->width];
}
