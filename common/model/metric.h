/* The metrics that are not events, and how lists of metric names are written. */
#pragma once

#include <stdbool.h>

#include "common/base/strv.h"

enum metric_kind {
	METRIC_WALL_CLOCK,
	METRIC_OF_COMMAND,  /* only the client that runs a command can measure it */
	METRIC_RATIO,       /* above / below, counted in one group */
	METRIC_FREQUENCY,   /* above per nanosecond that it was counted for */
	METRIC_UTILIZATION, /* above per second of wall time */
};

struct metric {
	const char *name, *unit, *description;
	enum metric_kind kind;
	const char *above, *below; /* the events that it is derived from */
	bool higher_is_better;
};

extern const struct metric metric_table[];
extern const size_t metric_table_size;

/* The row for a name, which may carry modifiers or a number ("cpi:u", "cpi#2"). NULL for an event.
 */
const struct metric *metric_find(const char *name);
/* Whether values of this metric are quotients, which cannot be added up. */
bool metric_is_derived(const char *name);

/*
 * Append the names in a comma-separated list. Commas inside pmu/.../ and {...} do not separate.
 * -EINVAL for an empty name or an unclosed bracket.
 */
int metric_split_list(const char *list, struct strv *into);
