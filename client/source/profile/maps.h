/*
 * The code that processes had mapped when a profile began. The kernel records only later mappings,
 * and the daemon may not read a user's /proc/PID/maps.
 */
#pragma once

#include "common/model/profile.h"

struct code_range {
	int pid;
	uint64_t start, end, offset;
	struct profile_file file;
};

/* Zeroed, it is empty. */
struct maps {
	struct code_range *ranges;
	size_t n;
};

/* Add the files that the process has mapped as code, and if asked those of its descendants. */
void maps_take(struct maps *maps, int pid, bool children);
/* Add those in the text of a maps file. It is cut up. */
void maps_parse(struct maps *maps, int pid, char *text);
/* NULL if no file was there. */
const struct code_range *maps_find(const struct maps *maps, int pid, uint64_t address);
bool maps_have_process(const struct maps *maps, int pid);
void maps_clear(struct maps *maps);
