/* The terms of an event written as PMU/TERM,TERM.../, with the formats and names in sysfs. */
#pragma once

#include "daemon/pmu/event.h"

/* A later term replaces an earlier one. Terms may also set the event's name, unit and scale. */
int terms_apply(const struct pmu *pmu, const char *terms, struct event *event,
		struct event_code *code, struct error *err);
/* Apply the terms of the event that sysfs lists under `name`. -ENOENT if it lists none. */
int terms_apply_listed(const struct pmu *pmu, const char *name, struct event *event,
		       struct event_code *code);
