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

/* A reason that starts so marks the number as a limit. Stored results hold these words. */
#define REASON_UPPER_BOUND "an upper bound"

struct value {
	char *name;
	double number; /* meaningless unless value_is_known */
	char unit[16]; /* "s", "B", empty for a count or a ratio, or a PMU's own */
	enum status status;
	char *reason; /* why it is unknown or partial, or a remark on a known number; may be NULL */
	struct pmu_reading *readings;
	size_t n_readings;
	struct sampling *sampling; /* NULL unless the event was sampled */
};

struct metrics {
	struct value *values;
	size_t n;
};

/* The name in JSON, such as "notCounted". */
extern const char *const status_names[STATUS_UNSUPPORTED + 1];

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
/*
 * Add a count from another time, CPU or thread. A known and an unknown count give a partial one.
 * Ratios cannot be added: derive them again.
 */
void value_accumulate(struct value *sum, const struct value *more);
/* Make `ratio` above / below, with the worse of their statuses. Unknown if below is 0. */
void value_divide(struct value *ratio, const struct value *above, const struct value *below);
/* The value's sampling part, made if need be. */
struct sampling *value_sampling(struct value *value);
void value_clear(struct value *value);

/* Append a counted value. The pointer lasts until the next change to the set. */
struct value *metrics_add(struct metrics *metrics, const char *name, const char *unit,
			  double number);
struct value *metrics_add_copy(struct metrics *metrics, const struct value *value);
/* NULL if there is none of that name. */
struct value *metrics_find(const struct metrics *metrics, const char *name);
void metrics_remove(struct metrics *metrics, const char *name);
void metrics_clear(struct metrics *metrics);
