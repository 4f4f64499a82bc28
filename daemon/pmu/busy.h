/*
 * How long each CPU has worked, from /proc/stat. No event tells that: on a whole CPU, the clock
 * events run through idle time too. The kernel keeps it in steps of 10 ms.
 */
#pragma once

#include <stdint.h>

/* -ENODEV if the CPU is offline. */
int busy_read(int cpu, uint64_t *ret_ns);
