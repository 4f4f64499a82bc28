/* The files /tmp/perf-PID.map, in which a JIT compiler names the code that it makes. */
#pragma once

#include "common/model/profile.h"

#define JIT_BINARY "[jit]"

/*
 * Name rows of the profile that lie in one process's memory, and are sorted by address. `pid` is
 * our number for it. A file that was last written before `since_ns` is an earlier process's.
 */
void jit_name_rows(struct profile *profile, struct profile_row *rows, size_t n, int pid,
		   uint64_t since_ns);
/* The same from an open file, which has lines of START SIZE NAME. A later line wins. */
void jit_read_names(struct profile *profile, struct profile_row *rows, size_t n, FILE *file);
