/* What a session is made of. For session.c and restore.c. */
#pragma once

#include "daemon/session/attach.h"
#include "daemon/session/regions.h"
#include "daemon/session/rusage.h"
#include "daemon/session/sampler.h"
#include "daemon/session/session.h"

/* A field that changes while it runs must be saved in restore.c, or stand in the way of saving. */
struct session {
	enum session_state state;
	enum run_end end;
	struct account *account;
	uint64_t descriptors; /* charged to the account */
	interval_sink *sink;
	void *userdata;

	char *title, *created_at;
	struct dict tags;
	struct strv warnings;
	bool user_only, sends_samples, each_exec, paused;
	uint64_t interval_ns, duration_ns;

	struct plan *plan;
	struct target *target; /* this and the next three go when it ends */
	struct attach *attach;
	struct counters *counters;
	struct sentinel sentinel;
	struct cpulist opened_cpus;
	struct sampler *sampler;
	struct profiler *profiler;
	struct rusage_meter rusage;
	uint64_t values_per_row; /* what MaxSessionValues= counts */
	struct regions regions;

	uint64_t started_ns, polled_ns, cut_ns;
	uint64_t active_ns, active_at_cut_ns; /* time that was not paused */
	uint64_t next_step_ns, next_tick_ns, next_drain_ns, next_patrol_ns, next_rusage_ns;
	uint64_t stop_ns, expire_ns;
	uint64_t ticks; /* that have passed since the last cut */

	struct interval_log intervals;
	struct slice *totals; /* this and the next, once it has ended */
	struct part_labels labels;
};

/* With what the spec says, and nothing open. */
struct session *session_allocate(const struct start_spec *spec, const struct peer *peer,
				 interval_sink *sink, void *userdata);
/* Once it has its target. */
int session_make_plan(struct session *session, const struct start_spec *spec,
		      const struct peer *peer, struct error *err);
