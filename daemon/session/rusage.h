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

/* What was used in a stretch of time. Zeroed, it has no metrics. */
struct rusage_span {
	unsigned wanted; /* a bit for each metric */
	bool has_times;
	bool lacks_times, lacks_rss; /* of its end */
	bool saw_peak;
	uint64_t user_ticks, system_ticks, highest_rss;
};

struct rusage_meter {
	struct rusage_reading last;
	struct rusage_span total, interval;
};

/*
 * Note which of these metrics the spec asks for, and give its two lists without them. As defaults
 * they are in the totals alone, since they would double the cost of a tick.
 */
void rusage_select(struct rusage_meter *meter, const struct start_spec *spec,
		   struct strv *ret_metrics, struct strv *ret_optional);
void rusage_begin(struct rusage_meter *meter, pid_t pid);
/* Read /proc. Unless `counts`, what happened since the last reading is left out. */
void rusage_poll(struct rusage_meter *meter, pid_t pid, bool counts);
/* Close the open interval at the last reading. */
struct rusage_span rusage_cut(struct rusage_meter *meter);

/* Take in the span that follows it. */
void rusage_add(struct rusage_span *sum, const struct rusage_span *next);
void rusage_add_names(const struct rusage_span *span, struct strv *into);
void rusage_render(const struct rusage_span *span, struct metrics *into);
