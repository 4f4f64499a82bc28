#include "daemon/opener/opener.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/parse.h"
#include "common/base/unix.h"
#include "daemon/opener/privilege.h"
#include "daemon/opener/request.h"

#define SOCKET_FD 3

static struct probe_types probe_types;

static int open_event(const struct open_request *request, int leader_fd, int cgroup_fd)
{
	bool of_cgroup = request->mode & OPEN_CGROUP;
	struct perf_event_attr attr;

	int r = request_to_attr(request, &probe_types, &attr);
	if (r < 0)
		return r;
	if (of_cgroup && cgroup_fd < 0)
		return -EBADF;

	long fd = syscall(SYS_perf_event_open, &attr, of_cgroup ? cgroup_fd : request->pid,
			  request->cpu, leader_fd,
			  PERF_FLAG_FD_CLOEXEC | (of_cgroup ? PERF_FLAG_PID_CGROUP : 0));
	return fd < 0 ? -errno : (int)fd;
}

/* Whether these capabilities let us count kernel mode. */
static bool suffice(uint64_t capabilities)
{
	const struct open_request request = {
		.code = { .type = PERF_TYPE_SOFTWARE, .config = { PERF_COUNT_SW_DUMMY } },
		.cpu = -1,
	};

	if (privilege_use(capabilities) < 0)
		return false;
	AUTO_CLOSE int fd = open_event(&request, -1, -1);
	return fd >= 0;
}

/* Debian's and Ubuntu's kernels refuse CAP_PERFMON alone when perf_event_paranoid is above 2. */
static uint64_t needed_capabilities(void)
{
	uint64_t held = privilege_held();
	uint64_t perfmon = held & CAPABILITY(CAP_PERFMON), admin = held & CAPABILITY(CAP_SYS_ADMIN);

	if (perfmon && suffice(perfmon))
		return perfmon;
	return admin && suffice(perfmon | admin) ? perfmon | admin : perfmon;
}

static uint32_t pmu_type(const char *name)
{
	AUTO_FREE char *text = file_read_text("/sys/bus/event_source/devices/%s/type", name);
	uint64_t type = 0;

	return text && parse_u64(text, &type) == 0 ? (uint32_t)type : 0;
}

static void close_all(const int *fds, size_t n)
{
	FOREACH(fd, fds, n)
		close(*fd);
}

static ssize_t answer(const struct open_request *requests, size_t n, int cgroup_fd)
{
	int32_t results[OPENER_BATCH];
	int fds[OPENER_BATCH], leader_fd = -1;
	size_t n_fds = 0;

	for (size_t i = 0; i < n; i++) {
		int fd;

		if (!(requests[i].mode & OPEN_MEMBER))
			fd = leader_fd = open_event(&requests[i], -1, cgroup_fd);
		else
			fd = leader_fd < 0 ? -ECANCELED
					   : open_event(&requests[i], leader_fd, cgroup_fd);
		results[i] = MIN(fd, 0);
		if (fd >= 0)
			fds[n_fds++] = fd;
	}

	ssize_t sent = unix_send(SOCKET_FD, results, n * sizeof(*results), fds, n_fds);
	close_all(fds, n_fds);
	return sent;
}

static int serve(void)
{
	for (;;) {
		struct open_request requests[OPENER_BATCH];
		int fds[UNIX_MAX_FDS];
		size_t n_fds;

		ssize_t size = unix_receive(SOCKET_FD, requests, sizeof(requests), fds, &n_fds);
		if (size <= 0)
			return size == -ECONNRESET ? 0 : (int)size;
		if (size % sizeof(*requests) != 0)
			return -EBADMSG;

		ssize_t sent = answer(requests, size / sizeof(*requests), n_fds > 0 ? fds[0] : -1);
		close_all(fds, n_fds);
		if (sent < 0)
			return sent == -EPIPE ? 0 : (int)sent;
	}
}

static int prepare(int socket_fd)
{
	/* The daemon decides when to end, and ends us by closing the socket. */
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	prctl(PR_SET_NAME, "perfmond-opener");
	if (socket_fd != SOCKET_FD && dup3(socket_fd, SOCKET_FD, O_CLOEXEC) < 0)
		return -errno;
	closefrom(SOCKET_FD + 1);
	probe_types = (struct probe_types){ pmu_type("kprobe"), pmu_type("uprobe") };

	uint64_t kept = needed_capabilities();
	int r = privilege_keep(kept);
	if (r < 0)
		return r;

	const struct opener_greeting greeting = {
		.has_perfmon = kept & CAPABILITY(CAP_PERFMON),
		.has_sys_admin = kept & CAPABILITY(CAP_SYS_ADMIN),
	};
	ssize_t sent = unix_send(SOCKET_FD, &greeting, sizeof(greeting), NULL, 0);
	return sent < 0 ? (int)sent : 0;
}

void opener_main(int socket_fd)
{
	int r = prepare(socket_fd);

	if (r == 0)
		r = serve();
	if (r < 0)
		log_error("the opener failed: %s", strerror(-r));
	_exit(r < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}
