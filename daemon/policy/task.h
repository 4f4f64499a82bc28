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
	uint64_t ambient;
	bool in_our_user_namespace; /* looked at only if it has capabilities and is not root's */
	uid_t file_owner;           /* root's, if the task is not dumpable or has no memory */
	bool has_memory;            /* false for a kernel thread, and from early in an exit on */
	bool is_dead;
	unsigned n_threads;
	unsigned pid_namespaces; /* 1 if it is in ours */
};

/*
 * A thread's status file, held open. It stays tied to that very thread: once the thread is gone,
 * nothing can be read through it, even if its id is reused.
 */
struct task_file {
	struct task_id id;
	int fd;        /* -1 if it is closed */
	int folder_fd; /* borrowed */
	ino_t inode;   /* 0 until it has been read */
};

/* The folder of a process's threads, or -1. Their files are quicker to look up from there. */
int task_open_folder(pid_t pid);
/* The next three give -ESRCH if the thread is gone. `folder_fd` is its process's, or -1. */
int task_open(struct task_id id, int folder_fd, struct task_file *ret_file);
int task_read_status(struct task_file *file, struct task_status *ret_status);
int task_status(struct task_id id, struct task_status *ret_status);
/* After task_read_status: whether that thread still has its id, and its file that owner. */
bool task_has_owner(struct task_file *file, uid_t owner);
void task_file_clear(struct task_file *file);
/* When the process started, in clock ticks since boot. 0 if it is gone. */
uint64_t task_start_time(pid_t pid);

/* Append each thread of the process. */
int task_list_threads(pid_t pid, struct task_ids *into);
/* Append each thread of each process that this thread has started. */
int task_list_children(struct task_id id, struct task_ids *into);

/* Our number for a pidfd's process. -ESRCH if it has ended or is out of our sight. */
pid_t task_pid_of(int pidfd);
/* Whether the thread is not dumpable, or is root's, and has not begun to exit. */
bool task_lives_undumpable(struct task_id id);
