/* Streaming gzip and zstd. The libraries are loaded when first needed, so other verbs start fast.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/base/error.h"

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_GZIP,
	COMPRESSION_ZSTD,
};

/* Both ends of one step. decompressor_run moves each past what it used. */
struct transfer {
	const char *in;
	size_t in_size;
	char *out;
	size_t out_size;
};

struct decompressor;

/* From the first four bytes. */
enum compression compression_detect(const char *data, size_t size);

int decompressor_new(enum compression kind, struct decompressor **ret_decompressor,
		     struct error *err);
void decompressor_free(struct decompressor *decompressor);
/* Decode as much as fits. Frames may follow one another. -EBADMSG for damaged data. */
int decompressor_run(struct decompressor *decompressor, struct transfer *transfer,
		     struct error *err);
/* Whether the data so far ends where a frame does. */
bool decompressor_is_complete(const struct decompressor *decompressor);
