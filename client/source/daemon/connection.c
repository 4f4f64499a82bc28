#include "client/source/daemon/connection.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "client/source/interrupt.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/unix.h"

#define READ_SIZE ((size_t)32 * 1024)
/* How long a daemon has to answer on a second connection. */
#define PROBE_MS 15000
/* In place of CONNECTION_QUIET_MS and of that, after Ctrl-C. */
#define HURRIED_QUIET_MS 1000
#define HURRIED_PROBE_MS 4000
#define LARGEST_REPLY ((size_t)256 << 20)

struct connection {
	int fd;
	pid_t child;
	char *socket;
	struct buffer in, out;
	size_t consumed; /* of `in` */
	struct json_writer writer;
	unsigned limit_ms; /* on silence; 0 to ask on a second connection */
	bool hangs;
};

struct connection *connection_new(int fd, pid_t child, const char *socket)
{
	struct connection *connection = NEW(struct connection);

	fcntl(fd, F_SETFL, O_NONBLOCK);
	connection->fd = fd;
	connection->child = child;
	connection->socket = xstrdup(socket);
	return connection;
}

void connection_free(struct connection *connection)
{
	if (!connection)
		return;
	close(connection->fd);
	if (connection->child > 0 && connection->hangs)
		kill(connection->child, SIGKILL);
	if (connection->child > 0)
		TEMP_FAILURE_RETRY(waitpid(connection->child, NULL, 0));
	buffer_clear(&connection->in);
	buffer_clear(&connection->out);
	free(connection->socket);
	free(connection);
}

static int gone(const struct connection *connection, struct error *err)
{
	error_fill(err, ERROR_LOCAL, "", "%s",
		   connection->hangs ? "the daemon does not answer"
				     : "lost the connection to the daemon");
	return error_advise(err, -ECONNRESET, "see systemctl status perfmond");
}

/* A late reply must not pass for the answer to another call. */
static int give_up(struct connection *connection, struct error *err)
{
	connection->hangs = true;
	shutdown(connection->fd, SHUT_RDWR);
	return gone(connection, err);
}

enum wakening {
	WOKEN_READY,
	WOKEN_BY_PROBE,
	WOKEN_BY_SIGNAL,
	WOKEN_BY_TIME,
};

static enum wakening sleep_on(int fd, short events, int probe, unsigned ms)
{
	struct pollfd fds[] = {
		{ .fd = fd, .events = events },
		{ .fd = probe, .events = POLLIN },
		{ .fd = interrupt_signal() ? -1 : interrupt_fd(), .events = POLLIN },
	};
	unsigned signals = interrupt_count();
	uint64_t deadline_ns = clock_monotonic_ns() + ms * NS_PER_MS;
	int n;

	/* Other signals, such as a terminal's change of size, do not set the clock back. */
	while ((n = poll(fds, ARRAY_SIZE(fds), (int)ms)) < 0 && interrupt_count() == signals)
		ms = (deadline_ns - MIN(clock_monotonic_ns(), deadline_ns)) / NS_PER_MS;
	return n == 0           ? WOKEN_BY_TIME
	       : fds[0].revents ? WOKEN_READY
	       : fds[1].revents ? WOKEN_BY_PROBE
				: WOKEN_BY_SIGNAL;
}

/* Make a call on a second connection, and wait for its answer or for the first connection. */
static enum wakening probe_daemon(const struct connection *connection, short events)
{
	SCOPED(buffer) struct buffer call = { 0 };
	struct json_writer w = varlink_begin_call(&call, SERVICE_INTERFACE ".GetInfo", false);
	AUTO_CLOSE int probe =
		connection->socket ? unix_connect(connection->socket, SOCK_NONBLOCK) : -ENOENT;

	/* With no way to ask, silence proves nothing. A full backlog is as bad as no answer. */
	if (probe < 0 && probe != -EAGAIN)
		return WOKEN_BY_PROBE;
	varlink_end(&w);
	unix_send(probe, call.data, call.size, NULL, 0);
	return sleep_on(connection->fd, events, probe,
			interrupt_signal() ? HURRIED_PROBE_MS : PROBE_MS);
}

/* Returns 1 when the socket is ready, and 0 for a signal if `heeds_signal`. */
static int await(struct connection *connection, short events, bool heeds_signal, struct error *err)
{
	unsigned signals = interrupt_count();

	while (!(heeds_signal && interrupt_signal())) {
		unsigned quiet_ms = interrupt_signal() ? HURRIED_QUIET_MS : CONNECTION_QUIET_MS;
		enum wakening why =
			sleep_on(connection->fd, events, -1, connection->limit_ms ?: quiet_ms);

		if (why == WOKEN_BY_TIME && !connection->limit_ms)
			why = probe_daemon(connection, events);
		if (why == WOKEN_READY)
			return 1;
		if (why == WOKEN_BY_TIME || (!heeds_signal && interrupt_count() >= signals + 3))
			return give_up(connection, err);
	}
	return 0;
}

