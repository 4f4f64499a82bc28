/* What the tables add to the list of what can be counted. */
#pragma once

#include "client/analysis/offer.h"
#include "client/source/tables/machine.h"

/*
 * Append the events, metrics and groups that match the pattern, or all for NULL, and the members of
 * a group that it names. They replace offers of the same name. `daemons` is all that the daemon
 * offers, which says whether the events that the tables lack can be counted.
 */
void tables_add_offers(struct machine_tables *tables, const struct offers *daemons,
		       const char *pattern, struct offers *into);
