#include "client/source/command/launch.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "client/source/command/spawner.h"
#include "client/source/interrupt.h"
#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/base/unix.h"

#define MAX_CAPTURED ((size_t)1 << 20)

struct launcher {
	pid_t spawner;
	int socket;
	bool adopts_orphans, has_orphans;
	uint64_t n_commands, cpu_us;
	/* Of the current command. */
	const struct launch_spec *spec;
	int pidfd, pipe;
};

/* The command's standard streams. */
struct streams {
	int fds[3]; /* -1 unless it is passed */
	bool is_null[3];
};

static void streams_clear(struct streams *streams)
{
	FOREACH(fd, streams->fds, 3)
		close_fd(fd);
}

int launcher_new(struct launcher **ret_launcher, struct error *err)
{
	sigset_t all, mask;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return error_errno(err, "cannot make a socket");
	AUTO_CLOSE int ours = pair[0];
	AUTO_CLOSE int theirs = pair[1];

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &mask);
	pid_t pid = fork();
	if (pid == 0)
		spawner_serve(theirs, &mask);
	int r = pid < 0 ? error_errno(err, "cannot start a process") : 0;
	interrupt_catch();
	sigprocmask(SIG_SETMASK, &mask, NULL);
	if (pid < 0)
		return r;

	*ret_launcher = NEW(struct launcher);
	**ret_launcher = (struct launcher){
		.spawner = pid, .socket = steal_fd(&ours), .pidfd = -1, .pipe = -1
	};
	return 0;
}

static void forget_command(struct launcher *launcher)
{
	interrupt_relay_to(0);
	close_fd(&launcher->pidfd);
	close_fd(&launcher->pipe);
}

void launcher_dismiss(struct launcher *launcher)
{
	close_fd(&launcher->socket);
}

void launcher_free(struct launcher *launcher)
{
	if (!launcher)
		return;
	forget_command(launcher);
	launcher_dismiss(launcher);
	TEMP_FAILURE_RETRY(waitpid(launcher->spawner, NULL, 0));
	free(launcher);
}

int launcher_open_pidfd(const struct launcher *launcher)
{
	return (int)syscall(SYS_pidfd_open, launcher->spawner, 0);
}

void launcher_adopt_orphans(struct launcher *launcher, bool adopts)
{
	launcher->adopts_orphans = adopts;
}

bool launcher_has_orphans(const struct launcher *launcher)
{
	return launcher->has_orphans;
}

uint64_t launcher_count(const struct launcher *launcher)
{
	return launcher->n_commands;
}

double launcher_cpu_s(const struct launcher *launcher)
{
	return (double)launcher->cpu_us / 1e6;
}

static int spawner_gone(struct error *err)
{
	return error_set(err, -ECHILD, "the process that starts the commands was killed");
}

static int open_streams(struct launcher *launcher, struct streams *streams, struct error *err)
{
	const struct launch_spec *spec = launcher->spec;
	const char *paths[] = { spec->input, spec->output, spec->errors };
	int ends[2];

	for (int i = 0; i < 3; i++) {
		int flags = i == STDIN_FILENO ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC;

		streams->is_null[i] = paths[i] && streq(paths[i], "/dev/null");
		if (paths[i] && !streams->is_null[i] &&
		    (streams->fds[i] = open(paths[i], flags | O_CLOEXEC | O_NOCTTY, 0666)) < 0)
			return error_errno(err, "cannot open %s", paths[i]);
	}
	if (!spec->output && spec->output_to_pipe) {
		if (pipe2(ends, O_CLOEXEC) < 0)
			return error_errno(err, "cannot make a pipe");
		fcntl(ends[0], F_SETFL, O_NONBLOCK);
		launcher->pipe = ends[0];
		streams->fds[STDOUT_FILENO] = ends[1];
	} else if (!spec->output && spec->output_to_stderr) {
		streams->fds[STDOUT_FILENO] = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	}
	return 0;
}

static bool is_replaced(const char *variable, const struct dict *extra)
{
	FOREACH(entry, extra->items, extra->n) {
		const char *rest = text_after(variable, entry->key);

		if (rest && *rest == '=')
			return true;
	}
	return false;
}

