#include "common/model/value.h"

#include <stdlib.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"

const char *const status_names[] = {
	[STATUS_COUNTED] = "counted",         [STATUS_SCALED] = "scaled",
	[STATUS_PARTIAL] = "partial",         [STATUS_NOT_COUNTED] = "notCounted",
	[STATUS_UNSUPPORTED] = "unsupported",
};

bool value_is_worse(const struct value *value, const struct value *other)
{
	if (value->status != other->status)
		return value->status > other->status;
	return value->reason && !other->reason;
}

void value_degrade(struct value *value, enum status status, const char *reason)
{
	if (status <= value->status)
		return;
	value->status = status;
	if (reason)
		string_set(&value->reason, reason);
}

void value_add_reading(struct value *value, const char *pmu, const struct reading *reading)
{
	FOREACH(kept, value->readings, value->n_readings) {
		if (strncmp(kept->pmu, pmu, sizeof(kept->pmu) - 1) == 0) {
			reading_add(&kept->reading, reading);
			return;
		}
	}

	struct pmu_reading *first = PUSH(value->readings, value->n_readings);
	TEXT_COPY(first->pmu, pmu);
	first->reading = *reading;
}

double value_running_share(const struct value *value)
{
	uint64_t count = 0;

	if (value->status != STATUS_SCALED)
		return 1;
	if (value->n_readings == 1 && value->readings[0].reading.enabled_ns > 0)
		return (double)value->readings[0].reading.running_ns /
		       (double)value->readings[0].reading.enabled_ns;

	/* Several PMUs share a task's enabled time but not a CPU's; the counts tell for both. */
	FOREACH(kept, value->readings, value->n_readings)
		count += kept->reading.count;
	return count > 0 && value->number > (double)count ? (double)count / value->number : 1;
}

struct sampling *value_sampling(struct value *value)
{
	if (!value->sampling)
		value->sampling = NEW(struct sampling);
	return value->sampling;
}

/* Add the evidence behind `more`: its readings and its samples. */
static void add_evidence(struct value *sum, const struct value *more)
{
	FOREACH(kept, more->readings, more->n_readings)
		value_add_reading(sum, kept->pmu, &kept->reading);
	if (!more->sampling)
		return;

	struct sampling *sampling = value_sampling(sum);
	histogram_merge(&sampling->histogram, &more->sampling->histogram);
	FOREACH(sample, more->sampling->samples, more->sampling->n_samples)
		*PUSH(sampling->samples, sampling->n_samples) = *sample;
	sampling->lost += more->sampling->lost;
	sampling->throttled |= more->sampling->throttled;
}

void value_accumulate(struct value *sum, const struct value *more)
{
	bool had = value_is_known(sum), gets = value_is_known(more);

	add_evidence(sum, more);
	if (had == gets) {
		sum->number += gets ? more->number : 0;
		if (value_is_worse(more, sum)) {
			sum->status = more->status;
			string_set(&sum->reason, more->reason ?: sum->reason);
		}
		return;
	}
	if (gets)
		sum->number = more->number;
	sum->status = STATUS_PARTIAL;
	string_set(&sum->reason, "some of it was not counted");
}

void value_divide(struct value *ratio, const struct value *above, const struct value *below)
{
	value_degrade(ratio, above->status, above->reason);
	value_degrade(ratio, below->status, below->reason);
	if (!value_is_known(ratio))
		return;

	if (below->number == 0) {
		AUTO_FREE char *reason = xasprintf("no %s to divide by", below->name);
		value_degrade(ratio, STATUS_NOT_COUNTED, reason);
		return;
	}
	ratio->number = above->number / below->number;
}

void value_clear(struct value *value)
{
	if (value->sampling) {
		histogram_clear(&value->sampling->histogram);
		free(value->sampling->samples);
		free(value->sampling);
	}
	free(value->name);
	free(value->reason);
	free(value->readings);
	*value = (struct value){ 0 };
}

struct value *metrics_add(struct metrics *metrics, const char *name, const char *unit,
			  double number)
{
	struct value *value = PUSH(metrics->values, metrics->n);

	value->name = xstrdup(name);
	value->number = number;
	TEXT_COPY(value->unit, unit ?: "");
	return value;
}

struct value *metrics_add_copy(struct metrics *metrics, const struct value *value)
{
	/* The original may be in this set, and move when it grows. */
	const struct value original = *value;
	struct value *copy = metrics_add(metrics, original.name, original.unit, original.number);

	copy->status = original.status;
	copy->reason = xstrdup(original.reason);
	add_evidence(copy, &original);
	return copy;
}

struct value *metrics_find(const struct metrics *metrics, const char *name)
{
	FOREACH(value, metrics->values, metrics->n)
		if (streq(value->name, name))
			return value;
	return NULL;
}

void metrics_remove(struct metrics *metrics, const char *name)
{
	struct value *value = metrics_find(metrics, name);

	if (!value)
		return;
	value_clear(value);
	metrics->n--;
	memmove(value, value + 1, (metrics->values + metrics->n - value) * sizeof(*value));
}

void metrics_clear(struct metrics *metrics)
{
	FOREACH(value, metrics->values, metrics->n)
		value_clear(value);
	free(metrics->values);
	*metrics = (struct metrics){ 0 };
}
