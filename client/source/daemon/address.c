#include "client/source/daemon/address.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>

#include "client/source/remote/ssh.h"
#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/unix.h"

/* The connections that address_borrow has made. */
static struct loan {
	char *host;
	struct connection *connection;
} * loans;
static size_t n_loans;

static void end_loans(void)
{
	FOREACH(loan, loans, n_loans) {
		connection_free(loan->connection);
		free(loan->host);
	}
	free(loans);
}

int address_borrow(const char *host, struct connection **ret_connection, struct error *err)
{
	FOREACH(loan, loans, n_loans) {
		if (streq(loan->host, host)) {
			*ret_connection = loan->connection;
			return 0;
		}
	}

	int r = ssh_connect(host, NULL, true, ret_connection, err);
	if (r < 0)
		return r;
	if (n_loans == 0)
		atexit(end_loans);
	*PUSH(loans, n_loans) = (struct loan){ xstrdup(host), *ret_connection };
	return 0;
}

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

/* A perfmond of our own, with our privileges, that ends with the connection. */
static int private_daemon_start(const char *program, struct connection **ret_connection,
				struct error *err)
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

/* A blocking connect would wait for ever on the full backlog of a daemon that hangs. */
static int connect_patiently(const char *path)
{
	int fd = unix_connect(path, SOCK_NONBLOCK);

	for (int tries = 0; fd == -EAGAIN && tries < 300 && poll(NULL, 0, 10) == 0; tries++)
		fd = unix_connect(path, SOCK_NONBLOCK);
	return fd == -EAGAIN ? -ETIMEDOUT : fd;
}

static int start_private(unsigned flags, struct connection **ret_connection, struct error *err)
{
	AUTO_FREE char *program = file_find_program("perfmond");

	if (program)
		return private_daemon_start(program, ret_connection, err);
	if (flags & ADDRESS_OPTIONAL) {
		*ret_connection = NULL;
		return 0;
	}
	error_fill(err, ERROR_LOCAL, "",
		   "no daemon at " DEFAULT_SOCKET ", and no perfmond beside this program");
	return error_advise(err, -ENOENT, "install perfmond, or name a daemon with --socket");
}

int address_connect(const struct address *address, unsigned flags,
		    struct connection **ret_connection, struct error *err)
{
	if (address->host)
		return ssh_connect(address->host, address->socket, !(flags & ADDRESS_NO_PRIVATE),
				   ret_connection, err);

	const char *named = address->socket ?: getenv("PERFMON_SOCKET");
	bool is_default = !named || !named[0];
	const char *path = is_default ? DEFAULT_SOCKET : named;

	int fd = connect_patiently(path);
	if (is_default && (fd == -ENOENT || fd == -ECONNREFUSED) && !(flags & ADDRESS_NO_PRIVATE)) {
		int r = start_private(flags, ret_connection, err);

		if (r == 0 && *ret_connection && (flags & ADDRESS_REACHABLE))
			setenv("PERFMON_SOCKET", connection_socket(*ret_connection), 1);
		return r;
	}
	if (fd < 0) {
		error_fill(err, ERROR_LOCAL, "", "cannot reach perfmond at %s: %s", path,
			   strerror(-fd));
		return error_advise(
			err, fd, "%s",
			is_default
				? "ask an administrator to run systemctl enable --now perfmond.socket"
				: "start it, or correct --socket or PERFMON_SOCKET");
	}

	/* A child may change its directory. */
	AUTO_FREE char *absolute = strchr("/@", path[0]) ? NULL : realpath(path, NULL);
	*ret_connection = connection_new(fd, 0, absolute ?: path);
	if ((flags & ADDRESS_REACHABLE) && address->socket)
		setenv("PERFMON_SOCKET", absolute ?: path, 1);
	return 0;
}
