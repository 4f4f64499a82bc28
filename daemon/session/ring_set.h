/* The sampled events of a session, and the ring on each CPU that they write to. */
#pragma once

#include <stdint.h>

#include "daemon/pmu/ring.h"
#include "daemon/policy/quota.h"

#define NO_EVENT SIZE_MAX

/* A descriptor that writes to a ring. It is borrowed. */
struct feed {
	size_t event; /* the owner's number for it; NO_EVENT if it takes no samples */
	pid_t tid;    /* for the owner's use */
	int cpu, fd;
	uint64_t id; /* the kernel's; ring_set_map fills it in */
};

/* Zero it, set the account and append the feeds. The rest is private. */
struct ring_set {
	struct account *account;
	struct feed *feeds;
	size_t n_feeds;

	struct cpu_ring *rings;
	size_t n_rings;
	uint64_t charged_bytes;
	uint64_t suspended_until_ns; /* 0 while the events run */
};

struct ring_record {
	struct perf_event_header header;
	const uint64_t *words; /* its body, as ring_drain gives it */
	size_t event;          /* of a sample, a loss or a throttling; else NO_EVENT */
};

typedef void record_reader(void *userdata, const struct ring_record *record);

/* Map rings that together should fit into `most_bytes`, and connect the feeds. */
int ring_set_map(struct ring_set *set, uint64_t most_bytes, struct error *err);
/* Unmap the rings and forget the feeds, whose descriptors stay open. */
void ring_set_clear(struct ring_set *set);

/*
 * Pass on the waiting records, ring by ring. Then suspend or resume the events, as the user's
 * sample rate demands. Returns whether they had been suspended since the last call.
 */
bool ring_set_drain(struct ring_set *set, bool counting, record_reader *reader, void *userdata);
/* Whether a ring overflowed while `counting`, and the kernel has not yet said by how much. */
bool ring_set_has_unreported_loss(const struct ring_set *set);
