#include "daemon/pmu/linux.h"

#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/unix.h"
#include "common/base/worker.h"
#include "daemon/opener/opener.h"
#include "daemon/opener/privilege.h"
#include "daemon/pmu/kernel.h"

#define QUICK_CLOSES 32 /* at about 20 us each */
#define YIELD_US 100
#define OLDEST_KERNEL "5.12"

struct closes {
	struct job job;
	int *fds;
	size_t n;
	bool slow;
};

static int opener_fd = -1, warm_fd = -1;
static pid_t opener_pid;
static struct worker *closer;
static struct closes *pending;

/* Returns how many descriptors came, or a negative errno. */
static ssize_t exchange(const struct open_request *requests, size_t n, int cgroup_fd,
			int32_t *ret_results, int *ret_fds)
{
	size_t n_fds;

	ssize_t size =
		unix_send(opener_fd, requests, n * sizeof(*requests), &cgroup_fd, cgroup_fd >= 0);
	if (size < 0)
		return size;
	size = unix_receive(opener_fd, ret_results, n * sizeof(*ret_results), ret_fds, &n_fds);
	return size == (ssize_t)(n * sizeof(*ret_results)) ? (ssize_t)n_fds : -EPIPE;
}

static void open_events(const struct open_request *requests, size_t n, int cgroup_fd, int *ret_fds)
{
	int32_t results[OPENER_BATCH];
	int fds[UNIX_MAX_FDS];
	ssize_t n_fds = exchange(requests, n, cgroup_fd, results, fds), used = 0;

	for (size_t i = 0; i < n; i++) {
		if (n_fds < 0)
			ret_fds[i] = (int)n_fds;
		else if (results[i] < 0)
			ret_fds[i] = results[i];
		else /* The kernel drops the descriptors that our table has no room for. */
			ret_fds[i] = used < n_fds ? fds[used++] : -EMFILE;
	}
	linux_flush_closes(true);
}

/* In a program with threads, libc's read pays for being a cancellation point. */
static ssize_t read_event(int fd, void *data, size_t size)
{
	ssize_t n = syscall(SYS_read, fd, data, size);

	return n < 0 ? -errno : n;
}

static int control_event(int fd, unsigned long request, unsigned long argument)
{
	return ioctl(fd, request, argument) < 0 ? -errno : 0;
}

static void run_closes(struct job *job)
{
	struct closes *closes = (struct closes *)job;

	FOREACH(fd, closes->fds, closes->n)
		close(*fd);
	free(closes->fds);
	free(closes);
}

static void close_later(int fd, bool slow)
{
	if (!pending) {
		pending = NEW(struct closes);
		pending->job.run = run_closes;
	}
	*PUSH(pending->fds, pending->n) = fd;
	pending->slow |= slow;
}

bool linux_flush_closes(bool all)
{
	if (!pending)
		return false;

	bool is_quick = !pending->slow && pending->n <= QUICK_CLOSES;
	if (is_quick && !all)
		return true;
	if (is_quick || !closer)
		run_closes(&STEAL(pending)->job);
	else
		worker_submit(closer, &STEAL(pending)->job);
	return false;
}

static void *map_event(int fd, size_t size)
{
	/* Writable, so that the kernel heeds our place in the ring and reports what it loses. */
	void *address = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return address == MAP_FAILED ? NULL : address;
}

static void unmap_event(void *address, size_t size)
{
	munmap(address, size);
}

static int open_pidfd(pid_t pid)
{
	long fd = syscall(SYS_pidfd_open, pid, 0);

	return fd < 0 ? -errno : (int)fd;
}

static bool has_ended(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

static void yield(void)
{
	usleep(YIELD_US);
}

struct kernel kernel = {
	.sysfs = "/sys",
	.procfs = "/proc",
	.now_ns = clock_monotonic_ns,
	.open_events = open_events,
	.read = read_event,
	.ioctl = control_event,
	.close = close_later,
	.map = map_event,
	.unmap = unmap_event,
	.pidfd_open = open_pidfd,
	.has_ended = has_ended,
	.yield = yield,
};

/* Samples are asked for in a layout that came with this version. */
static int check_kernel_version(struct error *err)
{
	struct utsname names;

	if (uname(&names) < 0 || strverscmp(names.release, OLDEST_KERNEL) >= 0)
		return 0;
	error_fill(err, ERROR_LOCAL, "",
		   "Linux " OLDEST_KERNEL " or later is needed, and this is %s", names.release);
	return error_advise(err, -ENOSYS, "boot a newer kernel");
}

int linux_start(struct opener_greeting *ret_greeting, struct error *err)
{
	int pair[2];

	if (check_kernel_version(err) < 0)
		return -ENOSYS;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return error_errno(err, "cannot make a socket for the opener");
	opener_fd = pair[0];
	opener_pid = fork();
	if (opener_pid == 0)
		opener_main(pair[1]);
	close(pair[1]);
	if (opener_pid < 0)
		return error_errno(err, "cannot start the opener");

	int r = privilege_keep(0);
	if (r < 0)
		return error_set(err, r, "cannot give up capabilities: %s", strerror(-r));
	if (read(opener_fd, ret_greeting, sizeof(*ret_greeting)) != sizeof(*ret_greeting))
		return error_set(err, -EPIPE, "the opener did not start");
	closer = worker_new();

	/* The first per-task event on an idle machine waits about 15 ms for RCU. Keep one open. */
	open_events(&(struct open_request){ .code = DUMMY_EVENT, .cpu = -1 }, 1, -1, &warm_fd);
	return 0;
}

int linux_opener_fd(void)
{
	return opener_fd;
}

void linux_stop(void)
{
	linux_flush_closes(true);
	worker_free(STEAL(closer));
	close_fd(&warm_fd);
	close_fd(&opener_fd);
	if (opener_pid > 0)
		waitpid(opener_pid, NULL, 0);
}
