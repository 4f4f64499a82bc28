#include "daemon/api/server.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/unix.h"
#include "daemon/api/connection.h"
#include "daemon/api/handover.h"
#include "daemon/api/service.h"
#include "daemon/policy/machine.h"

#define MAX_LISTENERS 8
#define ACCEPT_PAUSE_NS (100 * NS_PER_MS)

struct listener {
	int fd;
	bool listens;
	bool is_starved; /* the last accept failed for want of descriptors or memory */
	struct event *ready, *pause;
};

static struct listener listeners[MAX_LISTENERS];
static size_t n_listeners;
static char *own_path;
static struct stat own_socket;

static int clear_the_way(const char *path, struct error *err)
{
	struct stat status;

	if (path[0] == '@' || lstat(path, &status) < 0)
		return 0;
	if (!S_ISSOCK(status.st_mode)) {
		error_fill(err, ERROR_LOCAL, "", "%s exists, and is not a socket", path);
		return error_advise(err, -EEXIST, "move it away, or name another with --socket");
	}

	AUTO_CLOSE int fd = unix_connect(path, SOCK_NONBLOCK);
	if (fd >= 0 || fd == -EAGAIN) {
		error_fill(err, ERROR_LOCAL, "", "another daemon is already listening at %s", path);
		return error_advise(err, -EADDRINUSE,
				    "stop it, or name another socket with --socket");
	}
	if (fd == -ECONNREFUSED && unlink(path) < 0)
		return error_errno(err, "cannot replace the stale socket %s", path);
	return 0;
}

static int listen_at(const char *path, struct error *err)
{
	struct sockaddr_un address;
	int length = unix_address(path, &address);
	if (length < 0)
		return error_set(err, length, "the socket's path %s is longer than %zu bytes", path,
				 sizeof(address.sun_path) - 1);
	int r = clear_the_way(path, err);
	if (r < 0)
		return r;

	/* Open to all users from birth: the policy decides what each may do. */
	mode_t mask = umask(S_IXUSR | S_IXGRP | S_IXOTH);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	bool listening = fd >= 0 && bind(fd, (struct sockaddr *)&address, length) == 0 &&
			 listen(fd, SOMAXCONN) == 0;
	umask(mask);
	if (!listening) {
		r = error_errno(err, "cannot listen at %s", path);
		return error_advise(
			err, r, "name a socket in a folder that you may write to, with --socket");
	}

	if (lstat(path, &own_socket) == 0)
		own_path = xstrdup(path);
	listeners[n_listeners++] = (struct listener){ .fd = steal_fd(&fd), .listens = true };
	return 0;
}

static int adopt_socket(int fd, struct error *err)
{
	if (n_listeners == MAX_LISTENERS || sd_is_socket(fd, AF_UNIX, SOCK_STREAM, -1) <= 0)
		return error_set(
			err, -EINVAL,
			"only UNIX stream sockets may be passed, and at most %d: perfmond never listens on a network",
			MAX_LISTENERS);
	fcntl(fd, F_SETFL, O_NONBLOCK);
	listeners[n_listeners++] =
		(struct listener){ .fd = fd,
				   .listens = sd_is_socket(fd, AF_UNIX, SOCK_STREAM, 1) > 0 };
	return 0;
}

int server_bind(const char *path, struct error *err)
{
	SCOPED(strv) struct strv names = { 0 };
	int n_passed = sd_listen_fds_with_names(true, &names.items);

	names.n = MAX(n_passed, 0);
	for (int i = 0; i < n_passed; i++) {
		int fd = SD_LISTEN_FDS_START + i;
		int r = handover_accept(fd, names.items[i]) ? 0 : adopt_socket(fd, err);
		if (r < 0)
			return r;
	}
	if (n_listeners == 0 && machine.is_private)
		return error_set(
			err, -EINVAL,
			"--private needs a connected socket; perfmonctl starts such a daemon by itself");
	return n_listeners > 0 ? 0 : listen_at(path, err);
}

static void on_pause_over(int fd, short what, void *listener)
{
	event_add(((struct listener *)listener)->ready, NULL);
}

static void on_connection(int fd, short what, void *userdata)
{
	struct listener *listener = userdata;
	int client = accept4(fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (client >= 0) {
		listener->is_starved = false;
		connection_open(client);
	} else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
		/* The socket stays readable, so trying again at once would spin. */
		if (!listener->is_starved)
			log_warning("cannot accept connections for now: %s", strerror(errno));
		listener->is_starved = true;
		event_del(listener->ready);
		service_timer_after(listener->pause, ACCEPT_PAUSE_NS);
	}
}

void server_start(void)
{
	FOREACH(listener, &listeners[0], n_listeners) {
		if (listener->listens) {
			listener->ready = service_event(listener->fd, EV_READ | EV_PERSIST,
							on_connection, listener);
			listener->pause = service_event(-1, 0, on_pause_over, listener);
			event_add(listener->ready, NULL);
			continue;
		}

		struct connection *connection = connection_open(steal_fd(&listener->fd));
		bool is_vital = machine.is_private || n_listeners == 1;
		if (is_vital && connection)
			connection_make_vital(connection);
		else if (is_vital)
			service.stopping = true;
	}
}

void server_close(void)
{
	struct stat status;

	/* Unless another daemon has taken the path since. One that we may not remove goes stale. */
	if (own_path && lstat(own_path, &status) == 0 && status.st_ino == own_socket.st_ino &&
	    status.st_dev == own_socket.st_dev)
		unlink(own_path);
	free(STEAL(own_path));
	FOREACH(listener, &listeners[0], n_listeners) {
		service_event_free(&listener->ready);
		service_event_free(&listener->pause);
		close_fd(&listener->fd);
	}
	n_listeners = 0;
}
