/* The vendors' events, metrics and groups of metrics, by the names that perf gives them. */
#pragma once

#include "client/source/daemon/address.h"
#include "client/source/tables/machine.h"
#include "common/wire/start.h"

struct vendor_options {
	const struct address *address;
	const char *tables;    /* --tables, or NULL */
	const char *latencies; /* --ret-latency, or NULL */
};

/*
 * Replace the names in spec->metrics that the tables have by encodings, and by metrics that
 * spec->formulas defines. Unless some name may be a vendor's, it opens no table or connection.
 */
int vendor_resolve(const struct vendor_options *options, struct start_spec *spec,
		   struct error *err);
/* The same, with tables that are read already. */
int vendor_rewrite(struct machine_tables *tables, struct start_spec *spec, struct error *err);
/* If the error is about a name that may be a vendor's, add what the tables have to say. */
void vendor_advise(const struct vendor_options *options, struct error *err);
