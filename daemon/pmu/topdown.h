/* How each CPU's events give the shares of top-down analysis. */
#pragma once

#include "common/base/error.h"
#include "daemon/pmu/pmu.h"

#define TOPDOWN_SLOTS "topdown-slots" /* the metric that counts all slots */
#define TOPDOWN_SLOTS_TERM "slots"
#define TOPDOWN_CATEGORIES 13
#define TOPDOWN_LEVEL_1 5 /* the first so many; the others follow in pairs */

struct topdown_category {
	const char *metric, *term, *description;
	int parent; /* its index, or -1 on level 1 */
};

extern const struct topdown_category topdown_categories[TOPDOWN_CATEGORIES];

/*
 * A name in a CPU's formulas. It is an event, or a formula over other terms and the constants
 * #smt_on and #may_count_sibling. A category's term gives its share of all slots.
 */
struct topdown_term {
	const char *name, *formula;
	const char *event;  /* what stands between the slashes of PMU/.../ */
	const char *doubt;  /* why whatever uses it is only partial; may be NULL */
	const char *remark; /* how a category differs here from what its name says; may be NULL */
};

struct topdown_model {
	const char *name;
	const char *cpus; /* an extended glob for cpu_id_of */
	const char *pmus; /* and one for the PMU's name */
	bool needs_slots;
	const struct topdown_term *terms[3]; /* lists; an earlier one overrides a later one */
};

/* NULL if we have no formulas for this kind of core. */
const struct topdown_model *topdown_model_of(const struct pmu *pmu);
/* NULL if the model has none of that name. */
const struct topdown_term *topdown_term_of(const struct topdown_model *model, const char *name);
/* 0 if some kind of core here has a model. Otherwise err says what the CPU lacks and has. */
int topdown_check(struct error *err);
/* Whether some kind of core here has that category. */
bool topdown_has(const struct topdown_category *category);
#define REASON_NO_CATEGORY "this CPU has no events that tell it"
