/*
 * What makes two measurements comparable. bench, compare and history all ask here about runs and
 * about how they were measured; change_of decides about the values of one metric.
 */
#pragma once

#include "common/model/result.h"

/* The runs that timed out, failed or were cut short, and so are left out of the figures. */
size_t variant_count_unsuccessful(const struct variant *variant);

enum flaw {
	FLAW_NONE,
	FLAW_LOST_RUNS,   /* the slow or broken runs are left out, so the rest would flatter */
	FLAW_FAILED_RUNS, /* another tool kept failed runs among the others */
	FLAW_NOTHING_MEASURED,
};

/* Why no gate may pass on this variant. *ret_text, which the caller frees, is NULL for no flaw. */
enum flaw variant_flaw(const struct result *result, const struct variant *variant, char **ret_text);
/* What a gate should mention, though it is no flaw; or NULL. */
const char *variant_caveat(const struct variant *variant);

/* How a variant was measured. It borrows from the result. */
struct conditions {
	const char *cpu_model; /* NULL if it is unknown */
	bool user_only;
	bool counts_other; /* something other than the command was counted */
	bool all_failed;
};

enum mismatch {
	MISMATCH_NONE,
	MISMATCH_MODE,
	MISMATCH_CPU_MODEL,
	MISMATCH_TARGET,
	MISMATCH_FAILURE,
};

extern const char *const mismatch_texts[MISMATCH_FAILURE + 1];

/* With `variant` NULL, the conditions that the whole result has. */
struct conditions conditions_of(const struct result *result, const struct variant *variant);
/* The first thing that keeps this metric from being compared. NULL stands for any metric. */
enum mismatch conditions_mismatch(const struct conditions *a, const struct conditions *b,
				  const char *metric);

/* Whether they are one measurement, such as a stored result and the file that it was printed to. */
bool results_are_one(const struct result *a, const struct result *b);
/* Whether --user-only changes what this metric means. */
bool metric_depends_on_mode(const char *name);
/* NULL if it is unknown. */
const char *result_cpu_model(const struct result *result);
