/*
 * Whether part of a command escaped counting. The kernel ends counting, silently, for a process
 * that executes a setuid, setgid, file-capability or unreadable program. rusage still has it.
 */
#pragma once

#include <stdbool.h>

struct work {
	double cpu_s, faults;
	double switches; /* only of what was used */
};

bool work_escaped(const struct work *counted, const struct work *used);
