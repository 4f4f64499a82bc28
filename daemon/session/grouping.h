/*
 * Which of a plan's events share a group. Hardware events do only when they are compared, since a
 * group is counted all at once or not at all. Software events never wait for a counter, so they
 * all share one, and one read.
 */
#pragma once

#include "daemon/session/plan.h"

/* Put these events, and those that are with them already, in one group. False if it does not fit.
 */
bool grouping_join(struct plan *plan, const size_t *events, size_t n);
/* Number the cells and make the groups. */
int grouping_lay_out(struct plan *plan, struct error *err);
