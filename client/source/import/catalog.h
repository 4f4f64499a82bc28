/*
 * From the events of a recording to metrics. An event that perf counted on several PMUs, as on a
 * hybrid CPU, is one metric; an event that was given twice is two.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"

#define CATALOG_MAX_EVENTS 4096
#define CATALOG_MAX_METRICS 500
#define CATALOG_MAX_PMUS 64
#define CATALOG_MAX_NAME 1024

#define ADVICE_AS_WRITTEN "import the file as perf wrote it, with -o"

/* perf's label for an event, taken apart. */
struct event_label {
	char pmu[32]; /* a core PMU that it named, or empty */
	char name[CATALOG_MAX_NAME];
	char modifiers[16]; /* as in ":u", or empty */
};

/* Takes cycles, cycles:u, cpu_core/cycles/u, cpu_core/cycles:u/ and "cycles [hardware]". */
void event_label_parse(const char *text, struct event_label *ret_label);
/* Whether it is cycles or instructions. */
bool event_label_is_for_cpi(const struct event_label *label);

struct catalog_member {
	size_t event;
	char pmu[32];
};

struct catalog_metric {
	char *name;
	char *stem;                    /* the name before any #2 */
	char unit[32], given_unit[32]; /* ours and perf's */
	double factor; /* from perf's number to the unit, or for seconds to nanoseconds */
	bool in_seconds;
	bool of_whole; /* perf measures it itself, once for all CPUs and threads */
	struct catalog_member *members;
	size_t n_members;
};

/* Zeroed, it is empty. */
struct catalog {
	struct catalog_metric *metrics;
	size_t n_metrics;
	size_t *metric_of; /* by event */
	size_t n_events;
};

/*
 * Add the next event. perf's numbers times `scale` are in `unit`. `cgroup` may be NULL. -E2BIG past
 * the limits above, -EBADMSG for a unit that a value cannot hold or that a time cannot have.
 */
int catalog_add(struct catalog *catalog, const struct event_label *label, const char *cgroup,
		const char *unit, double scale, struct error *err);
void catalog_clear(struct catalog *catalog);

/* -EBADMSG if catalog_convert() would misread a number that perf stat printed with this unit. */
int catalog_check_printed(const struct catalog *catalog, size_t event, double number,
			  const char *unit, struct error *err);
/* One of perf's numbers, in the metric's unit. */
double catalog_convert(const struct catalog_metric *metric, double number);
