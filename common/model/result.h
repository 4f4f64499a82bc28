/*
 * The Result: what every source makes and every view reads. It is plain data that mirrors the
 * interface file. Each struct owns what it points to, and its arrays grow by PUSH.
 */
#pragma once

#include "common/base/cleanup.h"
#include "common/base/strv.h"
#include "common/model/value.h"

#define RESULT_SCHEMA 1
#define NONE (-1) /* for a CPU, thread, exit code or signal that does not apply */

#define GROUP_REGION "region"

enum part_kind {
	PART_CPU,
	PART_THREAD, /* perhaps on one CPU */
	PART_PROCESS,
	PART_REGION, /* regions may overlap, so they stay out of sums */
	PART_NAMED,  /* a function, or a row of a trace */
};

struct part {
	int cpu, thread;
	int pid; /* of a process; 0 for any other part */
	bool is_function;
	bool borrows_metrics; /* from an earlier part that counted the same, as idle ones do */
	char *name, *group;
	struct metrics metrics;
};

struct parts {
	struct part *items;
	size_t n;
};

struct interval {
	uint64_t start_ns, end_ns, ticks;
	uint64_t paused_ns; /* how much of it was left out */
	bool user_only;     /* of a live one; a stored one has its result's */
	struct metrics metrics;
	struct parts parts;
};

enum run_end {
	END_RUNNING,
	END_EXITED,
	END_SIGNALED,
	END_TIMED_OUT,
	END_STOPPED,
	END_EXPIRED,
	END_INTERRUPTED,
	END_IMPORTED,
};

/* What the machine did meanwhile for anyone else. */
struct other_work {
	double cpu_s;   /* other processes and the kernel */
	double steal_s; /* other virtual machines */
	unsigned cpus;  /* that were online; 0 if nothing is known */
};

struct run {
	char *started_at;
	enum run_end end;
	int exit_code, signal;
	bool is_repeated; /* it was interrupted, and bench made another in its place */
	struct other_work other_work;
	struct metrics metrics;
	struct parts parts;
	struct interval *intervals;
	size_t n_intervals;
};

struct variant {
	char *name;
	struct strv command;
	char *counted; /* the title of what was counted, if that was not the command */
	struct dict parameters;
	bool ignore_failure; /* runs that exit with an error count as successful */
	struct run *runs;
	size_t n_runs;
};

struct host {
	char *name, *kernel, *cpu_model;

	unsigned cpus;
	bool is_private;
	char *cpu_id; /* as in Linux's tables of events; may be NULL */
};

enum origin {
	ORIGIN_DAEMON,
	ORIGIN_CLIENT,
	ORIGIN_IMPORTED,
};

struct result {
	char *id; /* NULL until it is committed to the store */
	enum origin origin;
	char *created_at;
	struct host *host; /* may be NULL */
	bool user_only;
	struct dict tags;
	char *against; /* the parameter of bench --against, or NULL */
	struct variant *variants;
	size_t n_variants;
	struct strv warnings;
};

/* One row of a list of sessions or results. */
struct entry {
	char *id, *created_at, *title;
	uint32_t owner_uid;
	char *stored_at; /* of a result; may be NULL */
	struct dict tags;

	/* Of a session. An older daemon gives none of these. */
	char *state;
	struct strv metrics;
	uint64_t lease_s, lease_left_s;
};

struct entries {
	struct entry *items;
	size_t n;
};

/* The names in JSON. */
extern const char *const run_end_names[END_IMPORTED + 1];
extern const char *const origin_names[ORIGIN_IMPORTED + 1];

/* An empty result, created now. */
struct result *result_new(enum origin origin);
void result_free(struct result *result);
DEFINE_AUTO(result)
/* What a list calls it: the names of its variants, cut to a line. The caller frees it. */
char *result_title(const struct result *result);

/* Each pointer lasts until the next addition to the same array. */
struct variant *result_add_variant(struct result *result, const char *name);
struct run *variant_add_run(struct variant *variant, enum run_end end);
struct interval *run_add_interval(struct run *run, uint64_t start_ns, uint64_t end_ns);
struct part *parts_add(struct parts *parts, int cpu, int thread, const char *name);

enum part_kind part_kind(const struct part *part);

/* Whether a run belongs in the statistics: it was not cut short, and did not fail. */
bool variant_run_succeeded(const struct variant *variant, const struct run *run);

struct host *host_copy(const struct host *host);
void host_free(struct host *host);
void parts_clear(struct parts *parts);
void interval_clear(struct interval *interval);
void run_clear(struct run *run);
void variant_clear(struct variant *variant);
void entries_clear(struct entries *entries);
