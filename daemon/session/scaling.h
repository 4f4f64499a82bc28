/* From the raw readings of one thread or CPU to an estimate of each event's count there. */
#pragma once

#include "common/base/clock.h"
#include "daemon/session/plan.h"
#include "daemon/session/slice.h"

/* Two groups of one running thread are read, and switched in, at slightly different moments. */
#define SKEW_NS (100 * NS_PER_US)

/*
 * `row` has each cell's raw reading and flags, TALLY_OPENED among them, and gets the rest. Unless
 * `on_one_cpu`, the readings are of a thread that may have moved between kinds of core.
 */
void scaling_estimate(const struct plan *plan, struct tally *row, bool on_one_cpu);
