/* The metrics that are not events, and how lists of metric names are written. */
#pragma once

#include <stdbool.h>

#include "common/base/strv.h"
#include "common/model/value.h"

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
	enum value_kind value_kind;
	bool higher_is_better;
};

extern const struct metric metric_table[];
extern const size_t metric_table_size;

/* The row for a name, which may carry modifiers or a number ("cpi:u", "cpi#2"). NULL for an event.
 */
const struct metric *metric_find(const char *name);
/* The input of a frequency: the seconds for which its event was counted. */
#define METRIC_COUNTED_TIME "counted-time"

/* The formula of that row under this name, with its modifiers; or NULL. The caller frees it. */
char *metric_formula(const struct metric *metric, const char *name);

/* What is measured when nothing is asked for. */
enum metric_defaults {
	DEFAULTS_OF_COMMAND, /* a whole command, which the client waits for */
	DEFAULTS_OF_PROCESS,
	DEFAULTS_OF_CPUS, /* or of a cgroup */
};
void metric_defaults(enum metric_defaults which, struct strv *into);

/* The name, or if it is taken, "NAME#2" and so on. The caller frees it. */
char *metric_unique_name(const char *name, bool (*is_taken)(const void *set, const char *name),
			 const void *set);
/* Append the name to the list, numbered in that way. */
void metric_add_unique(struct strv *names, const char *name);

/*
 * Append the names in a comma-separated list. Commas inside pmu/.../ and {...} do not separate.
 * -EINVAL for an empty name or an unclosed bracket.
 */
int metric_split_list(const char *list, struct strv *into);
/* Append the members of one item of such a list: "{a,b}:u" is a:u and b:u. Any other is itself. */
int metric_expand_braces(const char *item, struct strv *into);
