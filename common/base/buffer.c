#include "common/base/buffer.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/alloc.h"

#define SMALLEST_CAPACITY 64

char *buffer_reserve(struct buffer *buffer, size_t extra)
{
	if (buffer->capacity - buffer->size <= extra) {
		size_t doubled = MAX(2 * buffer->capacity, SMALLEST_CAPACITY);

		buffer->capacity = MAX(doubled, buffer->size + extra + 1);
		buffer->data = xreallocarray(buffer->data, buffer->capacity, 1);
		buffer->data[buffer->size] = '\0';
	}
	return buffer->data + buffer->size;
}

void buffer_commit(struct buffer *buffer, size_t added)
{
	assert(added < buffer->capacity - buffer->size);
	buffer->size += added;
	buffer->data[buffer->size] = '\0';
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int length = vsnprintf(NULL, 0, format, args);
	va_end(args);
	assert(length >= 0);

	va_start(args, format);
	vsnprintf(buffer_reserve(buffer, length), (size_t)length + 1, format, args);
	va_end(args);
	buffer_commit(buffer, length);
}

void buffer_consume(struct buffer *buffer, size_t n)
{
	assert(n <= buffer->size);
	if (n == 0)
		return;
	buffer->size -= n;
	memmove(buffer->data, buffer->data + n, buffer->size + 1);
}

void buffer_truncate(struct buffer *buffer, size_t n)
{
	if (n < buffer->size) {
		buffer->size = n;
		buffer->data[n] = '\0';
	}
}

char *buffer_steal(struct buffer *buffer)
{
	char *text = buffer->data ? buffer->data : xcalloc(1, 1);

	*buffer = (struct buffer){ 0 };
	return text;
}

void buffer_clear(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}
