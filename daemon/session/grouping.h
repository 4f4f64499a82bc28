/*
 * Which of a plan's events share a group. Hardware events do when they are compared and fit the
 * counters together, since a group is counted all at once or not at all. Software events never wait
 * for a counter, so they all share one, and one read.
 */
#pragma once

#include "daemon/session/plan.h"

/* Give the event its cells, if it is counted. */
int grouping_add_event(struct plan *plan, struct plan_event *planned, struct error *err);
/* Have these events, and those that are with them already, in one group if that fits. */
void grouping_join(struct plan *plan, const size_t *events, size_t n);
/* The same, with a warning if it does not. */
void grouping_insist(struct plan *plan, const size_t *events, size_t n);
/* Make the groups, with the helpers that they need. */
int grouping_lay_out(struct plan *plan, struct error *err);
