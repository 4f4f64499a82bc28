/*
 * The CPU time that the machine gives to anyone else while commands are measured. /proc/stat moves
 * in steps of 10 ms, so short runs are taken together in windows, and share a window's rate.
 */
#pragma once

#include "common/model/result.h"
#include "common/wire/start.h"

/* What has been used since boot, in seconds. */
struct cpu_usage {
	uint64_t at_ns; /* 0 if it was never read */
	double all_s, busy_s, steal_s, ours_s;
};

/* Zeroed, it is empty. `commands_s` is always the CPU time of all our commands so far. */
struct other_work_log {
	struct cpu_usage opened;  /* at the start of the open window */
	struct other_work *rates; /* of the closed windows, for each second */
	size_t n_windows;
	struct logged_run *runs;
	size_t n_runs;
	struct other_work sum; /* of all runs that have been filled in */
	double sum_wall_s;
};

/* Before and after each run. The second gives the run's window. */
void other_work_begin(struct other_work_log *log, double commands_s);
size_t other_work_end(struct other_work_log *log, double commands_s);
/* Note the run that is about to be appended to the variant. */
void other_work_add_run(struct other_work_log *log, size_t window, struct variant *variant,
			uint64_t wall_ns);
/*
 * Fill in the runs, and start afresh. What `spec` counted is not other work. Nothing is known of
 * runs that together took too short a time to tell.
 */
void other_work_share_out(struct other_work_log *log, double commands_s,
			  const struct start_spec *spec);
void other_work_log_clear(struct other_work_log *log);

/* Add a warning if there was enough other work to change the times. */
void other_work_warn(const struct other_work_log *log, struct strv *warnings);
