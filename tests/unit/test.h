/* cmocka, and what all the C tests share. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* cmocka's own comparison of floating-point numbers has single precision. */
#define assert_near(actual, expected, tolerance)                                                   \
	do {                                                                                       \
		double actual_ = (actual), expected_ = (expected);                                 \
		if (!(fabs(actual_ - expected_) <= (tolerance)))                                   \
			fail_msg("%s is %.17g, not %.17g", #actual, actual_, expected_);           \
	} while (0)

#define assert_contains(text, part)                                                                \
	do {                                                                                       \
		const char *text_ = (text);                                                        \
		if (!text_ || !strstr(text_, (part)))                                              \
			fail_msg("\"%s\" lacks \"%s\"", text_ ?: "(null)", (part));                \
	} while (0)

/* For property tests: the same seed gives the same numbers everywhere (SplitMix64). */
static inline uint64_t random_next(uint64_t *seed)
{
	uint64_t z = *seed += UINT64_C(0x9e3779b97f4a7c15);

	z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
	return z ^ (z >> 31);
}

static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	return random_next(seed) % limit;
}
