/* A live session, followed to its end. Both functions call interrupt_catch. */
#pragma once

#include "client/source/daemon/address.h"
#include "client/source/daemon/stream.h"

/*
 * Start a session, and follow it until its target exits, its duration is over, or a signal is
 * caught. The daemon stores the result unless spec->no_save. If the daemon dies, the result holds
 * what was streamed, with END_INTERRUPTED and a warning.
 */
int watch_target(struct connection *connection, const struct start_spec *spec, int pidfd,
		 const struct interval_sink *sink, struct result **ret_result, struct error *err);

/*
 * Follow an existing session. A caught signal leaves it running, and gives the totals so far
 * through a second connection to `address`; `connection` can then only be freed.
 */
int watch_session(struct connection *connection, const struct address *address, const char *id,
		  const struct interval_sink *sink, struct result **ret_result, struct error *err);
