/* What can be counted: the daemon's metrics, and the client's own. */
#pragma once

#include "client/analysis/offer.h"
#include "client/source/daemon/connection.h"

/* Whether the name holds the pattern or matches it as a glob, in any case. NULL matches all. */
bool catalogue_matches(const char *name, const char *pattern);
/* Append those that match. */
int catalogue_fetch(struct connection *connection, const char *pattern, struct offers *into,
		    struct error *err);
/* The offer of this event, in any case and on any PMU; or NULL. */
const struct offer *offers_find(const struct offers *offers, const char *name);
void offers_clear(struct offers *offers);
