/*
 * usage: floor run N FILE | floor cpus TICKS MS FILE | floor threads TICKS MS PID
 * The least that any program must do for a benchmark's work: one process, with the privilege to
 * count, that checks nothing and formats nothing. `run` runs true N times and syncs the counts to
 * the file. At each tick, `cpus` reads a group on each CPU. `threads` takes them all to be idle,
 * and reads one member of each group, as it would to make sure.
 */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define EVENTS 4
#define MOST_GROUPS 4096

struct counts {
	uint64_t n, enabled_ns, running_ns, values[EVENTS];
};

static int groups[MOST_GROUPS], n_groups;
static struct counts counts[MOST_GROUPS];

/* A pid of 0 counts this program's children, from their exec. */
static void open_group(pid_t pid, int cpu)
{
	const uint64_t events[EVENTS] = { pid < 0 ? PERF_COUNT_SW_CPU_CLOCK
						  : PERF_COUNT_SW_TASK_CLOCK,
					  PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_CONTEXT_SWITCHES,
					  PERF_COUNT_SW_CPU_MIGRATIONS };
	int leader = -1, fd = -1;

	for (int i = 0; i < EVENTS; i++) {
		struct perf_event_attr attr = {
			.type = PERF_TYPE_SOFTWARE,
			.size = sizeof(attr),
			.config = events[i],
			.read_format = (i == 0 ? PERF_FORMAT_GROUP : 0) |
				       PERF_FORMAT_TOTAL_TIME_ENABLED |
				       PERF_FORMAT_TOTAL_TIME_RUNNING,
			.disabled = i == 0,
			.inherit = pid >= 0,
			.enable_on_exec = pid == 0,
		};
		fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, leader,
				  PERF_FLAG_FD_CLOEXEC);

		if (fd < 0 || n_groups == MOST_GROUPS)
			err(1, "perf_event_open");
		leader = i == 0 ? fd : leader;
	}
	if (pid != 0)
		ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
	groups[n_groups++] = pid > 0 ? fd : leader;
}

/* `out` may be -1. */
static void read_groups(int out)
{
	for (int i = 0; i < n_groups; i++)
		if (read(groups[i], &counts[i], sizeof(counts[i])) < 0)
			err(1, "read");
	if (out >= 0 && write(out, counts, n_groups * sizeof(*counts)) < 0)
		err(1, "write");
}

static void run(long n, int out)
{
	char name[] = "true";

	open_group(0, -1);
	for (; n > 0; n--) {
		pid_t pid;

		if (posix_spawnp(&pid, name, NULL, NULL, (char *[]){ name, NULL }, environ))
			errx(1, "cannot run true");
		waitpid(pid, NULL, 0);
		read_groups(out);
	}
	fdatasync(out);
}

static void tick(long n, long ms, int out)
{
	struct timespec at;

	clock_gettime(CLOCK_MONOTONIC, &at);
	for (; n > 0; n--) {
		at.tv_nsec += ms * 1000000;
		at.tv_sec += at.tv_nsec / 1000000000;
		at.tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &at, NULL);
		read_groups(out);
	}
}

static void open_threads(const char *pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%s/task", pid);
	DIR *folder = opendir(path);
	if (!folder)
		err(1, "%s", path);
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			open_group(atoi(entry->d_name), -1);
	closedir(folder);
}

static int open_output(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

int main(int argc, char **argv)
{
	if (argc == 4 && strcmp(argv[1], "run") == 0) {
		run(atol(argv[2]), open_output(argv[3]));
	} else if (argc == 5 && strcmp(argv[1], "cpus") == 0) {
		for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
			open_group(-1, cpu);
		tick(atol(argv[2]), atol(argv[3]), open_output(argv[4]));
	} else if (argc == 5 && strcmp(argv[1], "threads") == 0) {
		open_threads(argv[4]);
		tick(atol(argv[2]), atol(argv[3]), -1);
	} else {
		errx(2, "see the head of floor.c for the usage");
	}
	return 0;
}
