/* The methods that save, fetch, list and delete stored results. */
#pragma once

#include "daemon/api/connection.h"

/* Answer the call in progress with the totals that are stored under its id. Returns 0. */
int reply_with_stored_totals(struct connection *connection);
