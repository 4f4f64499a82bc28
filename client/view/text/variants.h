/* A benchmark for people: a table for each metric, with every variant against the first. */
#pragma once

#include "client/view/layout/format.h"
#include "client/view/layout/units.h"

/*
 * Prints all but the result's id, tags and warnings. With one variant, each metric is a row of one
 * table. `time_scale` fixes the unit of times, unless it is NULL.
 */
void variants_print(const struct view *view, const struct result *result, bool markdown,
		    const struct scale *time_scale);
