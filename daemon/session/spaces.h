/*
 * The processes of a profile and the code that each has mapped, as the kernel's records tell it,
 * and the samples that fell there. Records must come in the order of their times.
 */
#pragma once

#include "common/model/profile.h"
#include "daemon/policy/policy.h"
#include "daemon/policy/quota.h"

/* What tells one row from another. */
struct split {
	bool process, function;
};

struct code_sample {
	struct task_id task;
	size_t event;
	bool in_kernel;
	uint64_t address; /* in user mode */
};

struct spaces;

/* Their memory is charged to the account. Once it has no more, samples are refused. */
struct spaces *spaces_new(struct split split, const struct peer *peer, struct account *account);
/* No more records will come. The rows stay, and are no longer charged. */
void spaces_close(struct spaces *spaces);
void spaces_free(struct spaces *spaces);
size_t spaces_bytes(const struct spaces *spaces);

/* A thread that was there before the first record. */
void spaces_note_thread(struct spaces *spaces, struct task_id task, const char *name);
void spaces_note_fork(struct spaces *spaces, pid_t parent, struct task_id child);
void spaces_note_exit(struct spaces *spaces, pid_t pid);
void spaces_note_exec(struct spaces *spaces, pid_t pid, const char *name);
/* `file` is NULL for memory that no file backs. */
void spaces_note_map(struct spaces *spaces, pid_t pid, uint64_t start, uint64_t length,
		     uint64_t offset, const struct profile_file *file);

/* Before a process's next address is kept, check again that the peer could trace it. */
void spaces_recheck(struct spaces *spaces);
/* Returns whether there was memory for it. */
bool spaces_add_sample(struct spaces *spaces, const struct code_sample *sample);
/*
 * Give a profile that has only its events the rows and files. If the samples had to be thinned out
 * to keep the rows few, the events' periods grow to match.
 */
void spaces_export(const struct spaces *spaces, struct profile *into);
