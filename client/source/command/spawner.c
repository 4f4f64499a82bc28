#include "client/source/command/spawner.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "client/source/command/orphans.h"
#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/unix.h"

#define SIGNAL_CLIENT_DIED (SIGRTMIN + 1)

struct spawner {
	int socket, null;
	sigset_t mask;
	struct sigaction child_action;
	bool is_subreaper;
	uint64_t reaped_us; /* the CPU time of all commands so far */
};

struct job {
	struct spawn_request request;
	int fds[UNIX_MAX_FDS];
	size_t n_fds;
	int connection;
	char *strings;
	char **argv, **envp; /* envp has room for the late variables */
	pid_t pid;

	/* Written by the child, which shares our memory until its exec. */
	bool awaits_release; /* the client has sent one, or will */
	bool was_released;
	struct spawn_release release;
	uint64_t started_ns;
	struct rusage before; /* what it had used by then */
	struct spawn_report report;
};

static void close_streams(struct job *job)
{
	while (job->n_fds > 0)
		close(job->fds[--job->n_fds]);
}

static void job_clear(struct job *job)
{
	close_streams(job);
	close_fd(&job->connection);
	free(job->strings);
	free(job->argv);
}

void spawner_await(int socket)
{
	TEMP_FAILURE_RETRY(poll(&(struct pollfd){ .fd = socket, .events = POLLIN }, 1, -1));
}

static bool receive_job(int socket, struct job *job)
{
	const struct spawn_request *request = &job->request;

	spawner_await(socket);
	if (unix_receive(socket, &job->request, sizeof(*request), job->fds, &job->n_fds) !=
	    sizeof(*request))
		return false;
	if (request->has_connection && job->n_fds > 0)
		job->connection = job->fds[--job->n_fds];
	job->strings = xcalloc(1, request->strings_size);
	for (size_t done = 0; done < request->strings_size;) {
		ssize_t n = read(socket, job->strings + done, request->strings_size - done);

		if (n <= 0)
			return false;
		done += n;
	}

	job->argv = xcalloc(request->n_arguments + request->n_variables + SPAWN_LATE_VARIABLES + 2,
			    sizeof(char *));
	job->envp = job->argv + request->n_arguments + 1;
	char *text = job->strings;
	for (size_t i = 0; i < request->n_arguments + request->n_variables; i++) {
		job->argv[i + (i >= request->n_arguments)] = text;
		text += strlen(text) + 1;
	}
	return request->n_arguments > 0;
}

/* Search $PATH ahead of the timed part. If nothing is found, execvp finds out why. */
static const char *find_program(const char *name, char *path, size_t size)
{
	struct stat status;

	for (const char *rest = getenv("PATH"); rest && name[0] && !strchr(name, '/');) {
		size_t length = strcspn(rest, ":");

		/* By hand: printf's code would add to the least maxrss that a command can have. */
		if (length + strlen(name) + sizeof("./") <= size) {
			char *end = mempcpy(path, length ? rest : ".", length ?: 1);

			*end++ = '/';
			stpcpy(end, name);
			if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
			    access(path, X_OK) == 0)
				return path;
		}
		rest = rest[length] ? rest + length + 1 : NULL;
	}
	return name;
}

static void child_fail(struct job *job, enum spawn_step step)
{
	job->report.error = errno;
	job->report.step = step;
}

static void child_prepare(const struct spawner *spawner, struct job *job)
{
	const struct spawn_request *request = &job->request;

	for (int stream = 0, next = 0; stream < 3; stream++)
		if (request->streams[stream] != STREAM_INHERITED &&
		    dup2(request->streams[stream] == STREAM_NULL ? spawner->null : job->fds[next++],
			 stream) < 0)
			child_fail(job, SPAWN_REDIRECT);
	if (request->pinned && sched_setaffinity(0, sizeof(request->cpus), request->cpus) < 0)
		child_fail(job, SPAWN_PIN);
	if (request->no_aslr && personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE) < 0)
		child_fail(job, SPAWN_NO_ASLR);
	sigaction(SIGCHLD, &spawner->child_action, NULL);
}

static bool receive_release(int socket, struct job *job)
{
	struct spawn_release *release = &job->release;

	spawner_await(socket);
	job->was_released = true;
	return recv(socket, release, sizeof(*release), MSG_WAITALL) == sizeof(*release) &&
	       release->go;
}

