/* A result against earlier ones, or the variants of one against their bases. Plain data. */
#pragma once

#include "client/analysis/breakdown.h"
#include "client/analysis/evidence.h"
#include "client/analysis/gate.h"

struct pair {
	const struct variant *base, *new; /* in a window, `base` is that of its newest result */
	char *label;                      /* the new one's name, and if need be its parameters */
	size_t n_bases;                   /* how many results of the window have it; else 1 */
	struct changes changes;           /* one for each metric */
	struct changes slots;             /* for each top-down share, its slots */
	struct breakdown breakdown, regions;
	struct judgement *judgements; /* one for each gate that applies */
	size_t n_judgements;
};

/* It points into the results and the gates, which must outlive it. */
struct comparison {
	const struct result *base, *new; /* the same, if one result's variants are compared */
	struct pair *pairs;
	size_t n_pairs;
	struct strv added, gone; /* the benchmarks that only the new side has, or only the base */
	struct strv warnings;
	struct strv problems; /* why it cannot pass, besides the judgements; for people */
	bool gated;           /* there were gates */
	enum outcome outcome; /* the worst judgement; unjudged if there are problems */
};

struct comparison_rules {
	struct strv metrics; /* empty for all; each of these must be comparable */
	struct gates gates;  /* their metrics are compared too */
	const char *against; /* within a result, the parameter to pair by; NULL for the result's */
	uint64_t window;     /* how many earlier results make a benchmark's base; 0 means 1 */
	bool force;          /* accept different CPU models */
	bool allow_missing;  /* accept that a benchmark is gone */
	bool is_one_file; /* both sides are one file by another tool, which gives it no identity */
};

/*
 * Each variant of `new` against the newest of the earlier results that has it, or against a window
 * of those. `earlier` has at least one, and starts with the newest. Two results of one variant each
 * are paired even if their names differ. Fails if nothing pairs, or if the sides were not measured
 * alike.
 */
int comparison_between(const struct result *const *earlier, size_t n_earlier,
		       const struct result *new, const struct comparison_rules *rules,
		       struct comparison *into, struct error *err);
/* Each variant against its base: see pairing_within. With no pairs, no gate passes. */
void comparison_within(const struct result *result, const struct comparison_rules *rules,
		       struct comparison *into);
void comparison_clear(struct comparison *comparison);

/* How many judgements have this outcome. */
size_t comparison_count(const struct comparison *comparison, enum outcome outcome);
/* Which category of top-down gained most slots, of those under `parent` (NULL for level 1). */
const struct change *pair_top_gainer(const struct pair *pair, const char *parent);
