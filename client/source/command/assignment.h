/* Who measures each metric of a run: the daemon, or the client that waits for the command. */
#pragma once

#include "common/wire/start.h"

/* What needs no counter, for messages. */
#define CLIENT_METRICS "wall-clock, user-time, system-time, maxrss and simulated-instructions"

struct assignment {
	struct strv names;             /* of the run's values, in order, with groups taken apart */
	struct strv metrics, optional; /* for Start */
	struct strv hidden;            /* among `optional`: wanted by the client alone */
	bool has_target;               /* the daemon counts something other than the command */
	bool counts_whole_command;     /* so that its counts can be held against rusage */
	bool is_paused;
	bool is_sampled;           /* the daemon splits the counts by process or by function */
	bool needs_counters;       /* without them, something that was asked for would be missing */
	bool suits_shared_session; /* totals of the whole command are all that the daemon gives */
};

void assignment_make(struct assignment *assignment, const struct start_spec *asked);
void assignment_clear(struct assignment *assignment);
/* Whether only the client can measure this. */
bool assignment_is_clients(const char *name);
