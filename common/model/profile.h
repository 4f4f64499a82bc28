/* Samples added up by process and by place in the code, and the parts of a run that they give. */
#pragma once

#include "common/model/result.h"

#define PROFILE_MAX_EVENTS 8

/* The names of the parts that are no function or process. */
#define PROFILE_KERNEL "[kernel]"
#define PROFILE_UNKNOWN "[unknown]"
#define PROFILE_NO_SYMBOL "[no symbol]"

#define PROFILE_VDSO "[vdso]" /* the path of the library that the kernel maps into each process */

struct profile_event {
	char *name;      /* of the value that it divides up */
	uint64_t period; /* events, or nanoseconds, for each sample */
	double weight;   /* what a sample stands for, in the value's unit */
	uint64_t lost;
	bool is_user_only; /* it counts time in the kernel, but could not be sampled there */
};

/* A binary or library, as it was when it was mapped. */
struct profile_file {
	char *path;
	char *build_id; /* in hexadecimal; may be NULL */
	uint64_t inode; /* 0 if it is not known */
};

enum code_kind {
	CODE_ANY, /* the profile is not by function */
	CODE_KERNEL,
	CODE_WITHHELD, /* the process was no longer the user's to trace */
	CODE_FILE,     /* `address` is an offset into `file` */
	CODE_MEMORY,   /* `address` lies in no file that was mapped while it was sampled */
};

struct profile_row {
	int pid;       /* 0 unless the profile is by process, or the code is in memory */
	char *command; /* NULL unless the profile is by process */

	enum code_kind code;
	size_t file;
	uint64_t address;
	int maps_of; /* of CODE_MEMORY: the pid whose earlier mappings the process has, or 0 */

	/* Whoever looks up the address sets these. They are borrowed. */
	const char *function, *binary;
	const char *remark; /* why there is no name */

	uint64_t samples[PROFILE_MAX_EVENTS];
};

struct profile {
	int pid; /* of the target, as the daemon numbers it */
	bool by_process, by_function;
	bool is_exact; /* it was not sampled, but counted one by one */
	struct profile_event events[PROFILE_MAX_EVENTS];
	size_t n_events;
	struct profile_file *files;
	size_t n_files;
	struct profile_row *rows;
	size_t n_rows;
	struct strv texts; /* keeps what the rows borrow */
};

/* The names in JSON. */
extern const char *const code_kind_names[CODE_MEMORY + 1];

void profile_free(struct profile *profile);
DEFINE_AUTO(profile)
/* A copy of the text that lasts as long as the profile. NULL for NULL. */
const char *profile_keep(struct profile *profile, const char *text);
/* Whether a mapping of this name, as the kernel gives it, holds a binary or a library. */
bool profile_path_is_file(const char *path);
struct profile_file profile_file_copy(const struct profile_file *file);
/* The index of the file, which is added unless it is there. */
size_t profile_add_file(struct profile *profile, const struct profile_file *file);

/*
 * Divide the run's counts among parts, largest first, and evaluate its formulas for each. What the
 * samples leave over goes to PROFILE_UNKNOWN, so the parts add up to the totals. A part that the
 * run has already gains the values. `profile` may be NULL.
 */
void profile_add_parts(const struct profile *profile, struct run *run);