/* Hand the client our pidfd if it wants one, and wait for its word. */
static bool child_hold(int socket, struct job *job)
{
	if (job->request.wants_pidfd) {
		int pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0);

		if (pidfd < 0) {
			child_fail(job, SPAWN_EXEC);
			return false;
		}
		job->awaits_release = true;
		unix_send(socket, &(struct spawn_held){ 0 }, sizeof(struct spawn_held), &pidfd, 1);
	}
	return receive_release(socket, job);
}

static void set_variable(char **envp, char *variable)
{
	size_t length = strcspn(variable, "=") + 1;

	while (*envp && strncmp(*envp, variable, length) != 0)
		envp++;
	*envp = variable;
}

/* Runs on the suspended spawner's stack, in a frame of its own, and allocates nothing. */
static __attribute__((noinline)) _Noreturn void child_run(const struct spawner *spawner,
							  struct job *job)
{
	char path[PATH_MAX];

	child_prepare(spawner, job);
	const char *program = find_program(job->argv[0], path, sizeof(path));

	/* A failure is held too, so that the daemon never meets a dead process. */
	if (child_hold(spawner->socket, job) && !job->report.error) {
		for (int i = 0; i < SPAWN_LATE_VARIABLES && job->release.variables[i][0]; i++)
			set_variable(job->envp, job->release.variables[i]);
		getrusage(RUSAGE_SELF, &job->before);
		job->started_ns = clock_monotonic_ns();
		sigprocmask(SIG_SETMASK, &spawner->mask, NULL);
		execvp(program, job->argv);
		child_fail(job, SPAWN_EXEC);
	}
	_exit(EXIT_FAILURE);
}

static bool take_pending(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	return sigtimedwait(&set, NULL, &(struct timespec){ 0 }) == number;
}

static void forget_signals(void)
{
	sigset_t all;

	sigfillset(&all);
	while (sigtimedwait(&all, NULL, &(struct timespec){ 0 }) > 0)
		continue;
}

/*
 * Returns once the child has been released and has begun its exec, or has ended. With fork, the
 * exec would have a copy of our address space to tear down, inside the timed part.
 */
static __attribute__((noinline)) void start(const struct spawner *spawner, struct job *job)
{
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork,bugprone-unsafe-functions)
	 */
	pid_t pid = vfork();

	if (pid == 0)
		child_run(spawner, job);
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork,bugprone-unsafe-functions)
	 */
	job->pid = pid;
	if (pid < 0)
		child_fail(job, SPAWN_FORK);
}

/* Sleep until a child ends or `limit_ns` passes, and pass on a signal that the client got. */
static void await_news(struct job *job, uint64_t limit_ns)
{
	struct timespec limit = { (time_t)(limit_ns / NS_PER_S), (long)(limit_ns % NS_PER_S) };
	siginfo_t info;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGRTMIN);
	sigaddset(&set, SIGNAL_CLIENT_DIED);
	int number = sigtimedwait(&set, &info, limit_ns == NEVER ? NULL : &limit);
	/* Its sessions end with it, however long the command goes on. */
	if (number == SIGNAL_CLIENT_DIED)
		close_fd(&job->connection);
	if (number != SIGRTMIN)
		return;
	/* If we got it too, it went to the process group, as Ctrl-C does, and the command has it.
	 */
	if (!take_pending(info.si_value.sival_int))
		kill(job->pid, info.si_value.sival_int);
}

static uint64_t time_left(const struct job *job)
{
	uint64_t timeout_ns = job->request.timeout_ns;

	if (!timeout_ns || !job->started_ns || job->report.timed_out)
		return NEVER;
	return timeout_ns - MIN(clock_monotonic_ns() - job->started_ns, timeout_ns);
}

/* Take what was used before the exec out of the usage: it is our cost, not the command's. */
static void deduct(struct rusage *usage, const struct rusage *before)
{
	/* The kernel never lets either time fall. */
	timersub(&usage->ru_utime, &before->ru_utime, &usage->ru_utime);
	timersub(&usage->ru_stime, &before->ru_stime, &usage->ru_stime);
	usage->ru_minflt -= before->ru_minflt;
	usage->ru_majflt -= before->ru_majflt;
}

/*
 * At its exec the child took over the peak of the address space that it shared with us. Its own
 * earlier reading will not do: the kernel adds up resident pages in batches for each CPU, so the
 * figure can jump in between. Our peak never falls, so by now it is at least what the child took.
 */
