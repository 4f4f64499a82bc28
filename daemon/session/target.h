/* What a session counts, resolved and checked: a process, some CPUs, or a cgroup. */
#pragma once

#include "common/base/cleanup.h"
#include "common/base/cpulist.h"
#include "common/wire/start.h"
#include "daemon/policy/policy.h"

enum target_kind {
	TARGET_PROCESS,
	TARGET_CPUS,
	TARGET_CGROUP,
};

struct target {
	enum target_kind kind;
	char *title;

	pid_t pid;
	int pidfd;

	bool on_exec, children;
	/* Open if the target is a lone thread that waits for its exec, and has been checked. */
	struct task_file held;

	struct cpulist cpus; /* of CPUs and cgroups */
	bool all_cpus;       /* those that come online later count too */
	int cgroup_fd;
	uint64_t cgroup_id;
};

/* `pidfd` is borrowed, and -1 unless the spec says that one came. */
int target_open(const struct target_spec *spec, const struct peer *peer, int pidfd,
		struct target **ret_target, struct error *err);
void target_free(struct target *target);
DEFINE_AUTO(target)
/* Whether the process has exited, or the cgroup has been removed. */
bool target_has_ended(const struct target *target);
/* Fill err for a process that has ended. Returns -ESRCH. */
int target_explain_ended(const struct target *target, struct error *err);
