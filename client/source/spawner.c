#include "client/source/spawner.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "client/source/orphans.h"
#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/unix.h"

/* What the child tells the spawner, through memory: a pipe would wake it during the timed part. */
struct slate {
	uint64_t started_ns;
	struct rusage before; /* what it had used by then */
	int error;
	enum spawn_step step;
};

struct spawner {
	int socket;
	sigset_t mask;
	struct sigaction child_action;
	volatile struct slate *slate;
};

struct job {
	struct spawn_request request;
	int fds[UNIX_MAX_FDS];
	size_t n_fds;
	char *strings;
	char **argv, **envp;
	pid_t pid;
};

static void job_clear(struct job *job)
{
	while (job->n_fds > 0)
		close(job->fds[--job->n_fds]);
	free(STEAL(job->strings));
	free(STEAL(job->argv));
}

static bool receive_job(int socket, struct job *job)
{
	const struct spawn_request *request = &job->request;

	if (unix_receive(socket, &job->request, sizeof(*request), job->fds, &job->n_fds) !=
	    sizeof(*request))
		return false;
	job->strings = xcalloc(1, request->strings_size);
	for (size_t done = 0; done < request->strings_size;) {
		ssize_t n = read(socket, job->strings + done, request->strings_size - done);

		if (n <= 0)
			return false;
		done += n;
	}

	job->argv = xcalloc(request->n_arguments + request->n_variables + 2, sizeof(char *));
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
		int length = (int)strcspn(rest, ":");

		if (snprintf(path, size, "%.*s/%s", length ?: 1, length ? rest : ".", name) <
			    (int)size &&
		    stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
			return path;
		rest = rest[length] ? rest + length + 1 : NULL;
	}
	return name;
}

static _Noreturn void child_fail(const struct spawner *spawner, enum spawn_step step, int error)
{
	spawner->slate->error = error;
	spawner->slate->step = step;
	_exit(EXIT_FAILURE);
}

static _Noreturn void child_run(const struct spawner *spawner, const struct job *job, int gate)
{
	const struct spawn_request *request = &job->request;
	char variable[SPAWN_MAX_VARIABLE] = "", path[PATH_MAX];
	int pin_error = 0, aslr_error = 0;

	for (int stream = 0, next = 0; stream < 3; stream++)
		if (request->redirected[stream])
			dup2(job->fds[next++], stream);
	if (request->pinned && sched_setaffinity(0, sizeof(request->cpus), request->cpus) < 0)
		pin_error = errno;
	if (request->no_aslr && personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE) < 0)
		aslr_error = errno;
	environ = job->envp;
	const char *program = find_program(job->argv[0], path, sizeof(path));
	sigaction(SIGCHLD, &spawner->child_action, NULL);

	/* Failures wait for the gate too, so that the daemon never meets a dead process. */
	if (read(gate, variable, sizeof(variable) - 1) <= 0)
		_exit(EXIT_FAILURE);
	if (pin_error || aslr_error)
		child_fail(spawner, pin_error ? SPAWN_PIN : SPAWN_NO_ASLR, pin_error ?: aslr_error);
	if (variable[0])
		putenv(variable);

	/* This also takes the slate's page fault, which the clock should not see. */
	getrusage(RUSAGE_SELF, (struct rusage *)&spawner->slate->before);
	spawner->slate->started_ns = clock_monotonic_ns();
	sigprocmask(SIG_SETMASK, &spawner->mask, NULL);
	execvp(program, job->argv);
	child_fail(spawner, SPAWN_EXEC, errno);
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

/* Fork, and hand the client its pidfd and gate. */
static bool hold(const struct spawner *spawner, struct job *job)
{
	int gate[2] = { -1, -1 }, pidfd = -1;

	forget_signals();
	*spawner->slate = (struct slate){ 0 };
	job->pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0 ? -1 : fork();
	if (job->pid == 0) {
		close(gate[1]);
		child_run(spawner, job, gate[0]);
	}
	if (job->pid > 0)
		pidfd = (int)syscall(SYS_pidfd_open, job->pid, 0);

	struct spawn_held held = { .error = pidfd < 0 ? errno : 0 };
	unix_send(spawner->socket, &held, sizeof(held), (int[]){ pidfd, gate[1] },
		  held.error ? 0 : 2);
	close_fd(&pidfd);
	close_fd(&gate[0]);
	close_fd(&gate[1]);
	job_clear(job);
	return !held.error;
}

