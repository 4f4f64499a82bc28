/* Makes one run of the daemon's counts and what the client saw of the command. */
#pragma once

#include "client/source/command/assignment.h"
#include "client/source/command/launch.h"
#include "common/model/result.h"

#define REASON_LOST "the daemon went away during the run"

/* Turn a session's totals into the metrics that were asked for, and mark what escaped counting. */
void combine_run(struct run *run, const struct assignment *assignment,
		 const struct launch_outcome *outcome);
/* Before that, if the daemon went away: mark the counts, and add those that never came. */
void combine_loss(struct result *totals, const struct assignment *assignment);
/* Record how the command ended. */
void combine_end(struct run *run, const struct launch_outcome *outcome);
