/*
 * Who may count what. The kernel checks nothing for a process with CAP_PERFMON, so these rules are
 * the only ones.
 */
#pragma once

#include "common/base/error.h"
#include "daemon/policy/task.h"

/* A client, as it was when it connected. Plain data. */
struct peer {
	uid_t uid;
	gid_t gid;
	pid_t pid;
	bool in_system_wide_group;
	bool shares_our_pids; /* a pid that it sends means the same here */
	/* Those that every program it starts has too. None, unless they hold in our user namespace.
	 */
	uint64_t capabilities;
	uint64_t start_time; /* of its process, if it has capabilities */
};

/* Whether the peer may count CPUs, cgroups, and events that reach beyond its own tasks. */
bool policy_is_system_wide(const struct peer *peer);
/* `what` completes "cannot count". `instead` is what the peer could do, or NULL. */
int policy_check_system_wide(const struct peer *peer, const char *what, const char *instead,
			     struct error *err);
/* What the process has ambient, if it is still the peer: with its ids, and in our user namespace.
 */
uint64_t policy_ambient_of(const struct peer *peer, const struct task_status *process);
/* The peer, without the capabilities that its process no longer has. */
struct peer policy_confirm(const struct peer *peer);
/* The kernel's rule for ptrace, for one thread. -ESRCH, with err untouched, if it is exiting. */
int policy_check_task(const struct peer *peer, const struct task_status *task, struct error *err);
/* For a thread that has passed: whether it is sure to pass again. Far cheaper than its status. */
bool policy_still_holds(const struct peer *peer, struct task_file *file,
			const struct task_status *passed);
/* Whether a session or a result of this owner exists, as far as the caller is concerned. */
bool policy_may_see(uid_t caller, uid_t owner);
