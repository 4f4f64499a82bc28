/* How the parts of two variants differ: the rows of a trace, CPUs, or threads by name. */
#pragma once

#include "client/analysis/change.h"

/* One row, or with neither name nor CPU, the total of one group. */
struct part_change {
	char *name, *group; /* either may be NULL */
	int cpu;
	struct changes changes;
};

struct part_changes {
	struct part_change *items;
	size_t n;
};

/* Both lists start with what moved most, by `metric`. */
struct breakdown {
	struct part_changes groups, rows;
	struct strv metrics; /* of every entry, in the order of its changes */
	const char *metric;  /* one of those: the first that is a time, or else the first */
};

/*
 * Parts are the same if their group, name and CPU are; thread ids differ from run to run. A named
 * part that a run lacks counts as 0 there. Ratios are left out, since they cannot be added. Empty
 * unless both sides have parts. `only` chooses metrics, unless it is empty.
 */
struct breakdown breakdown_of(const struct variant *base, const struct variant *new,
			      const struct strv *only);
void breakdown_clear(struct breakdown *breakdown);
