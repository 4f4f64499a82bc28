/* Values as the daemon makes them from a kernel reading. */
#pragma once

#include "common/model/value.h"

static inline struct value *add_count(struct metrics *metrics, const char *name,
				      struct reading reading)
{
	struct value *value = metrics_add(metrics, name, NULL, 0);

	value->status = reading_scale(&reading, &value->number);
	value_add_reading(value, "cpu", &reading);
	return value;
}
