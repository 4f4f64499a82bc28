/*
 * A session's intervals, in bounded memory. When it is full, neighbours are merged in pairs, and
 * from then on twice as many intervals go into each entry, so that all stay about equally long.
 */
#pragma once

#include "daemon/session/slice.h"

/* Zeroed, it is empty. */
struct interval_log {
	struct slice **slices;
	size_t n;
	unsigned halvings; /* how often it has been merged */
	uint64_t room;     /* how many more intervals the last entry takes */
};

void interval_log_add(struct interval_log *log, const struct slice *interval, size_t most_entries);
void interval_log_clear(struct interval_log *log);
