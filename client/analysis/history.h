/* How metrics moved over a sequence of results. Plain data that owns all that it points to. */
#pragma once

#include "client/analysis/change.h"

struct trend_point {
	char *id, *created_at; /* the result's; either may be NULL */
	struct dict tags;
	char *cpu_model; /* NULL if it is unknown */
	bool user_only;
	/*
	 * change.new is this point's own observations, and change.base that of the last sound point
	 * before it. Incomparable for the first, and where the CPU model or the counting mode
	 * changed.
	 */
	struct change change;
};

/* One metric of the variants of one name, oldest first. */
struct trend {
	char *metric, *variant;
	struct trend_point *points; /* at least one */
	size_t n_points;
};

struct history {
	struct trend *trends;
	size_t n_trends;
};

/* Add a point for each of these metrics that a variant has. Add the results oldest first. */
void history_add(struct history *history, const struct result *result, const struct strv *metrics);
void history_clear(struct history *history);

/* From the first sound point that was measured like the last one, to that. The caller clears it. */
struct change trend_overall(const struct trend *trend);
