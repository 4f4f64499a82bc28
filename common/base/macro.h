/* Small helpers for arrays and arithmetic. */
#pragma once

#include <stddef.h>
#include <sys/param.h> /* MIN and MAX */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Point `item` at each of the first `n` elements of `array`, which may be NULL if n is 0. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define FOREACH(item, array, n)                                                                    \
	for (__auto_type item = (array); item && item < (array) + (n); item++)

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