void connection_limit_wait(struct connection *connection, unsigned seconds)
{
	connection->limit_ms = seconds * 1000;
}

int connection_check_daemon(struct connection *connection, struct error *err)
{
	return probe_daemon(connection, POLLIN) == WOKEN_BY_TIME ? give_up(connection, err) : 0;
}

struct json_writer *connection_begin_call(struct connection *connection, const char *method,
					  bool more)
{
	char name[128];

	snprintf(name, sizeof(name), COUNTERS_INTERFACE ".%s", method);
	buffer_truncate(&connection->out, 0);
	connection->writer = varlink_begin_call(&connection->out, name, more);
	return &connection->writer;
}

void connection_begin_call_id(struct connection *connection, const char *method, const char *id)
{
	jw_string(connection_begin_call(connection, method, false), "id", id);
}

const char *connection_end_call(struct connection *connection)
{
	varlink_end(&connection->writer);
	return connection->out.data;
}

int connection_send_call(struct connection *connection, int fd, struct error *err)
{
	const struct buffer *out = &connection->out;

	varlink_end(&connection->writer);

	for (size_t done = 0; done < out->size;) {
		ssize_t n = unix_send(connection->fd, out->data + done, out->size - done, &fd,
				      fd >= 0 && done == 0);

		if (n == -EAGAIN) {
			int r = await(connection, POLLOUT, false, err);
			if (r < 0)
				return r;
			continue;
		}
		/* A daemon that hangs up says why first, and receiving finds that out. */
		if (n == -EPIPE || n == -ECONNRESET)
			return 0;
		if (n < 0)
			return error_set(err, (int)n, "cannot write to the daemon: %s",
					 strerror((int)-n));
		done += n;
	}
	return 0;
}

bool connection_has_reply(const struct connection *connection)
{
	const struct buffer *in = &connection->in;

	return in->size > connection->consumed &&
	       connection->consumed + strlen(in->data + connection->consumed) < in->size;
}

/* Returns as connection_wait does. */
static int read_reply(struct connection *connection, bool heeds_signal, struct error *err)
{
	struct buffer *in = &connection->in;

	if (connection_has_reply(connection))
		return 1;
	buffer_consume(in, connection->consumed);
	connection->consumed = 0;
	while (in->size <= LARGEST_REPLY) {
		int r = await(connection, POLLIN, heeds_signal, err);
		if (r <= 0)
			return r;

		char *space = buffer_reserve(in, READ_SIZE);
		ssize_t n = TEMP_FAILURE_RETRY(read(connection->fd, space, READ_SIZE));
		if (n <= 0)
			return gone(connection, err);
		buffer_commit(in, n);
		if (memchr(space, '\0', n))
			return 1;
	}
	return error_set(err, -EMSGSIZE, "the daemon's reply is larger than 256 MiB");
}

int connection_wait(struct connection *connection, struct error *err)
{
	return interrupt_signal() ? 0 : read_reply(connection, true, err);
}

int connection_peek(struct connection *connection, const char **ret_text, struct error *err)
{
	int r = read_reply(connection, false, err);
	if (r < 0)
		return r;
	*ret_text = connection->in.data + connection->consumed;
	return 0;
}

void connection_skip(struct connection *connection)
{
	connection->consumed += strlen(connection->in.data + connection->consumed) + 1;
}

int connection_receive(struct connection *connection, struct varlink_message *reply,
		       struct error *err)
{
	const char *text;

	varlink_message_clear(reply);
	int r = connection_peek(connection, &text, err);
	if (r != 0)
		return r;

	connection_skip(connection);
	r = varlink_parse_reply(text, strlen(text), reply, err);
	if (r < 0 && r != -EREMOTEIO)
		return error_prefix(err, r, "cannot understand the daemon");
	return r;
}

int connection_call(struct connection *connection, struct varlink_message *reply, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message unwanted = { 0 };

	int r = connection_send_call(connection, -1, err);
	return r < 0 ? r : connection_receive(connection, reply ?: &unwanted, err);
}

int connection_call_id(struct connection *connection, const char *method, const char *id,
		       struct varlink_message *reply, struct error *err)
{
	connection_begin_call_id(connection, method, id);
	return connection_call(connection, reply, err);
}

int connection_check_reply(const struct json_reader *r)
{
	return r->failed ? error_prefix(r->err, -EBADMSG, "cannot understand the daemon") : 0;
}

const char *connection_socket(const struct connection *connection)
{
	return connection->socket;
}

int connection_fd(const struct connection *connection)
{
	return connection->fd;
}
