/* A number together with how far it can be trusted, and an ordered set of them by name. */
#pragma once

#include <stdbool.h>

#include "common/model/histogram.h"
#include "common/model/reading.h"

#define REASON_NEVER_SCHEDULED "the event never got a hardware counter"

struct pmu_reading {
	char pmu[32];
	struct reading reading;
};

struct sample {
	uint64_t time_ns, weight;
};

/* What sampling adds to a value. */
struct sampling {
	struct histogram histogram;
	struct sample *samples; /* only in live intervals */
	size_t n_samples;
	uint64_t lost;
	bool throttled;
};

/*
 * Release 0.1 had no fields for these two facts, and knows them by how a reason starts. So the
 * words are still written. Only the decoder may read them.
 */
#define REASON_UPPER_BOUND "an upper bound"
#define REASON_IMPLAUSIBLE "the PMU reports too few events for a busy CPU; see perfmonctl doctor"

enum value_kind {
	VALUE_COUNT,   /* it adds up over times, CPUs and threads */
	VALUE_LEVEL,   /* such as a peak, or a number whose meaning we do not know */
	VALUE_FORMULA, /* over several times or parts, it is evaluated on the sums of its inputs */
};

struct metrics {
	struct value *values;
	size_t n;
};

/* A new field also goes into encode.c, decode.c and numbers.c in common/wire. */
struct value {
	char *name;
	double number; /* meaningless unless value_is_known */
	char unit[32]; /* "s", "B", empty for a count or a ratio, or a PMU's own */
	enum status status;
	char *reason; /* why it is unknown or partial, or a remark on a known number; may be NULL */
	struct pmu_reading *readings;
	size_t n_readings;
	struct sampling *sampling; /* NULL unless the event was sampled */

	enum value_kind kind;
	bool higher_is_better;
	bool is_upper_bound; /* the truth lies between 0 and the number */
	bool is_implausible; /* the PMU is not to be believed, so nothing may be derived from it */

	/* Of an estimate: its standard error, and the samples or the runs that it is made from. */
	uint32_t n_samples, n_runs;
	double error;

	char *formula;         /* see formula.h; NULL if it is not known */
	struct metrics inputs; /* the values that the formula names, other than its siblings */
};

/* The names in JSON, such as "notCounted". */
extern const char *const status_names[STATUS_UNSUPPORTED + 1];
extern const char *const value_kind_names[VALUE_FORMULA + 1];

static inline bool value_is_known(const struct value *value)
{
	return value && value->status <= STATUS_PARTIAL;
}

/* Whether `value` has a worse status, or the same and a remark that `other` lacks. */
bool value_is_worse(const struct value *value, const struct value *other);
/* Lower the status to `status`, with its reason. A value that is already as bad stays as it is. */
void value_degrade(struct value *value, enum status status, const char *reason);
/* Add to the reading of this PMU, or keep a first one. The number does not change. */
void value_add_reading(struct value *value, const char *pmu, const struct reading *reading);
/* The share of its enabled time, 0 to 1, that a scaled value was counted for. 1 for any other. */
double value_running_share(const struct value *value);
/* Mark the number as a limit. `why` completes "an upper bound; ". */
void value_set_upper_bound(struct value *value, const char *why);

/*
 * Take in a value from another time, CPU or thread: counts are added, and the higher level is kept.
 * A known and an unknown number give a partial one. Of a formula, the inputs are taken in, and
 * value_derive must follow.
 */
void value_accumulate(struct value *sum, const struct value *more);
/*
 * Evaluate a value's formula over its inputs and its siblings. It gets the worst status among those
 * that it used, and is unknown if one of them is, or is missing. Other kinds of value, and a
 * formula that is unsupported or implausible, stay as they are.
 */
void value_derive(struct value *value, const struct metrics *siblings);
/* The same for a caller that has parsed the formula already. */
struct formula;
void value_derive_parsed(struct value *value, const struct formula *formula,
			 const struct metrics *siblings);
/* The input or sibling that a formula means by this name, or NULL. */
const struct value *value_input(const struct value *value, const struct metrics *siblings,
				const char *name);

/* The value's sampling part, made if need be. */
struct sampling *value_sampling(struct value *value);
void value_clear(struct value *value);

/*
 * Append a counted value, which is a count unless its name is that of a built-in metric. The
 * pointer lasts until the next change to the set.
 */
struct value *metrics_add(struct metrics *metrics, const char *name, const char *unit,
			  double number);
struct value *metrics_add_copy(struct metrics *metrics, const struct value *value);
/* NULL if there is none of that name. */
struct value *metrics_find(const struct metrics *metrics, const char *name);
/* The name, or if it is taken, "NAME#2" and so on. The caller frees it. */
char *metrics_unique_name(const struct metrics *metrics, const char *name);
/* value_accumulate for each value of `more`. What `sum` lacks is copied. */
void metrics_accumulate(struct metrics *sum, const struct metrics *more);
/* value_derive for each value. */
void metrics_derive(struct metrics *metrics);
/* A formula that names the value keeps it as an input. */
void metrics_remove(struct metrics *metrics, const char *name);
void metrics_clear(struct metrics *metrics);