/* Sleep until a child ends or `limit_ns` passes, and pass on a signal that the client got. */
static void await_news(pid_t command, uint64_t limit_ns)
{
	struct timespec limit = { (time_t)(limit_ns / NS_PER_S), (long)(limit_ns % NS_PER_S) };
	siginfo_t info;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGRTMIN);
	if (sigtimedwait(&set, &info, limit_ns == NEVER ? NULL : &limit) != SIGRTMIN)
		return;
	/* If we got it too, it went to the process group, as Ctrl-C does, and the command has it.
	 */
	if (!take_pending(info.si_value.sival_int))
		kill(command, info.si_value.sival_int);
}

static uint64_t time_left(const struct spawner *spawner, uint64_t timeout_ns)
{
	uint64_t started_ns = spawner->slate->started_ns;

	if (!timeout_ns)
		return NEVER;
	return timeout_ns - (started_ns ? MIN(clock_monotonic_ns() - started_ns, timeout_ns) : 0);
}

/* Take what was used before the exec out of the usage: it is our cost, not the command's. */
static void deduct(struct rusage *usage, struct rusage before)
{
	/* The kernel never lets either time fall. */
	timersub(&usage->ru_utime, &before.ru_utime, &usage->ru_utime);
	timersub(&usage->ru_stime, &before.ru_stime, &usage->ru_stime);
	usage->ru_minflt -= before.ru_minflt;
	usage->ru_majflt -= before.ru_majflt;
}

static void supervise(const struct spawner *spawner, const struct job *job,
		      struct spawn_report *report)
{
	for (;;) {
		pid_t ended = wait4(-1, &report->wait_status, WNOHANG, &report->usage);

		if (ended == job->pid || ended < 0)
			break;
		if (ended > 0)
			continue;

		uint64_t left_ns =
			time_left(spawner, report->timed_out ? 0 : job->request.timeout_ns);
		if (left_ns > 0) {
			await_news(job->pid, left_ns);
		} else {
			report->timed_out = true;
			kill(job->pid, SIGKILL);
		}
	}

	uint64_t now_ns = clock_monotonic_ns();
	report->wall_ns = now_ns - (spawner->slate->started_ns ?: now_ns);
	deduct(&report->usage, spawner->slate->before);
	report->error = spawner->slate->error;
	report->step = spawner->slate->step;
}

static bool serve_one(const struct spawner *spawner)
{
	SCOPED(job) struct job job = { 0 };
	SCOPED(strv) struct strv earlier = { 0 };
	struct spawn_report report = { 0 };

	if (!receive_job(spawner->socket, &job))
		return false;

	/* What earlier commands left running, such as a server, is not this one's to kill. */
	prctl(PR_SET_CHILD_SUBREAPER, job.request.timeout_ns > 0);
	if (job.request.timeout_ns)
		orphans_list(&earlier);
	if (!hold(spawner, &job))
		return true;
	supervise(spawner, &job, &report);
	if (report.timed_out)
		orphans_kill(&earlier);
	return unix_send(spawner->socket, &report, sizeof(report), NULL, 0) == sizeof(report);
}

void spawner_serve(int socket, const sigset_t *mask)
{
	struct spawner spawner = { .socket = socket, .mask = *mask };

	prctl(PR_SET_NAME, "perfmon-spawner");
	/* Holding the client's own descriptors, such as its connection, would keep them open. */
	for (int fd = STDERR_FILENO + 1; fd < socket; fd++)
		if (fcntl(fd, F_GETFD) == FD_CLOEXEC)
			close(fd);
	/* With SIGCHLD ignored, the kernel would throw the command's status away. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &spawner.child_action);

	spawner.slate = mmap(NULL, sizeof(*spawner.slate), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	while (spawner.slate != MAP_FAILED && serve_one(&spawner))
		continue;
	_exit(EXIT_SUCCESS);
}
