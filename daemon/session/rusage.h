/*
 * A running process's user and system time and its resident memory, from /proc. For a command, the
 * client gets these from wait4.
 */
#pragma once

#include "common/model/value.h"
#include "common/wire/start.h"

struct rusage_reading {
	uint64_t user_ticks, system_ticks;
	uint64_t start_time; /* tells the process from a later one with its pid */
	uint64_t rss, peak_rss;
};

/* Zeroed, none of them is wanted. */
struct rusage_meter {
	unsigned wanted; /* a bit for each metric */
	bool has_begun, is_stale, saw_peak;
	struct rusage_reading last;
	uint64_t user_ticks, system_ticks, highest_rss;
};

/*
 * Note which of these metrics the spec asks for, by name or as defaults, and give its two lists
 * without them.
 */
void rusage_select(struct rusage_meter *meter, const struct start_spec *spec,
		   struct strv *ret_metrics, struct strv *ret_optional);
/* Read /proc. Unless `counts`, what happened since the last reading is left out. */
void rusage_poll(struct rusage_meter *meter, pid_t pid, bool counts);
void rusage_render(const struct rusage_meter *meter, struct metrics *into);
