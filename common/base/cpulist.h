/* A set of CPU numbers, written as the kernel writes it: "0,2-3". Plain data; zeroed, it is empty.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CPULIST_MAX 8192 /* the kernel's largest NR_CPUS */

struct cpulist {
	uint64_t words[CPULIST_MAX / 64];
};

/* -EINVAL for a wrong form or an empty list, -ERANGE for a CPU from CPULIST_MAX on. */
int cpulist_parse(const char *text, struct cpulist *ret_cpus);
void cpulist_add(struct cpulist *cpus, int cpu);
bool cpulist_has(const struct cpulist *cpus, int cpu);
/* The lowest CPU above `after`, or -1. Start with -1. */
int cpulist_next(const struct cpulist *cpus, int after);
unsigned cpulist_count(const struct cpulist *cpus);
