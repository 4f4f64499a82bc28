/* How the parts of two variants differ: functions, processes, regions, CPUs, threads or rows. */
#pragma once

#include "client/analysis/change.h"

/* One row, or with neither name nor CPU, the total of one group. */
struct part_change {
	char *name, *group; /* either may be NULL */
	int cpu;
	struct changes changes;
	bool moved; /* by the breakdown's metric, by more than noise and LEAST_MOVEMENT */
};

struct part_changes {
	struct part_change *items;
	size_t n;
};

/* Both lists start with what moved most, by `metric`. */
struct breakdown {
	struct part_changes groups, rows;
	const char *noun, *plural; /* what the rows are, as in "function" and "functions" */
	bool has_functions;
	struct strv metrics; /* of every entry, in the order of its changes */
	const char *metric; /* one of those: the first that is preferred, a time, or there at all */
};

/* Two runs can agree exactly on a tiny row, and a step of a clock then looks certain. */
#define LEAST_MOVEMENT 0.001 /* of the total */

struct breakdown_rules {
	const struct strv *only;      /* the metrics; all if it is empty */
	const struct strv *preferred; /* these too, and to sort by */
	bool of_regions;              /* else of the functions, or if there are none, of the rest */
};

/*
 * Parts are the same if their group, name and CPU are; thread and process ids differ from run to
 * run. A named part that a run lacks counts as 0 there, unless it is a region. Formulas cannot be
 * added, so only regions have them. The intervals of sampled rows are widened to allow for their
 * number. Empty unless both sides have parts.
 */
struct breakdown breakdown_of(const struct variant *base, const struct variant *new,
			      const struct breakdown_rules *rules);
/* The row that rose most in a metric, or fell most, by more than noise. NULL if none did. */
const struct part_change *breakdown_top(const struct breakdown *breakdown, const char *metric,
					bool fell);
void breakdown_clear(struct breakdown *breakdown);