static void write_strings(const struct launch_spec *spec, struct spawn_request *request,
			  struct buffer *out)
{
	const struct dict *extra = spec->environment ?: &(struct dict){ 0 };

	for (char *const *word = spec->argv; *word; word++, request->n_arguments++)
		buffer_append(out, *word, strlen(*word) + 1);
	for (char **variable = environ; variable && *variable; variable++) {
		if (is_replaced(*variable, extra))
			continue;
		buffer_append(out, *variable, strlen(*variable) + 1);
		request->n_variables++;
	}
	FOREACH(entry, extra->items, extra->n) {
		buffer_printf(out, "%s=%s", entry->key, entry->value);
		buffer_putc(out, '\0');
		request->n_variables++;
	}
	request->strings_size = out->size - sizeof(*request);
}

static bool send_request(const struct launcher *launcher, const struct streams *streams,
			 int connection, bool wants_pidfd)
{
	const struct launch_spec *spec = launcher->spec;
	struct spawn_request request = { .wants_pidfd = wants_pidfd,
					 .adopts_orphans = launcher->adopts_orphans,
					 .has_connection = connection >= 0,
					 .pinned = spec->cpus,
					 .no_aslr = spec->no_aslr,
					 .timeout_ns = spec->timeout_ns };
	SCOPED(buffer) struct buffer out = { 0 };
	size_t n_fds = 0;
	int fds[4];

	for (int i = 0; i < 3; i++) {
		request.streams[i] = streams->is_null[i] ? STREAM_NULL : STREAM_INHERITED;
		if (streams->fds[i] >= 0) {
			request.streams[i] = STREAM_PASSED;
			fds[n_fds++] = streams->fds[i];
		}
	}
	if (connection >= 0)
		fds[n_fds++] = connection;
	for (int cpu = -1; spec->cpus && (cpu = cpulist_next(spec->cpus, cpu)) >= 0;)
		CPU_SET_S(cpu, sizeof(request.cpus), request.cpus);
	buffer_append(&out, &request, sizeof(request));
	write_strings(spec, &request, &out);
	memcpy(out.data, &request, sizeof(request));

	for (size_t done = 0; done < out.size; n_fds = 0) {
		ssize_t n =
			unix_send(launcher->socket, out.data + done, out.size - done, fds, n_fds);

		if (n < 0)
			return false;
		done += n;
	}
	return true;
}

static int start_held(struct launcher *launcher, int connection, int *ret_pidfd, struct error *err)
{
	SCOPED(streams) struct streams streams = { .fds = { -1, -1, -1 } };
	struct spawn_held held;
	int fds[UNIX_MAX_FDS];
	size_t n_fds;

	int r = open_streams(launcher, &streams, err);
	if (r < 0)
		return r;
	if (!send_request(launcher, &streams, connection, ret_pidfd))
		return spawner_gone(err);
	if (!ret_pidfd)
		return 0;
	spawner_await(launcher->socket);
	if (unix_receive(launcher->socket, &held, sizeof(held), fds, &n_fds) != sizeof(held))
		return spawner_gone(err);
	if (n_fds != 1) {
		errno = held.error ?: EMFILE;
		return error_errno(err, "cannot start a process");
	}
	*ret_pidfd = launcher->pidfd = fds[0];
	return 0;
}

int launch_hold(struct launcher *launcher, const struct launch_spec *spec, int connection,
		int *ret_pidfd, struct error *err)
{
	launcher->spec = spec;
	int r = start_held(launcher, connection, ret_pidfd, err);
	if (r < 0)
		forget_command(launcher);
	else
		interrupt_relay_to(launcher->spawner);
	return r;
}

void launch_cancel(struct launcher *launcher)
{
	struct launch_outcome unwanted;
	struct error ignored;

	unix_send(launcher->socket, &(struct spawn_release){ .go = false },
		  sizeof(struct spawn_release), NULL, 0);
	launch_wait(launcher, -1, &unwanted, &ignored);
}

void launch_release(struct launcher *launcher, const struct strv *variables, const char *call)
{
	struct spawn_release release = { .go = true };

	if (strlen(call) < sizeof(release.call))
		TEXT_COPY(release.call, call);
	for (size_t i = 0; i < MIN(variables->n, SPAWN_LATE_VARIABLES); i++)
		TEXT_COPY(release.variables[i], variables->items[i]);
	unix_send(launcher->socket, &release, sizeof(release), NULL, 0);
}

