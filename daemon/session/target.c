#include "daemon/session/target.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "daemon/pmu/kernel.h"
#include "daemon/pmu/pmu.h"

#define OWN_PROCESS ", or use -p for a process of your own"
#define NO_TARGET(err, ...) error_fill((err), ERROR_NO_SUCH_TARGET, "", __VA_ARGS__)

int target_explain_ended(const struct target *target, struct error *err)
{
	NO_TARGET(err, "process %d has exited", target->pid);
	return error_advise(err, -ESRCH, "use run to measure a short command");
}

static int explain_missing(pid_t pid, struct error *err)
{
	struct task_status status;

	if (task_status((struct task_id){ pid, pid }, &status) == 0 && status.pid != pid) {
		NO_TARGET(err, "%d is a thread of process %d", pid, status.pid);
		return error_advise(err, -ESRCH, "use -p %d --by thread", status.pid);
	}
	NO_TARGET(err, "there is no process %d", pid);
	return error_advise(err, -ESRCH, "ps or pgrep shows the pids");
}

static int hold_pid(struct target *target, pid_t pid, const struct peer *peer, struct error *err)
{
	if (!peer->shares_our_pids) {
		error_fill(
			err, ERROR_NOT_ALLOWED, "",
			"cannot tell which process %d is: you are in another pid namespace, or hidden from the daemon",
			pid);
		return error_advise(err, -EACCES, "send a pidfd instead");
	}
	target->pid = pid;
	target->pidfd = kernel.pidfd_open(pid);
	if (target->pidfd == -ESRCH || target->pidfd == -EINVAL || target->pidfd == -ENOENT)
		return explain_missing(pid, err);
	if (target->pidfd < 0)
		return error_set(err, target->pidfd, "cannot hold process %d: %s", pid,
				 strerror(-target->pidfd));
	return 0;
}

static int hold_pidfd(struct target *target, int pidfd, struct error *err)
{
	if (pidfd < 0)
		return error_raise(err, -EBADF, ERROR_INVALID_PARAMETER, "pidfd",
				   "no pidfd came with the call");
	target->pidfd = fcntl(pidfd, F_DUPFD_CLOEXEC, 0);
	if (target->pidfd < 0)
		return error_errno(err, "cannot hold the process");
	target->pid = task_pid_of(target->pidfd);
	if (target->pid < 0)
		return error_raise(
			err, -ESRCH, ERROR_NO_SUCH_TARGET, "",
			"the process has exited, or is outside the daemon's pid namespace");
	return 0;
}

static int open_process(struct target *target, const struct target_spec *spec,
			const struct peer *peer, int pidfd, struct error *err)
{
	struct task_status status = { 0 };

	int r = spec->pidfd ? hold_pidfd(target, pidfd, err)
			    : hold_pid(target, spec->pid, peer, err);
	if (r < 0)
		return r;
	r = task_open((struct task_id){ target->pid, target->pid }, -1, &target->held)
		    ?: task_read_status(&target->held, &status);
	if (target_has_ended(target))
		return target_explain_ended(target, err);
	if (r == -ESRCH || r == -EACCES || r == -EPERM) {
		error_fill(err, ERROR_NOT_ALLOWED, "",
			   "cannot check who owns process %d: /proc hides it from the daemon",
			   target->pid);
		return error_advise(
			err, -EACCES,
			"ask an administrator to add the daemon to the group that /proc's gid= option names");
	}
	if (r < 0)
		return error_set(err, r, "cannot read the status of process %d: %s", target->pid,
				 strerror(-r));
	if (status.pid != target->pid)
		return explain_missing(target->pid, err);
	/* Each thread is checked as it is opened; this spares the work. A leader may exit early. */
	const struct peer confirmed = policy_confirm(peer);
	r = policy_check_task(&confirmed, &status, err);
	if (r < 0 && r != -ESRCH)
		return r;

	target->on_exec = spec->on_exec;
	target->children = spec->children;
	if (r < 0 || !spec->on_exec || spec->children || status.n_threads != 1)
		task_file_clear(&target->held);
	target->title = spec->on_exec ? xasprintf("pid %d", target->pid)
				      : xasprintf("pid %d (%s)", target->pid, status.name);
	return 0;
}

