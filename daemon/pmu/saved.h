/*
 * A session's state as bytes and descriptors, from which the next daemon goes on with it. Fields
 * have no names: they are read in the order in which they were written.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/buffer.h"
#include "common/model/reading.h"

/* Raise it when any writer changes. The sessions of another version end as interrupted. */
#define SAVED_VERSION 1

/* Zeroed, it is empty. */
struct saved {
	struct buffer bytes;
	int *fds; /* borrowed when writing; when reading, -1 once taken */
	size_t n_fds;
	/* A writer adds how often it has replaced descriptors, since their numbers are reused. */
	uint64_t reopenings;

	size_t position; /* of the reader */
	bool failed;     /* a read found too little or too much; later ones give 0, "" or -1 */
};

void saved_put(struct saved *saved, uint64_t number);
void saved_put_bytes(struct saved *saved, const void *data, size_t size);
void saved_put_text(struct saved *saved, const char *text);
void saved_put_reading(struct saved *saved, const struct reading *reading);
/* `fd` may be -1. */
void saved_put_fd(struct saved *saved, int fd);

uint64_t saved_get(struct saved *saved);
/* The number of items that follow. It fails if so many cannot fit into what is left. */
size_t saved_get_count(struct saved *saved);
/* It fails unless exactly `size` bytes were put. */
void saved_get_bytes(struct saved *saved, void *data, size_t size);
/* The text belongs to `saved`. */
const char *saved_get_text(struct saved *saved);
struct reading saved_get_reading(struct saved *saved);
/* The caller takes the descriptor over. */
int saved_get_fd(struct saved *saved);

/* Closes no descriptor. */
void saved_clear(struct saved *saved);
