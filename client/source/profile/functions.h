/* --by function: from the places where the daemon sampled a session, to parts with names. */
#pragma once

#include "client/source/daemon/connection.h"
#include "client/source/profile/maps.h"
#include "common/wire/start.h"

/* Zeroed, it does nothing. */
struct functions {
	bool is_wanted;
	int pid; /* our number for the target; 0 for a command that we hold */
	uint64_t began_ns;
	struct maps maps;
};

/* Call it as soon as Start has been answered. `pidfd` is the one that was sent, if any was. */
void functions_begin(struct functions *functions, const struct start_spec *spec, int pidfd);
/*
 * Once `run` has the session's totals, add its parts. If the daemon no longer has the
 * profile, or names cannot be found, the totals stand, and there is a warning.
 */
int functions_finish(struct functions *functions, struct connection *connection, const char *id,
		     struct run *run, struct strv *warnings, struct error *err);
void functions_clear(struct functions *functions);
