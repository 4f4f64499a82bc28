/* What /proc says of processes and threads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define TASK_NAME_SIZE 64

struct task_id {
	pid_t pid, tid;
};

struct task_ids {
	struct task_id *items;
	size_t n;
};

struct task_status {
	char name[TASK_NAME_SIZE];
	pid_t pid;     /* of its process */
	uid_t uids[3]; /* real, effective and saved */
	gid_t gids[3];
	uint64_t capabilities; /* permitted */
	uid_t file_owner;      /* root's, if the task is not dumpable or has no memory */
	bool has_memory;       /* false for a kernel thread, and from early in an exit on */
	bool is_dead;
	unsigned n_threads;
	unsigned pid_namespaces; /* 1 if it is in ours */
};

/*
 * The thread's directory. It stays tied to that very thread: once the thread is gone, nothing can
 * be read through it, even if its id is reused.
 */
int task_open(struct task_id id);
/* -ESRCH if the thread is gone. */
int task_read_status(int task_fd, struct task_status *ret_status);
int task_status(struct task_id id, struct task_status *ret_status);

/* Append each thread of the process. */
int task_list_threads(pid_t pid, struct task_ids *into);
/* Append each thread of each process that this thread has started. */
int task_list_children(struct task_id id, struct task_ids *into);

/* Our number for a pidfd's process. -ESRCH if it has ended or is out of our sight. */
pid_t task_pid_of(int pidfd);
/* Whether the thread is not dumpable, or is root's, and has not begun to exit. */
bool task_lives_undumpable(struct task_id id);
