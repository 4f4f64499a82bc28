/* A plan's groups at one place, and one session's share of what they count. For counters.c. */
#pragma once

#include "daemon/session/counters.h"

enum span {
	SPAN_TOTAL,
	SPAN_INTERVAL, /* since the last cut */
	N_SPANS,
};

struct track {
	struct group *group; /* NULL if its PMU does not cover the place */
	unsigned outages;    /* of the group, when it was last read */
};

struct site_cell {
	struct reading last; /* the group's, at the last poll */
	struct reading counted[N_SPANS];
	unsigned flags[N_SPANS];
	bool is_open, is_stale;
};

struct site {
	/* All that a tick needs of an idle thread comes first, so that it is fetched at once. */
	struct rest rest; /* of the presence group; while it goes on, a tick needs no site_poll */
	size_t row;       /* of its part; 0 if there are no parts */
	bool on_exec, has_offspring;
	bool is_idle;   /* the open interval has nothing, and no flags */
	bool was_stale; /* some group, at the last poll */
	struct part_label label;

	const struct plan *plan;
	struct track *tracks; /* one for each group of the plan */
	struct site_cell cells[];
};

int site_open(const struct plan *plan, const struct place *place, struct site **ret_site);
void site_free(struct site *site);
void site_poll(struct site *site, enum poll_mode mode);
void site_flag(struct site *site, unsigned flags);
/* Fill one tally for each cell. */
void site_tally(const struct site *site, enum span span, struct tally *ret_tallies);
/* Start that span afresh. */
void site_cut(struct site *site, enum span span);

void site_save(const struct site *site, struct saved *saved);
/* Never NULL. `where` has the cgroup; the CPU and the thread are the saved ones. */
struct site *site_restore(const struct plan *plan, struct place where, struct saved *saved);
