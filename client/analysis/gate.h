/* A limit on how far a metric may rise, and the judgement of one change against it. */
#pragma once

#include "client/analysis/change.h"
#include "common/base/error.h"

struct gate {
	char *metric;
	char *text;   /* the limit as it was written */
	double limit; /* in the metric's unit, or as a share of the base if `relative` */
	bool relative;
	char unit[4]; /* "s" or "B" if the limit was written with one */
};

struct gates {
	struct gate *items;
	size_t n;
};

/* Append METRIC=LIMIT, where LIMIT is like 1%, 10MiB, 5ms or 200. */
int gates_parse(struct gates *gates, const char *text, struct error *err);
void gates_clear(struct gates *gates);

/* From best to worst. */
enum outcome {
	OUTCOME_PASSED,
	OUTCOME_INCONCLUSIVE, /* over the limit, but the interval includes zero */
	OUTCOME_FAILED,
	OUTCOME_UNJUDGED, /* the numbers cannot be trusted, or are not there */
};

/* The names in JSON. */
extern const char *const outcome_names[OUTCOME_UNJUDGED + 1];

struct judgement {
	const struct gate *gate;
	const struct change *change;
	enum outcome outcome;
	size_t runs_needed; /* on each side, if it is inconclusive */
	char *problem;      /* if it is unjudged */
};

/* The judgement points to both. The caller frees its `problem`. */
struct judgement gate_judge(const struct gate *gate, const struct change *change);
