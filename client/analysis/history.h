/* How metrics moved over a sequence of results. Plain data that owns all that it points to. */
#pragma once

#include "client/analysis/change.h"
#include "client/analysis/evidence.h"
#include "client/analysis/pairing.h"

struct trend_point {
	char *id, *created_at; /* the result's; either may be NULL */
	struct dict tags;
	char *cpu_model;              /* NULL if it is unknown */
	struct conditions conditions; /* its cpu_model is the one above */
	char *flaw;                   /* why it is compared with nothing; or NULL */
	/*
	 * change.new is this point's own observations, and change.base that of the last sound point
	 * before it. Incomparable for the first, and where the conditions changed.
	 */
	struct change change;
};

struct trend_step {
	size_t point;         /* the first at the new level */
	struct change change; /* between the means of the results at the two levels */
};

/* One metric of one benchmark, oldest first. */
struct trend {
	char *metric, *variant;
	struct dict parameters;
	char *label; /* the variant's name, and its parameters if another trend has that name */
	struct trend_point *points; /* at least one */
	size_t n_points;
	size_t n_to_last_sound;   /* how many points there are up to the last sound one */
	struct trend_step *steps; /* oldest first */
	size_t n_steps;
};

struct history {
	struct trend *trends;
	size_t n_trends;
	size_t n_results;
	bool is_cut;           /* older results were left out */
	const char *benchmark; /* if set, only variants that are called so are taken; borrowed */
	struct lookup places;  /* each trend's index */
};

/* Whether the result has a variant that the history would take. */
bool history_wants(const struct history *history, const struct result *result);
/* Add a point for each of these metrics that a variant has. Add the results oldest first. */
void history_add(struct history *history, const struct result *result, const struct strv *metrics);
/* After the last result: find the steps, and give the trends their labels. */
void history_finish(struct history *history);
void history_clear(struct history *history);

/* From the first sound point that was measured like the last one, to that. The caller clears it. */
struct change trend_overall(const struct trend *trend);
