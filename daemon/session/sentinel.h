/*
 * Notices when the kernel ends the counting of a process because it executed a setuid, setgid or
 * unreadable program. The counters then look as if it had gone to sleep, but a mapped event hangs
 * up. It sees the process's first thread only.
 */
#pragma once

#include "daemon/opener/request.h"
#include "daemon/pmu/ring.h"
#include "daemon/policy/task.h"

struct sentinel {
	int fd; /* -1 if there is none; otherwise readable once it has hung up */
	struct ring ring;
};

/* Where the kernel refuses, there is none. */
void sentinel_open(struct sentinel *sentinel, pid_t pid);
/* The same in two steps, around the caller's own round trip. `fd` may be a negative errno. */
struct open_request sentinel_request(pid_t pid);
void sentinel_adopt(struct sentinel *sentinel, int fd);
void sentinel_close(struct sentinel *sentinel);
/* Whether it has hung up though the process lives on. Either way, a sentinel that has is closed. */
bool sentinel_check(struct sentinel *sentinel, pid_t pid);
