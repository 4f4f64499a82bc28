#include "client/source/command/orphans.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/parse.h"

static bool is_child(const char *name, pid_t *ret_pid)
{
	siginfo_t info;
	uint64_t pid;

	if (parse_u64(name, &pid) < 0)
		return false;
	*ret_pid = (pid_t)pid;
	return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void orphans_list(struct strv *into)
{
	SCOPED(strv) struct strv names = { 0 };
	siginfo_t info;
	pid_t pid;

	if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0)
		return;
	/* /proc/self/task/TID/children would be quicker, but not every kernel has it. */
	file_list_at(AT_FDCWD, "/proc", &names);
	FOREACH(name, names.items, names.n)
		if (is_child(*name, &pid))
			strv_add(into, *name);
}

/* Returns whether any was killed. Their own children are then ours. */
static bool kill_generation(const struct strv *spared)
{
	SCOPED(strv) struct strv children = { 0 };
	bool killed = false;
	pid_t pid;

	orphans_list(&children);
	FOREACH(name, children.items, children.n) {
		if (strv_contains(spared, *name) || !is_child(*name, &pid) ||
		    kill(pid, SIGKILL) < 0)
			continue;
		waitpid(pid, NULL, 0);
		killed = true;
	}
	return killed;
}

void orphans_kill(const struct strv *spared)
{
	while (kill_generation(spared))
		continue;
}
