/* The processes that /proc shows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct proc_entry {
	pid_t pid, parent;
	uid_t uid;
	char name[64];
	uint64_t birth;         /* in clock ticks since boot */
	uint64_t ticks;         /* of CPU time */
	uint64_t reaped_faults; /* of the children that it has waited for */
};

struct proc_list {
	struct proc_entry *items; /* by rising pid */
	size_t n;
};

/* False if the process has ended, as a zombie has. */
bool proc_read(pid_t pid, struct proc_entry *ret_entry);
/* The same from the text of /proc/PID/stat, but for the uid. */
bool proc_parse_stat(const char *text, struct proc_entry *ret_entry);
/* Append the processes of this user, or all of them for root. */
int proc_list_fill(struct proc_list *list, uid_t uid);
void proc_list_clear(struct proc_list *list);
