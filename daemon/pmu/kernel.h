/*
 * The daemon reaches the kernel and the clock through this table alone. linux.c fills it for the
 * installed program; the tests link a scripted one.
 */
#pragma once

#include <sys/types.h>

#include "daemon/opener/request.h"

struct kernel {
	const char *sysfs, *procfs; /* where they are mounted */

	uint64_t (*now_ns)(void);
	/* Give each request a descriptor or a negative errno. At most OPENER_BATCH of them. */
	void (*open_events)(const struct open_request *requests, size_t n, int cgroup_fd,
			    int *ret_fds);
	/* The next two return a negative errno on failure. */
	ssize_t (*read)(int fd, void *data, size_t size);
	int (*ioctl)(int fd, unsigned long request, unsigned long argument);
	/* It may happen later. `slow`: the last close of a tracepoint takes about 50 ms. */
	void (*close)(int fd, bool slow);
	/* NULL on failure. */
	void *(*map)(int fd, size_t size);
	void (*unmap)(void *address, size_t size);

	int (*pidfd_open)(pid_t pid);
	/* Whether a pidfd's process has exited, or a mapped event has left its task. */
	bool (*has_ended)(int fd);
	/* Let other tasks run for a moment. */
	void (*yield)(void);
};

extern struct kernel kernel;
