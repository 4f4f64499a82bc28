/*
 * hyperfine's three exports. They describe wall-clock, so each fails unless some variant has it,
 * and leaves out those that do not.
 */
#pragma once

#include "client/view/layout/format.h"
#include "client/view/layout/units.h"

int hyperfine_export_json(struct view *view, const struct result *result, struct error *err);
int hyperfine_export_csv(struct view *view, const struct result *result, struct error *err);
/* With `time_scale` NULL, the first variant's mean chooses between ms and s. */
int hyperfine_export_markdown_as(struct view *view, const struct result *result,
				 const struct scale *time_scale, bool by_time, struct error *err);
