/* Two results side by side, or the variants of one against its first. Plain data. */
#pragma once

#include "client/analysis/breakdown.h"
#include "client/analysis/gate.h"

struct pair {
	const struct variant *base, *new;
	struct changes changes; /* one for each metric */
	struct breakdown breakdown;
	struct judgement *judgements; /* one for each gate */
	size_t n_judgements;
};

/* It points into the results and the gates, which must outlive it. */
struct comparison {
	const struct result *base, *new; /* the same, if one result's variants are compared */
	struct pair *pairs;
	size_t n_pairs;
	struct strv warnings;
	struct strv problems; /* why it cannot pass, besides the judgements; for people */
	bool gated;           /* there were gates */
	enum outcome outcome; /* the worst judgement; unjudged if there are problems */
};

struct comparison_rules {
	struct strv metrics; /* empty for all; each of these must be comparable */
	struct gates gates;  /* their metrics are compared too */
	bool force;          /* accept different CPU models */
};

/*
 * Two results of one variant each are paired whatever their names; others pair by name. Fails if
 * nothing pairs, or if the results were not measured alike.
 */
int comparison_between(const struct result *base, const struct result *new,
		       const struct comparison_rules *rules, struct comparison *into,
		       struct error *err);
/* Each later variant against the first. With one variant there are no pairs, and no gate passes. */
void comparison_within(const struct result *result, const struct comparison_rules *rules,
		       struct comparison *into);
void comparison_clear(struct comparison *comparison);

/* Whether --user-only changes what this metric means. */
bool metric_depends_on_mode(const char *name);
/* NULL if it is unknown. */
const char *result_cpu_model(const struct result *result);
/* The runs that timed out, failed or were cut short. */
size_t variant_count_unsuccessful(const struct variant *variant);
