/* Planning the metrics that are derived from events. For plan.c. */
#pragma once

#include "daemon/session/planner.h"

/* Each fills a metric that has its name. All the events that are shown must be planned by then. */
int plan_built_in(struct planner *p, const struct wish *wish, struct plan_metric *metric);
int plan_defined(struct planner *p, const struct wish *wish, struct plan_metric *metric);
/* `metric` has its category too. */
int plan_topdown(struct planner *p, const struct wish *wish, struct plan_metric *metric);
/* Once every category is planned, put the events of each tree together where they fit. */
void plan_group_topdown(struct plan *plan);
