/* Lists of results and of sessions, and the daemon's status, as tables for output_open_report. */
#pragma once

#include "client/view/layout/format.h"

/* Both print a struct entries. */
extern const struct printer listing_of_results[], listing_of_sessions[];

#define STATUS_ALL_USERS (-1)

/* Who uses how much of one limit. */
struct status_row {
	int64_t uid;
	const char *key; /* of perfmond.conf */
	double used;
	const struct value *limit; /* NULL if the daemon did not say */
};

struct status_report {
	const struct host *host;
	const struct metrics *health;
	struct status_row *rows;
	size_t n_rows;
	uint64_t turns_waiting;
};

/* It prints a struct status_report. */
extern const struct printer listing_of_status[];
