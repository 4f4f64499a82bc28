/* One line of perf stat -x or -j. Neither quotes anything, and both follow perf's locale. */
#pragma once

#include "client/source/import/cell.h"

struct stat_row {
	bool has_time;
	uint64_t time_ns;
	int cpu, thread;
	char place[64]; /* the name of the thread, or of a core, die, socket or node */
	char event[CATALOG_MAX_NAME], cgroup[256], unit[32];
	bool is_mean; /* of perf stat -r */
	struct cell cell;
};

enum row_kind {
	ROW_FOREIGN, /* not perf's at all */
	ROW_DAMAGED,
	ROW_DERIVED, /* holds only one of perf's own metrics */
	ROW_COUNT,   /* fills the row */
};

#define SEPARATOR_SIZE 8

/* Find what separates the fields, in a line that holds a count. */
bool stat_row_find_separator(const char *line, char ret_separator[SEPARATOR_SIZE]);
/* Whether a line is meant to be a count, though it may not parse. */
bool stat_row_resembles(const char *line, const char *separator);
enum row_kind stat_row_parse_csv(const char *line, const char *separator, struct stat_row *ret_row);
enum row_kind stat_row_parse_json(const char *line, struct stat_row *ret_row);
