/* Dividing a request's metrics among several runs, so that no events need share a counter. */
#pragma once

#include "common/wire/start.h"

/*
 * Pack spec->metrics into lists whose events fit `counters` general counters. A metric that needs
 * more gets a list of its own, and those that need none go into the first. Gives the number of
 * lists, at least 1. The caller clears each, and frees the array.
 */
size_t split_metrics(const struct start_spec *spec, unsigned counters, struct strv **ret_lists);
