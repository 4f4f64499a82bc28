/* What can be counted: the daemon's metrics, and the client's own. */
#pragma once

#include "client/analysis/offer.h"
#include "client/source/daemon/connection.h"

/* Append those whose names hold `pattern` or match it as a glob; all for NULL. */
int catalogue_fetch(struct connection *connection, const char *pattern, struct offers *into,
		    struct error *err);
void offers_clear(struct offers *offers);
