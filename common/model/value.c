#include "common/model/value.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/model/formula.h"
#include "common/model/metric.h"

const char *const status_names[] = {
	[STATUS_COUNTED] = "counted",         [STATUS_SCALED] = "scaled",
	[STATUS_PARTIAL] = "partial",         [STATUS_NOT_COUNTED] = "notCounted",
	[STATUS_UNSUPPORTED] = "unsupported",
};

const char *const value_kind_names[] = {
	[VALUE_COUNT] = "count",
	[VALUE_LEVEL] = "level",
	[VALUE_FORMULA] = "formula",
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

void value_set_upper_bound(struct value *value, const char *why)
{
	value->is_upper_bound = true;
	free(value->reason);
	value->reason = xasprintf(REASON_UPPER_BOUND "; %s", why);
}

void value_accumulate(struct value *sum, const struct value *more)
{
	bool had = value_is_known(sum), gets = value_is_known(more);

	add_evidence(sum, more);
	metrics_accumulate(&sum->inputs, &more->inputs);
	sum->is_upper_bound |= more->is_upper_bound;
	sum->is_implausible |= more->is_implausible;
	sum->n_samples += MIN(more->n_samples, UINT32_MAX - sum->n_samples);
	sum->error = hypot(sum->error, more->error);
	if (had == gets) {
		if (gets && sum->kind == VALUE_COUNT)
			sum->number += more->number;
		else if (gets)
			sum->number = fmax(sum->number, more->number);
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

const struct value *value_input(const struct value *value, const struct metrics *siblings,
				const char *name)
{
	const struct value *input =
		metrics_find(&value->inputs, name) ?: metrics_find(siblings, name);

	return input == value ? NULL : input;
}

struct derivation {
	struct value *value;
	const struct metrics *siblings;
	const char *zero; /* the name of the last input that was 0 */
};

static double use_input(void *userdata, const char *name)
{
	struct derivation *d = userdata;
	const struct value *input = value_input(d->value, d->siblings, name);

	if (!input) {
		AUTO_FREE char *reason = xasprintf("it needs %s, which is missing", name);

		value_degrade(d->value, STATUS_NOT_COUNTED, reason);
		return NAN;
	}
	if (input->is_implausible) {
		d->value->is_implausible = true;
		value_degrade(d->value, STATUS_NOT_COUNTED, REASON_IMPLAUSIBLE);
	}
	value_degrade(d->value, input->status, input->reason);
	if (!value_is_known(input))
		return NAN;
	if (input->number == 0)
		d->zero = input->name;
	return input->number;
}

static bool is_derivable(const struct value *value)
{
	return value->kind == VALUE_FORMULA && value->status != STATUS_UNSUPPORTED;
}

void value_derive_parsed(struct value *value, const struct formula *formula,
			 const struct metrics *siblings)
{
	struct derivation d = { value, siblings, NULL };

	if (!is_derivable(value))
		return;
	value->status = STATUS_COUNTED;
	string_set(&value->reason, NULL);
	if (value->is_implausible || !formula) {
		value_degrade(value, STATUS_NOT_COUNTED,
			      value->is_implausible ? REASON_IMPLAUSIBLE
						    : "its formula is not known");
		return;
	}
	value->number = formula_evaluate(formula, use_input, &d);
	if (!isfinite(value->number)) {
		AUTO_FREE char *reason =
			xasprintf("no%s%s to divide by", d.zero ? " " : "thing", d.zero ?: "");

		value->number = 0;
		value_degrade(value, STATUS_NOT_COUNTED, reason);
	}
}

void value_derive(struct value *value, const struct metrics *siblings)
{
	AUTO(formula) struct formula *formula = NULL;

	if (is_derivable(value) && value->formula)
		formula_parse(value->formula, &formula, &(struct error){ 0 });
	value_derive_parsed(value, formula, siblings);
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
	free(value->formula);
	metrics_clear(&value->inputs);
	*value = (struct value){ 0 };
}

struct value *metrics_add(struct metrics *metrics, const char *name, const char *unit,
			  double number)
{
	struct value *value = PUSH(metrics->values, metrics->n);

	value->name = xstrdup(name);
	value->number = number;
	TEXT_COPY(value->unit, unit ?: "");

	const struct metric *metric = metric_find(name);
	if (metric) {
		value->kind = metric->value_kind;
		value->higher_is_better = metric->higher_is_better;
		value->formula = metric_formula(metric, name);
	}
	return value;
}

struct value *metrics_add_copy(struct metrics *metrics, const struct value *value)
{
	/* Made aside, since the original may be in this set, and move when it grows. */
	struct value copy = *value;

	copy.name = xstrdup(value->name);
	copy.reason = xstrdup(value->reason);
	copy.formula = xstrdup(value->formula);
	copy.readings = NULL;
	copy.n_readings = 0;
	copy.sampling = NULL;
	copy.inputs = (struct metrics){ 0 };
	add_evidence(&copy, value);
	metrics_accumulate(&copy.inputs, &value->inputs);
	return memcpy(PUSH(metrics->values, metrics->n), &copy, sizeof(copy));
}

struct value *metrics_find(const struct metrics *metrics, const char *name)
{
	FOREACH(value, metrics->values, metrics->n)
		if (streq(value->name, name))
			return value;
	return NULL;
}

static bool has_value(const void *metrics, const char *name)
{
	return metrics_find(metrics, name);
}

char *metrics_unique_name(const struct metrics *metrics, const char *name)
{
	return metric_unique_name(name, has_value, metrics);
}

void metrics_accumulate(struct metrics *sum, const struct metrics *more)
{
	for (size_t i = 0; i < more->n; i++) {
		const struct value *value = &more->values[i];
		/* Nearly always, both are in the same order. */
		struct value *kept = i < sum->n && streq(sum->values[i].name, value->name)
					     ? &sum->values[i]
					     : metrics_find(sum, value->name);

		if (kept)
			value_accumulate(kept, value);
		else
			metrics_add_copy(sum, value);
	}
}

void metrics_derive(struct metrics *metrics)
{
	FOREACH(value, metrics->values, metrics->n)
		value_derive(value, metrics);
}

static bool formula_needs(const struct value *value, const char *name)
{
	AUTO(formula) struct formula *formula = NULL;
	SCOPED(strv) struct strv names = { 0 };

	if (value->formula && formula_parse(value->formula, &formula, &(struct error){ 0 }) == 0)
		formula_names(formula, &names);
	return strv_contains(&names, name) && !metrics_find(&value->inputs, name);
}

void metrics_remove(struct metrics *metrics, const char *name)
{
	struct value *value = metrics_find(metrics, name);

	if (!value)
		return;
	FOREACH(other, metrics->values, metrics->n)
		if (other != value && formula_needs(other, name))
			metrics_add_copy(&other->inputs, value);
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
