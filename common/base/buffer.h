/* A growing run of bytes. Zeroed, it is empty. */
#pragma once

#include <stddef.h>
#include <string.h>

#include "common/base/macro.h"

struct buffer {
	char *data; /* NULL, or followed by a NUL that `size` does not count */
	size_t size, capacity;
};

/* Make room for `extra` more bytes and return where they go; buffer_commit then counts them. */
char *buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_commit(struct buffer *buffer, size_t added);

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
	if (buffer->capacity - buffer->size <= size)
		buffer_reserve(buffer, size);
	if (size > 0)
		memcpy(buffer->data + buffer->size, data, size);
	buffer->size += size;
	buffer->data[buffer->size] = '\0';
}

static inline void buffer_putc(struct buffer *buffer, char c)
{
	buffer_append(buffer, &c, 1);
}

static inline void buffer_puts(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* Remove the first n bytes. */
void buffer_consume(struct buffer *buffer, size_t n);
/* Keep the first n bytes. */
void buffer_truncate(struct buffer *buffer, size_t n);
/* The contents as a string that the caller frees. Leaves the buffer empty. */
char *buffer_steal(struct buffer *buffer);
void buffer_clear(struct buffer *buffer);
