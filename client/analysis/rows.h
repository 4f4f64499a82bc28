/*
 * A variant whose parts are named rows with a count and a duration, such as V8's runtime call
 * stats, laid out as a report: each row across all runs, in groups, with totals.
 */
#pragma once

#include "common/model/summary.h"

#define ROW_COUNT "count"
#define ROW_DURATION "duration"
#define ROW_NO_GROUP "Other"

struct row {
	const char *name;
	/* One for each run; 0 where a run lacks the row. Whole numbers, so that sums are exact. */
	double *counts, *durations_ns;
	struct summary count, duration_ns;
	size_t position; /* rises in order of first appearance */
};

struct row_group {
	const char *name;
	struct row *rows; /* by rising mean duration; ties in order of first appearance */
	size_t n_rows;
	struct row total;
};

struct row_table {
	size_t n_runs;
	enum status *statuses;    /* for each run, the worst among its rows */
	struct row_group *groups; /* in order of first appearance */
	size_t n_groups;
};

/* Whether it has parts, and all of them are named rows with a known count and duration. */
bool variant_has_rows(const struct variant *variant);
/* Whether it has variants, and all of them have rows. */
bool result_has_rows(const struct result *result);

/*
 * Lay out a variant that has rows; the table points into it. Unless `grouped`, all is one group.
 * -E2BIG if rows times runs is past reason. The caller clears the table either way.
 */
int row_table_fill(struct row_table *table, const struct variant *variant, bool grouped);
/* The worst of all runs. */
enum status row_table_status(const struct row_table *table);
void row_table_clear(struct row_table *table);