/* Returns whether there may be more to read at once. Inlined, its stack would always be paid for.
 */
static __attribute__((noinline)) bool read_pipe(struct launcher *launcher)
{
	struct buffer *captured = launcher->spec->captured;
	char data[64 * 1024];
	ssize_t n = read(launcher->pipe, data, sizeof(data));

	if (n == 0)
		close_fd(&launcher->pipe);
	if (n <= 0 || !captured || captured->size >= MAX_CAPTURED)
		return false;
	buffer_append(captured, data, n);
	return true;
}

static int explain_failure(const struct spawn_report *report, const char *program,
			   struct launch_outcome *outcome, struct error *err)
{
	errno = report->error;
	if (report->step == SPAWN_REDIRECT)
		return error_errno(err, "cannot redirect %s to /dev/null", program);
	if (report->step == SPAWN_FORK)
		return error_errno(err, "cannot start a process");
	if (report->step == SPAWN_PIN && report->error == EINVAL)
		return error_set(err, -EINVAL, "cannot pin %s: none of those CPUs is available",
				 program);
	if (report->step == SPAWN_PIN)
		return error_errno(err, "cannot pin %s", program);
	if (report->step == SPAWN_NO_ASLR)
		return error_errno(err, "cannot turn address randomisation off for %s", program);

	outcome->status = report->error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	if (report->error != ENOENT || strchr(program, '/'))
		return error_errno(err, "cannot run %s", program);
	error_fill(err, ERROR_LOCAL, "", "cannot run \"%s\": command not found", program);
	return error_advise(err, -ENOENT, "%s",
			    strchr(program, ' ') ? "give each word by itself, or use sh -c"
						 : "check the name and $PATH");
}

static void read_report(const struct spawn_report *report, struct launch_outcome *outcome)
{
	int status = report->wait_status;

	outcome->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
	outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : -1;
	outcome->timed_out = report->timed_out;
	outcome->was_suspended = report->was_suspended;
	outcome->status = report->timed_out   ? EXIT_TIMED_OUT
			  : WIFEXITED(status) ? outcome->exit_code
					      : 128 + outcome->signal;
	outcome->maxrss_is_bound = report->maxrss_is_bound;
	outcome->wall_ns = report->wall_ns;
	outcome->usage = report->usage;
}

int launch_wait(struct launcher *launcher, int other_fd, struct launch_outcome *ret_outcome,
		struct error *err)
{
	struct spawn_report report;

	*ret_outcome = (struct launch_outcome){ .exit_code = -1, .signal = -1 };
	for (;;) {
		struct pollfd fds[] = { { .fd = launcher->socket, .events = POLLIN },
					{ .fd = launcher->pipe, .events = POLLIN },
					{ .fd = other_fd, .events = POLLIN } };

		if (TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), -1)) < 0 || fds[0].revents)
			break;
		if (fds[1].revents)
			read_pipe(launcher);
		if (fds[2].revents)
			return 1;
	}

	ssize_t n = TEMP_FAILURE_RETRY(read(launcher->socket, &report, sizeof(report)));
	while (launcher->pipe >= 0 && read_pipe(launcher))
		continue;
	forget_command(launcher);
	if (n != sizeof(report))
		return spawner_gone(err);
	ret_outcome->has_called = report.has_called;
	launcher->n_commands++;
	launcher->has_orphans = report.has_orphans;
	launcher->cpu_us = MAX(launcher->cpu_us, report.all_cpu_us);
	if (report.error)
		return explain_failure(&report, launcher->spec->argv[0], ret_outcome, err);
	read_report(&report, ret_outcome);
	return 0;
}

int launch_run(struct launcher *launcher, const struct launch_spec *spec,
	       struct launch_outcome *ret_outcome, struct error *err)
{
	*ret_outcome = (struct launch_outcome){ .exit_code = -1, .signal = -1 };
	int r = launch_hold(launcher, spec, -1, NULL, err);
	if (r < 0)
		return r;
	launch_release(launcher, &(struct strv){ 0 }, "");
	return launch_wait(launcher, -1, ret_outcome, err);
}
