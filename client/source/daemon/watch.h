/* A live session, followed to its end. Each function calls interrupt_catch. */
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

struct watched_target {
	struct connection *connection; /* one for each target */
	const struct start_spec *spec;
	int pidfd;
};

/*
 * The same for several targets at once, until all have ended. The intervals and the result are
 * their sums, and nothing is stored.
 */
int watch_targets(const struct watched_target *targets, size_t n, const struct interval_sink *sink,
		  struct result **ret_result, struct error *err);

/*
 * Follow an existing session, across restarts of the daemon at `address`. A caught signal leaves
 * the session running, and gives the totals so far. *connection can afterwards only be freed.
 */
int watch_session(struct connection **connection, const struct address *address, const char *id,
		  const struct interval_sink *sink, struct result **ret_result, struct error *err);
