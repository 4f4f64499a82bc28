/* Measured runs of commands: the daemon's counts, and what the client saw of each. */
#pragma once

#include "client/source/command/assignment.h"
#include "client/source/command/launch.h"
#include "client/source/command/other_work.h"
#include "client/source/daemon/stream.h"

struct pending_run;

/* Set the first group of members; the rest starts as zero. */
struct measure {
	struct connection *connection; /* NULL if there is no daemon */
	struct launcher *launcher;
	/*
	 * What to count. With no target, it is the command. Its metrics may include the client's
	 * own, and with none it gets the defaults. The daemon stores nothing. If it is paused, the
	 * command gets $PERFMON_SESSION.
	 */
	const struct start_spec *spec;
	int pidfd;                 /* if spec->target.pidfd */
	uint64_t delay_ns;         /* if spec->paused: resume after this long, unless it is 0 */
	struct interval_sink sink; /* if spec->interval_ns */
	bool shares_session;       /* many runs follow: count them in one session where possible */

	/* Set by each run. */
	struct launch_outcome outcome;
	bool lost_daemon; /* a run lacks counts and says so; no further run can start */

	/* Private. */
	struct assignment assignment;
	char *refusal;     /* why runs are made without counters, or NULL */
	char *shared_id;   /* of the session on the spawner, while there is one */
	uint64_t launches; /* the launcher's number of them, when that session was last read */
	struct result *last_read; /* see session_decode_numbers */
	/* The last run, whose totals are still to come, and the one before, still to be decoded. */
	struct pending_run *asked, *answered;
	struct other_work_log other_work;
};

/*
 * Run the command, and set the outcome. A command that fails or times out is a run like any other.
 * After an error there is no run, and outcome.status is as launch_run leaves it. -EINTR: a signal
 * was caught before the command could start.
 *
 * So that the client and the daemon work side by side between short runs, the run is appended to
 * `variant` later: by measure_settle at the latest. That must come before any other command, and
 * any other use of the connection or the result. The result gets the host, userOnly and the
 * warnings. simulated-instructions is left notCounted, to be filled from a pass of its own.
 */
int measure_run_ahead(struct measure *measure, const struct launch_spec *command,
		      struct result *result, struct variant *variant, struct error *err);
int measure_settle(struct measure *measure, struct error *err);
/* Settle, close all counters, and give the runs so far their other work. More runs may follow. */
int measure_finish(struct measure *measure, struct error *err);
/* Free the private members. */
void measure_clear(struct measure *measure);

/* A single run: measure_run_ahead, measure_finish and measure_clear. */
int measure_run(struct measure *measure, const struct launch_spec *command, struct result *result,
		struct variant *variant, struct error *err);
