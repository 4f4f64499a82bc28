/* A limit on how far a metric may rise or fall, and the judgement of one change against it. */
#pragma once

#include "client/analysis/change.h"
#include "common/base/error.h"

struct gate {
	char *metric;
	char *text;   /* the limit as it was written */
	double limit; /* in the metric's unit, or as a share of the base if `relative` */
	bool relative;
	char unit[4];    /* "s" or "B" if the limit was written with one */
	bool is_below;   /* it limits a fall */
	char *benchmark; /* NULL if it is for all that have no limit of their own */
	char *region;    /* NULL if it is for the whole */
};

struct gates {
	struct gate *items;
	size_t n;
};

/* Append METRIC=LIMIT[@BENCHMARK][@region:NAME], where LIMIT is like 1%, 10MiB, 5ms or 200. */
int gates_parse(struct gates *gates, const char *text, struct error *err);
/* The same, for a limit on a fall. */
int gates_parse_below(struct gates *gates, const char *text, struct error *err);
/* Add the metrics that have to be measured for the gates, unless the list has them. */
void gates_add_metrics(const struct gates *gates, struct strv *into);
/* Whether this one of the gates is for these variants, and does not give way to another. */
bool gate_applies(const struct gate *gate, const struct gates *gates, const struct variant *base,
		  const struct variant *new);
void gates_clear(struct gates *gates);

/* From best to worst. */
enum outcome {
	OUTCOME_PASSED,
	OUTCOME_INCONCLUSIVE, /* over the limit, but it could be noise */
	OUTCOME_FAILED,
	OUTCOME_UNJUDGED, /* the numbers cannot be trusted, or are not there */
};

/* The names in JSON. */
extern const char *const outcome_names[OUTCOME_UNJUDGED + 1];

struct judgement {
	const struct gate *gate;
	const struct change *change;
	struct change *region_change; /* what `change` points to, if the gate is for a region */
	enum outcome outcome;
	char *problem; /* if it is unjudged */

	/* If it is inconclusive. */
	size_t runs_needed;   /* on each side; 0 if the noise is not that between runs */
	size_t n_comparisons; /* if it is so only because there are this many; else 0 */

	/* If it failed: the function or other part that moved most in that way, or NULL. */
	const struct part_change *cause;
};

/* Give the outcome for the gate and the change. `risk` is that of failing on noise alone. */
void judgement_decide(struct judgement *judgement, double risk);
void judgement_clear(struct judgement *judgement);
