/* One measured run of a command: the daemon's counts, and what the client saw of it. */
#pragma once

#include "client/source/command/launch.h"
#include "client/source/daemon/stream.h"

struct pending_run;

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

	struct pending_run *pending; /* between measure_run_ahead and measure_settle */
};

/*
 * Run the command and append the run to `variant`, which is one of result's. The result gets the
 * host, userOnly and the warnings. A command that fails or times out is a run like any other.
 * simulated-instructions is left notCounted, for the caller to fill from a pass of its own.
 * After an error no run is appended, and outcome.status is as launch_run leaves it.
 */
int measure_run(struct measure *measure, const struct launch_spec *command, struct result *result,
		struct variant *variant, struct error *err);
/*
 * The same in two steps, so that the client and the daemon work side by side between short runs.
 * The first sets the outcome. The run is appended by the next run, before its command is released,
 * or by measure_settle, which must come before any other command, and any other use of the
 * connection or the result.
 */
int measure_run_ahead(struct measure *measure, const struct launch_spec *command,
		      struct result *result, struct variant *variant, struct error *err);
int measure_settle(struct measure *measure, struct error *err);
