/* Measuring retirement latency: what to ask the daemon for, and whether the answer is usable. */
#pragma once

#include "client/source/retlat/retlat.h"
#include "common/model/result.h"

/* The model of this machine's CPU. */
int latency_detect_model(const struct retlat_model **ret_model, struct error *err);
/* Whether this machine's kernel takes the event's bits of config. True if it has no such PMU. */
bool latency_kernel_can_encode(const struct retlat_event *event, const char *pmu);
/*
 * An error if the result has no samples, or only zeros. Otherwise it gets a warning for the events
 * that have no samples, those that have only zeros, and those that toplev does not know.
 */
int latency_check(struct result *result, struct error *err);
