#pragma once

#include <byteswap.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Reads integers in the file's byte order. Past the end it gives zeros, and remembers it. */
struct cursor {
	const char *at;
	size_t left;
	bool swapped, overrun;
};

/* NULL past the end. */
static inline const char *cursor_take(struct cursor *c, uint64_t size)
{
	const char *taken = c->at;

	if (size > c->left) {
		c->overrun = true;
		c->left = 0;
		return NULL;
	}
	c->at += size;
	c->left -= size;
	return taken;
}

#define DEFINE_CURSOR_READ(bits)                                                                   \
	static inline uint##bits##_t cursor_u##bits(struct cursor *c)                              \
	{                                                                                          \
		uint##bits##_t number = 0;                                                         \
		const char *bytes = cursor_take(c, sizeof(number));                                \
                                                                                                   \
		if (bytes)                                                                         \
			memcpy(&number, bytes, sizeof(number));                                    \
		return c->swapped ? bswap_##bits(number) : number;                                 \
	}
DEFINE_CURSOR_READ(16)
DEFINE_CURSOR_READ(32)
DEFINE_CURSOR_READ(64)

/* A cursor on the next `size` bytes alone. */
static inline struct cursor cursor_split(struct cursor *c, uint64_t size)
{
	const char *bytes = cursor_take(c, size);

	return (struct cursor){ bytes ?: "", bytes ? size : 0, c->swapped, !bytes };
}