static bool could_be_our_peak(const struct rusage *usage, const struct rusage *ours)
{
	return usage->ru_maxrss <= ours->ru_maxrss;
}

static uint64_t cpu_us_of(const struct rusage *usage)
{
	struct timeval sum;

	timeradd(&usage->ru_utime, &usage->ru_stime, &sum);
	return (uint64_t)sum.tv_sec * 1000000 + sum.tv_usec;
}

/* Job control signals the whole process group. We block the signals, so they wait here. */
static bool was_suspended(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGCONT) || sigismember(&pending, SIGTSTP);
}

/* Reap the orphans that have ended, and say whether any is left. */
static bool reap_orphans(void)
{
	pid_t pid;

	while ((pid = waitpid(-1, NULL, WNOHANG | __WALL)) > 0)
		continue;
	return pid == 0;
}

static void supervise(struct spawner *spawner, struct job *job)
{
	struct spawn_report *report = &job->report;

	for (;;) {
		pid_t ended = wait4(-1, &report->wait_status, WNOHANG, &report->usage);

		if (ended == job->pid || ended < 0)
			break;
		if (ended > 0)
			continue;

		uint64_t left_ns = time_left(job);
		if (left_ns > 0) {
			await_news(job, left_ns);
		} else {
			report->timed_out = true;
			kill(job->pid, SIGKILL);
		}
	}

	uint64_t now_ns = clock_monotonic_ns();
	report->wall_ns = now_ns - (job->started_ns ?: now_ns);
	report->was_suspended = was_suspended();

	struct rusage ours;
	getrusage(RUSAGE_SELF, &ours);
	spawner->reaped_us += cpu_us_of(&report->usage);
	report->all_cpu_us = spawner->reaped_us + cpu_us_of(&ours);
	deduct(&report->usage, &job->before);
	report->maxrss_is_bound = could_be_our_peak(&report->usage, &ours);
}

static bool serve_one(struct spawner *spawner)
{
	SCOPED(job) struct job job = { .connection = -1 };
	SCOPED(strv) struct strv earlier = { 0 };

	if (!receive_job(spawner->socket, &job))
		return false;

	bool adopts = job.request.adopts_orphans || job.request.timeout_ns > 0;
	if (adopts != spawner->is_subreaper)
		prctl(PR_SET_CHILD_SUBREAPER, spawner->is_subreaper = adopts);
	/* What earlier commands left running, such as a server, is not this one's to kill. */
	if (job.request.timeout_ns)
		orphans_list(&earlier);
	forget_signals();
	job.awaits_release = !job.request.wants_pidfd;
	environ = job.envp;
	start(spawner, &job);
	environ = NULL;
	close_streams(&job);
	/* With no child left to take it, the release would pass for the next request. */
	if (job.awaits_release && !job.was_released)
		receive_release(spawner->socket, &job);
	if (job.pid > 0)
		supervise(spawner, &job);
	if (job.report.timed_out)
		orphans_kill(&earlier);
	job.report.has_orphans = reap_orphans();
	/* Only now: an orphan that ended after the reading would add to the next run unnoticed. */
	job.report.has_called =
		job.release.call[0] && unix_send(job.connection, job.release.call,
						 strlen(job.release.call) + 1, NULL, 0) > 0;

	if (job.awaits_release)
		return unix_send(spawner->socket, &job.report, sizeof(job.report), NULL, 0) > 0;
	struct spawn_held failure = { .error = job.report.error ?: ESRCH };
	return unix_send(spawner->socket, &failure, sizeof(failure), NULL, 0) > 0;
}

void spawner_serve(int socket, const sigset_t *mask)
{
	struct spawner spawner = { .socket = socket, .mask = *mask };

	prctl(PR_SET_NAME, "perfmon-spawner");
	prctl(PR_SET_PDEATHSIG, SIGNAL_CLIENT_DIED);
	/* Holding the client's own descriptors, such as its connection, would keep them open. */
	for (int fd = STDERR_FILENO + 1; fd < socket; fd++)
		if (fcntl(fd, F_GETFD) == FD_CLOEXEC)
			close(fd);
	spawner.null = open("/dev/null", O_RDWR | O_CLOEXEC);
	/* With SIGCHLD ignored, the kernel would throw the command's status away. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &spawner.child_action);

	while (serve_one(&spawner))
		continue;
	_exit(EXIT_SUCCESS);
}
