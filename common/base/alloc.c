#include "common/base/alloc.h"

#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FEW_ELEMENTS 8

static void *checked(void *memory)
{
	if (!memory) {
		fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
		abort();
	}
	return memory;
}

void *xcalloc(size_t n, size_t size)
{
	return checked(calloc(MAX(n, 1), MAX(size, 1)));
}

void *xreallocarray(void *old, size_t n, size_t size)
{
	return checked(reallocarray(old, MAX(n, 1), MAX(size, 1)));
}

void *xmemdup(const void *data, size_t size)
{
	void *copy = xreallocarray(NULL, size, 1);

	return size > 0 ? memcpy(copy, data, size) : copy;
}

char *xstrndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *xstrdup(const char *text)
{
	return text ? checked(strdup(text)) : NULL;
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	int r = vasprintf(&text, format, args);
	va_end(args);
	return checked(r < 0 ? NULL : text);
}

void string_set(char **field, const char *text)
{
	char *copy = xstrdup(text);

	free(*field);
	*field = copy;
}

void *array_grow(void *array, size_t n, size_t size)
{
	/* The capacity is n rounded up to a power of two, and is never 2 or 4, unless it was cut.
	 */
	if (n <= 1 || (n >= FEW_ELEMENTS && (n & (n - 1)) == 0) ||
	    malloc_usable_size(array) < (n + 1) * size)
		array = xreallocarray(array, n == 0 ? 1 : MAX(2 * n, FEW_ELEMENTS), size);
	memset((char *)array + n * size, 0, size);
	return array;
}
