/* One line of perf stat's table, of -x or of -j. None quotes anything; all follow perf's locale. */
#pragma once

#include "client/source/import/cell.h"

#define SEPARATOR_SIZE 8
#define TABLE_TITLE "Performance counter stats for"

struct stat_row {
	bool has_time;
	uint64_t time_ns;
	int cpu, thread;
	char place[64]; /* the name of the thread, or of a core, die, socket or node */
	char event[CATALOG_MAX_NAME], cgroup[256], unit[32];
	bool is_mean;  /* of perf stat -r */
	bool is_short; /* from an old perf's -x, which ends after the event */
	/* In a table: its decimal mark and what separates its thousands, or 0 if it shows none. */
	char mark, grouping;
	struct cell cell;
};

enum row_kind {
	ROW_FOREIGN, /* not perf's at all */
	ROW_DAMAGED,
	ROW_DERIVED, /* holds only one of perf's own metrics */
	ROW_COUNT,   /* fills the row */
};

/* Find what separates the fields, in a line that holds a count. */
bool stat_row_find_separator(const char *line, char ret_separator[SEPARATOR_SIZE]);
enum row_kind stat_row_parse_csv(const char *line, const char *separator, struct stat_row *ret_row);
/* The same for a line that another program's text precedes. Damaged if the number is in doubt. */
enum row_kind stat_row_parse_tail(const char *line, const char *separator,
				  struct stat_row *ret_row);
enum row_kind stat_row_parse_json(const char *line, struct stat_row *ret_row);
/* The lines of elapsed, user and system time give the rows of perf's events for those. */
enum row_kind stat_row_parse_table(const char *line, struct stat_row *ret_row);
/*
 * Whether a line of a table is a further metric of the row above. perf puts a row's spread and
 * percentage after its last metric, so those go into the row.
 */
bool stat_row_continue(const char *line, struct stat_row *row);
/* Whether it is the title of a table, or the header of one with intervals. */
bool stat_row_starts_table(const char *line);
