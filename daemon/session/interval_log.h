/*
 * A session's intervals, in bounded memory. When it is full, neighbours are merged in pairs, and
 * from then on twice as many intervals go into each entry, so that all stay about equally long.
 */
#pragma once

#include "daemon/session/slice.h"

/* Zeroed, it is empty. */
struct history {
	struct slice **slices;
	size_t n, bytes;
	unsigned halvings; /* how often it has been merged */
	uint64_t room;     /* how many more intervals the last entry takes */
};

void history_add(struct history *history, const struct slice *interval, size_t limit_bytes);
/* Start a new entry with the next interval, so that only a halving changes those there are. */
void history_seal(struct history *history);
void history_clear(struct history *history);
