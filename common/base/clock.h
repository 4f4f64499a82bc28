/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define NEVER UINT64_MAX

uint64_t clock_monotonic_ns(void);
uint64_t clock_realtime_ns(void);
/* RFC 3339, in UTC, to the millisecond. The caller frees it. */
char *clock_format(uint64_t realtime_ns);

static inline double ns_to_s(uint64_t ns)
{
	return (double)ns / (double)NS_PER_S;
}
