/* Makes one run of the daemon's counts and what the client saw of the command. */
#pragma once

#include "client/source/command/assignment.h"
#include "client/source/command/launch.h"
#include "common/model/result.h"

#define REASON_LOST "the daemon went away during the run"

/* Turn a session's totals into the metrics that were asked for, and mark what escaped counting. */
void combine_run(struct result *totals, const struct assignment *assignment,
		 const struct launch_outcome *outcome);
/* Before that, if the daemon went away: mark the counts, and add those that never came. */
void combine_loss(struct result *totals, const struct assignment *assignment);
/* Totals in place of a session's, with each counter unsupported for that reason. */
struct result *combine_without_counters(const struct assignment *assignment, const char *reason);
/* Add the metrics of a further pass to the run and to its regions, in that order of names. */
void combine_pass(struct run *run, const struct run *pass, const struct strv *order);
/* Record how the command ended. */
void combine_end(struct run *run, const struct launch_outcome *outcome, struct strv *warnings);