static int choose_cpus(struct target *target, const char *list, struct error *err)
{
	struct cpulist online;

	if (cpus_read("online", &online) < 0)
		return error_set(err, -EIO, "cannot read which CPUs are online from sysfs");
	target->all_cpus = streq(list, "all");
	if (target->all_cpus)
		target->cpus = online;
	else if (cpulist_parse(list, &target->cpus) < 0)
		return error_raise(err, -EINVAL, ERROR_INVALID_PARAMETER, "cpus",
				   "\"%s\" is not a list of CPUs such as 0,2-3", list);

	for (int cpu = -1; (cpu = cpulist_next(&target->cpus, cpu)) >= 0;) {
		if (!cpulist_has(&online, cpu)) {
			NO_TARGET(err, "CPU %d is offline, or does not exist", cpu);
			return error_advise(err, -ENODEV, "lscpu shows those that are online");
		}
	}
	return 0;
}

static int open_cpus(struct target *target, const char *list, const struct peer *peer,
		     struct error *err)
{
	target->kind = TARGET_CPUS;
	target->title = streq(list, "all")
				? xstrdup("all CPUs")
				: xasprintf("CPU%s %.200s", strpbrk(list, ",-") ? "s" : "", list);

	int r = policy_check_system_wide(peer, target->title, OWN_PROCESS, err);
	return r < 0 ? r : choose_cpus(target, list, err);
}

static char *find_cgroup_mount(void)
{
	AUTO_FREE char *path = xasprintf("%s/self/mounts", kernel.procfs);
	FILE *mounts = setmntent(path, "re");
	char *found = NULL;

	for (const struct mntent *mount; mounts && !found && (mount = getmntent(mounts));)
		if (streq(mount->mnt_type, "cgroup2"))
			found = xstrdup(mount->mnt_dir);
	if (mounts)
		endmntent(mounts);
	return found;
}

static int open_beneath(const char *mount, const char *path)
{
	struct open_how how = {
		.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC, /* perf_event_open refuses O_PATH */
		.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV,
	};
	AUTO_CLOSE int root = open(mount, O_PATH | O_DIRECTORY | O_CLOEXEC);
	long fd =
		root < 0 ? -1 : syscall(SYS_openat2, root, path[0] ? path : ".", &how, sizeof(how));

	return fd < 0 ? -errno : (int)fd;
}

static int open_cgroup(struct target *target, const char *path, const struct peer *peer,
		       struct error *err)
{
	struct stat status;

	target->kind = TARGET_CGROUP;
	target->title = xasprintf("cgroup %.1000s", path);
	int r = policy_check_system_wide(peer, target->title, OWN_PROCESS, err);
	if (r < 0)
		return r;

	AUTO_FREE char *mount = find_cgroup_mount();
	if (!mount)
		return error_raise(err, -ENOENT, ERROR_NO_SUCH_TARGET, "",
				   "no cgroup2 file system is mounted");
	const char *inside = text_after(path, mount);
	if (!inside || (inside[0] && inside[0] != '/'))
		inside = path;

	target->cgroup_fd = open_beneath(mount, inside + strspn(inside, "/"));
	if (target->cgroup_fd < 0 || fstat(target->cgroup_fd, &status) < 0) {
		NO_TARGET(err, "cannot open %s beneath %s: %s", target->title, mount,
			  target->cgroup_fd == -EXDEV ? "the path leads out of it"
						      : strerror(-target->cgroup_fd));
		return error_advise(err, -ENOENT, "systemd-cgls shows the paths");
	}
	/* The root cgroup is all CPUs, idle time included, and only it lacks this file. */
	if (faccessat(target->cgroup_fd, "cgroup.type", F_OK, 0) < 0 && errno == ENOENT) {
		target->kind = TARGET_CPUS;
		close_fd(&target->cgroup_fd);
	} else {
		target->cgroup_id = status.st_ino;
	}
	return choose_cpus(target, "all", err);
}

int target_open(const struct target_spec *spec, const struct peer *peer, int pidfd,
		struct target **ret_target, struct error *err)
{
	AUTO(target) struct target *target = NEW(struct target);
	int r;

	target->pidfd = target->held.fd = target->cgroup_fd = -1;
	if (spec->cpus)
		r = open_cpus(target, spec->cpus, peer, err);
	else if (spec->cgroup)
		r = open_cgroup(target, spec->cgroup, peer, err);
	else
		r = open_process(target, spec, peer, pidfd, err);
	if (r == 0)
		*ret_target = STEAL(target);
	return r;
}

void target_free(struct target *target)
{
	if (!target)
		return;
	if (target->pidfd >= 0)
		kernel.close(target->pidfd, false);
	task_file_clear(&target->held);
	close_fd(&target->cgroup_fd);
	free(target->title);
	free(target);
}

bool target_has_ended(const struct target *target)
{
	struct stat status;

	if (target->kind == TARGET_CGROUP)
		return fstatat(target->cgroup_fd, "cgroup.procs", &status, 0) < 0 &&
		       errno == ENOENT;
	return target->kind == TARGET_PROCESS && kernel.has_ended(target->pidfd);
}
