/*
 * Allocation that cannot fail: running out of memory aborts. Whoever takes a size from outside
 * therefore bounds it first.
 */
#pragma once

#include <stddef.h>

#include "common/base/macro.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

NEVER_NULL void *xcalloc(size_t n, size_t size);
NEVER_NULL void *xreallocarray(void *old, size_t n, size_t size);
NEVER_NULL void *xmemdup(const void *data, size_t size);
NEVER_NULL char *xstrndup(const char *text, size_t length);
NEVER_NULL char *xasprintf(const char *format, ...) PRINTF_LIKE(1);
/* NULL for NULL. */
char *xstrdup(const char *text);
/* Replace the string that *field owns with a copy of text, which may be NULL. */
void string_set(char **field, const char *text);

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

/*
 * Append a zeroed element to `array`, add one to `n`, and give the element's address. The capacity
 * is implied by n, so the array must have been grown by PUSH alone, and
 * perhaps cut to its size. Earlier elements may move.
 */
#define PUSH(array, n)                                                                             \
	((array) = array_grow((array), (n), sizeof(__typeof__(*(array)))), &(array)[(n)++])
NEVER_NULL void *array_grow(void *array, size_t n, size_t size);
