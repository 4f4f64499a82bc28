/* Mean retirement latencies, for the metrics that need them. */
#pragma once

#include "client/source/daemon/address.h"
#include "common/base/strv.h"

/*
 * Map the events' names, in upper case, to their means. `name` is a file for toplev, or a result as
 * selector_resolve takes it, as is `connection`.
 */
int latency_means_load(const struct address *address, struct connection **connection,
		       const char *name, struct dict *into, struct error *err);
