/* One measured run of a command: the daemon's counts, and what the client saw of it. */
#pragma once

#include "client/source/launch.h"
#include "client/source/stream.h"

struct measure {
	struct connection *connection;
	struct launcher *launcher;
	/*
	 * What to count. With no target, it is the command. Its metrics may include the client's
	 * own, and with none it gets the defaults. The daemon stores nothing. If it is paused, the
	 * command gets $PERFMON_SESSION.
	 */
	const struct start_spec *spec;
	int pidfd;                 /* if spec->target.pidfd */
	struct interval_sink sink; /* if spec->interval_ns */

	/* Set by each run. */
	struct launch_outcome outcome;
	bool lost_daemon; /* the run lacks counts and says so; no further run can start */
};

/*
 * Run the command and append the run to `variant`, which is one of result's. The result gets the
 * host, userOnly and the warnings. A command that fails or times out is a run like any other.
 * simulated-instructions is left notCounted, for the caller to fill from a pass of its own.
 * After an error no run is appended, and outcome.status is as launch_run leaves it.
 */
int measure_run(struct measure *measure, const struct launch_spec *command, struct result *result,
		struct variant *variant, struct error *err);
/* Record how the command ended. */
void measure_set_end(struct run *run, const struct launch_outcome *outcome);
