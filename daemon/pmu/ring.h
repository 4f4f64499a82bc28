/* The ring in which the kernel hands over an event's records. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

#include "common/base/error.h"

/* Only a record that holds a path is longer than this. */
#define RING_RECORD_MAX 128

struct ring {
	struct perf_event_mmap_page *control; /* NULL if it is not mapped */
	size_t data_size;
};

/* The memory that a ring of this many data pages takes. */
size_t ring_bytes(size_t pages);
/* The data pages for each of this many rings of samples, if they should fit into `most_bytes`. */
size_t ring_choose_pages(size_t n_rings, uint64_t most_bytes);
/* `pages` is a power of two, or 0 for a ring that only shows whether its task lives. */
int ring_map(struct ring *ring, int fd, size_t pages);
/* Fill err for a ring of samples that could not be mapped. Returns -ENOMEM. */
int ring_explain_failure(struct error *err);
void ring_unmap(struct ring *ring);

/* `body` is 8-byte aligned, and is followed by RING_RECORD_MAX zeros. */
typedef void ring_reader(void *userdata, const struct perf_event_header *header, const void *body);

/* Pass on each waiting record. Returns whether the ring was full, so that some may be lost. */
bool ring_drain(struct ring *ring, ring_reader *reader, void *userdata);
