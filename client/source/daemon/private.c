#include "client/source/daemon/private.h"

#include <fcntl.h>
#include <signal.h>

#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/base/unix.h"

#define FIRST_PASSED_FD 3
#define PASSED_FDS 2

/* Listen on an abstract name that the kernel chooses. The daemon turns other users away. */
static int listen_anywhere(struct sockaddr_un *address, struct error *err)
{
	socklen_t length = sizeof(*address);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (fd < 0 || bind(fd, (struct sockaddr *)address, sizeof(address->sun_family)) < 0 ||
	    listen(fd, SOMAXCONN) < 0 || getsockname(fd, (struct sockaddr *)address, &length) < 0)
		return error_errno(err, "cannot make a socket for a private daemon");
	address->sun_path[0] = '@';
	return steal_fd(&fd);
}

/* Hand over the sockets as systemd would. */
static _Noreturn void exec_daemon(const char *program, int fds[PASSED_FDS])
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	sigset_t none;

	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	for (int i = 0; i < PASSED_FDS; i++)
		fds[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, FIRST_PASSED_FD + PASSED_FDS);
	for (int i = 0; i < PASSED_FDS; i++)
		dup2(fds[i], FIRST_PASSED_FD + i);
	closefrom(FIRST_PASSED_FD + PASSED_FDS);

	AUTO_FREE char *pid = xasprintf("%d", getpid());
	setenv("LISTEN_PID", pid, 1);
	setenv("LISTEN_FDS", "2", 1);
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

int private_daemon_start(const char *program, struct connection **ret_connection, struct error *err)
{
	struct sockaddr_un address;
	AUTO_CLOSE int listener = listen_anywhere(&address, err);
	if (listener < 0)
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
		exec_daemon(program, (int[]){ theirs, listener });

	*ret_connection = connection_new(steal_fd(&ours), child, address.sun_path);
	return 0;
}
