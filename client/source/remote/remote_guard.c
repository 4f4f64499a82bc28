/* The far end of remote.h. */
#include "client/source/remote/remote.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/file.h"

struct guard {
	pid_t child; /* leads a process group, as a shell's job does */
	int input;   /* the child's; -1 once it is closed */
	struct buffer frames;
	bool stalled; /* the first frame waits for room in the pipe */
	bool hung_up;
};

static void guard_clear(struct guard *guard)
{
	close_fd(&guard->input);
	buffer_clear(&guard->frames);
}

static void hang_up(struct guard *guard)
{
	kill(-guard->child, SIGHUP);
	guard_clear(guard);
	guard->stalled = false;
	guard->hung_up = true;
}

/* A pipe takes up to PIPE_BUF bytes whole or not at all. */
static void finish_result(struct guard *guard, const char *data, size_t size)
{
	if (guard->input < 0 || write(guard->input, data, size) >= 0)
		return;
	if (errno == EAGAIN)
		guard->stalled = true;
	else
		close_fd(&guard->input);
}

static void obey_frames(struct guard *guard)
{
	guard->stalled = false;
	while (guard->frames.size >= FRAME_HEADER) {
		const unsigned char *header = (unsigned char *)guard->frames.data;
		int number = header[1] << 8 | header[2];
		size_t size = FRAME_HEADER + (header[0] == FRAME_DATA ? number : 0);

		if (header[0] == FRAME_DATA && number <= PIPE_BUF) {
			if (guard->frames.size < size)
				return;
			finish_result(guard, guard->frames.data + FRAME_HEADER, number);
		} else if (header[0] == FRAME_END) {
			close_fd(&guard->input);
		} else if (header[0] == FRAME_SIGNAL && remote_carries_signal(number)) {
			kill(-guard->child, number);
		} else {
			hang_up(guard);
		}
		if (guard->stalled || guard->hung_up)
			return;
		buffer_consume(&guard->frames, size);
	}
}

static void read_frames(struct guard *guard)
{
	ssize_t n = read(STDIN_FILENO, buffer_reserve(&guard->frames, PIPE_BUF), PIPE_BUF);

	if (n > 0)
		buffer_commit(&guard->frames, n);
	else if (n == 0 || (errno != EINTR && errno != EAGAIN))
		hang_up(guard);
}

static int stand_guard(struct guard *guard, int signals, struct error *err)
{
	int status;

	while (waitpid(guard->child, &status, WNOHANG) != guard->child) {
		struct pollfd fds[] = {
			{ .fd = signals, .events = POLLIN },
			{ .fd = guard->hung_up ? -1 : STDIN_FILENO,
			  .events = guard->stalled ? POLLRDHUP : POLLIN },
			{ .fd = guard->stalled ? guard->input : -1, .events = POLLOUT },
		};
		struct signalfd_siginfo info;

		if (poll(fds, ARRAY_SIZE(fds), -1) < 0 && errno != EINTR)
			return error_errno(err, "cannot wait for the command");
		if (fds[0].revents && read(signals, &info, sizeof(info)) == sizeof(info) &&
		    info.ssi_signo != SIGCHLD)
			kill(-guard->child, (int)info.ssi_signo);
		if (fds[1].revents && guard->stalled)
			hang_up(guard);
		else if (fds[1].revents)
			read_frames(guard);
		obey_frames(guard);
	}
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int remote_serve(bool *ret_in_child, struct error *err)
{
	SCOPED(guard) struct guard guard = { .input = -1 };
	sigset_t before;
	int ends[2];

	if (file_write_all(STDOUT_FILENO, "", 1) < 0)
		return error_errno(err, "cannot write to standard output");
	/* A terminal carries Ctrl-C and a hang-up by itself. */
	*ret_in_child = isatty(STDIN_FILENO);
	if (*ret_in_child)
		return 0;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "cannot make a pipe");
	AUTO_CLOSE int theirs = ends[0];
	guard.input = ends[1];
	fcntl(guard.input, F_SETFL, O_NONBLOCK);

	sigprocmask(SIG_SETMASK, NULL, &before);
	AUTO_CLOSE int signals = remote_catch_signals();
	guard.child = signals < 0 ? -1 : fork();
	if (guard.child < 0)
		return error_errno(err, "cannot start the command");
	/* On both sides, since neither knows which runs first. */
	setpgid(guard.child, guard.child);
	if (guard.child == 0) {
		dup2(theirs, STDIN_FILENO);
		sigprocmask(SIG_SETMASK, &before, NULL);
		*ret_in_child = true;
		return 0;
	}
	close_fd(&theirs);
	signal(SIGPIPE, SIG_IGN);
	return stand_guard(&guard, signals, err);
}
