#include "client/source/daemon/private.h"

#include <fcntl.h>
#include <signal.h>

#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/unix.h"

#define FIRST_PASSED_FD 3

/* Listen on an abstract name that the kernel chooses. The daemon turns other users away. */
static int listen_anywhere(struct error *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	socklen_t length = sizeof(address);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address.sun_family)) < 0 ||
	    listen(fd, SOMAXCONN) < 0 || getsockname(fd, (struct sockaddr *)&address, &length) < 0)
		return error_errno(err, "cannot make a socket for a private daemon");
	address.sun_path[0] = '@';
	setenv("PERFMON_SOCKET", address.sun_path, 1);
	return steal_fd(&fd);
}

/* Hand over the sockets as systemd would. */
static _Noreturn void exec_daemon(const char *program, int *fds, int n_fds)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	sigset_t none;

	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	for (int i = 0; i < n_fds; i++)
		fds[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, FIRST_PASSED_FD + n_fds);
	for (int i = 0; i < n_fds; i++)
		dup2(fds[i], FIRST_PASSED_FD + i);
	closefrom(FIRST_PASSED_FD + n_fds);

	AUTO_FREE char *pid = xasprintf("%d", getpid());
	setenv("LISTEN_PID", pid, 1);
	setenv("LISTEN_FDS", n_fds == 1 ? "1" : "2", 1);
	unsetenv("LISTEN_FDNAMES");
	unsetenv("NOTIFY_SOCKET");

	/* Ctrl-C is for the client, which still needs the daemon for its report. */
	setsid();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execl(program, "perfmond", "--private", NULL);
	log_error("cannot run %s: %s", program, strerror(errno));
	_exit(EXIT_FAILURE);
}

int private_daemon_start(bool reachable, struct connection **ret_connection, struct error *err)
{
	AUTO_FREE char *program = file_find_program("perfmond");
	if (!program) {
		error_fill(err, ERROR_LOCAL, "",
			   "no daemon at " DEFAULT_SOCKET ", and no perfmond beside this program");
		return error_advise(err, -ENOENT,
				    "install perfmond, or name a daemon with --socket");
	}

	AUTO_CLOSE int listener = reachable ? listen_anywhere(err) : -1;
	if (reachable && listener < 0)
		return listener;

	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return error_errno(err, "cannot make a socket for a private daemon");
	AUTO_CLOSE int ours = pair[0];
	AUTO_CLOSE int theirs = pair[1];

	log_notice("no daemon at " DEFAULT_SOCKET
		   "; using a private one, with your own privileges");
	pid_t child = fork();
	if (child < 0)
		return error_errno(err, "cannot start a private daemon");
	if (child == 0)
		exec_daemon(program, (int[]){ theirs, listener }, reachable ? 2 : 1);

	*ret_connection = connection_new(steal_fd(&ours), child);
	return 0;
}
