#include "client/analysis/growth.h"

#include "common/base/alloc.h"
#include "common/base/cleanup.h"

struct reading value_reading(const struct value *value)
{
	if (!value || value->n_readings == 0)
		return (struct reading){ 0 };

	AUTO_FREE struct reading *per_pmu = xcalloc(value->n_readings, sizeof(*per_pmu));
	for (size_t i = 0; i < value->n_readings; i++)
		per_pmu[i] = value->readings[i].reading;
	return reading_join(per_pmu, value->n_readings);
}

/* What one raw count is worth in the value's unit. */
static double worth_of_a_count(const struct value *value)
{
	struct reading reading = value_reading(value);
	double count = 0;

	reading_scale(&reading, &count);
	return value->unit[0] && count > 0 ? value->number / count : 1;
}

static bool is_exact(const struct value *value)
{
	return !value || value->status == STATUS_COUNTED || value->n_readings == 0;
}

struct value *metrics_add_growth(struct metrics *into, const struct value *later,
				 const struct value *earlier)
{
	struct value *growth = metrics_add(into, later->name, later->unit, 0);

	growth->reason = xstrdup(later->reason);
	growth->kind = later->kind;
	growth->is_implausible = later->is_implausible;
	string_set(&growth->formula, later->formula);
	FOREACH(input, later->inputs.values, later->inputs.n)
		metrics_add_growth(&growth->inputs, input,
				   earlier ? metrics_find(&earlier->inputs, input->name) : NULL);
	if (later->kind != VALUE_COUNT) {
		growth->status = later->status;
		growth->number = later->number;
		return growth;
	}
	if (!value_is_known(later) || (is_exact(later) && is_exact(earlier))) {
		double before = earlier && value_is_known(earlier) ? earlier->number : 0;

		growth->status = later->status;
		growth->number = MAX(0, later->number - before);
		return growth;
	}

	struct reading now = value_reading(later), before = value_reading(earlier);
	struct reading delta = reading_since(&now, &before);
	enum status status = reading_scale(&delta, &growth->number);

	growth->number *= worth_of_a_count(later);
	value_add_reading(growth, later->n_readings > 0 ? later->readings[0].pmu : "", &delta);
	value_degrade(growth, status, status == STATUS_NOT_COUNTED ? REASON_NEVER_SCHEDULED : NULL);
	if (later->status == STATUS_PARTIAL)
		value_degrade(growth, STATUS_PARTIAL, NULL);
	return growth;
}
