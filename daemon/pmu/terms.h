/* Events written as PMU/TERM,TERM.../, with the formats and names that sysfs gives the PMU. */
#pragma once

#include "daemon/pmu/event.h"

/* Takes `text` apart. Terms may also set the event's name, unit and scale. */
int terms_parse(char *text, struct event *event, struct encoding *ret_encoding, struct error *err);
/* Apply the terms of the event that sysfs lists under `name`. -ENOENT if it lists none. */
int terms_apply_listed(const struct pmu *pmu, const char *name, struct event *event,
		       struct event_code *code);
