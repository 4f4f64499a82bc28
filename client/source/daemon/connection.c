#include "client/source/daemon/connection.h"

#include <poll.h>
#include <sys/wait.h>

#include "common/base/alloc.h"
#include "common/base/unix.h"

#define READ_SIZE ((size_t)32 * 1024)
#define LARGEST_REPLY ((size_t)256 << 20)

struct connection {
	int fd;
	pid_t child;
	char *socket;
	struct buffer in, out;
	size_t consumed; /* of `in` */
	struct json_writer writer;
	bool has_just_called;
};

struct connection *connection_new(int fd, pid_t child, const char *socket)
{
	struct connection *connection = NEW(struct connection);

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
	if (connection->child > 0)
		TEMP_FAILURE_RETRY(waitpid(connection->child, NULL, 0));
	buffer_clear(&connection->in);
	buffer_clear(&connection->out);
	free(connection->socket);
	free(connection);
}

static int gone(struct error *err)
{
	error_fill(err, ERROR_LOCAL, "", "lost the connection to the daemon");
	return error_advise(err, -ECONNRESET, "see systemctl status perfmond");
}

struct json_writer *connection_begin(struct connection *connection, const char *method, bool more)
{
	char name[128];

	snprintf(name, sizeof(name), COUNTERS_INTERFACE ".%s", method);
	buffer_truncate(&connection->out, 0);
	connection->writer = varlink_begin_call(&connection->out, name, more);
	return &connection->writer;
}

int connection_send(struct connection *connection, int fd, struct error *err)
{
	const struct buffer *out = &connection->out;

	varlink_end(&connection->writer);
	connection->has_just_called = true;
	for (size_t done = 0; done < out->size;) {
		ssize_t n = unix_send(connection->fd, out->data + done, out->size - done, &fd,
				      fd >= 0 && done == 0);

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

static int read_reply(struct connection *connection, struct error *err)
{
	struct buffer *in = &connection->in;

	buffer_consume(in, connection->consumed);
	connection->consumed = 0;
	while (in->size <= LARGEST_REPLY) {
		/* A read that sleeps is also woken when the daemon takes our call. */
		if (connection->has_just_called)
			poll(&(struct pollfd){ .fd = connection->fd, .events = POLLIN }, 1, -1);
		connection->has_just_called = false;

		char *space = buffer_reserve(in, READ_SIZE);
		ssize_t n = TEMP_FAILURE_RETRY(read(connection->fd, space, READ_SIZE));

		if (n <= 0)
			return gone(err);
		buffer_commit(in, n);
		if (memchr(space, '\0', n))
			return 0;
	}
	return error_set(err, -EMSGSIZE, "the daemon's reply is larger than 256 MiB");
}

int connection_peek(struct connection *connection, const char **ret_text, struct error *err)
{
	int r = connection_has_reply(connection) ? 0 : read_reply(connection, err);

	if (r == 0)
		*ret_text = connection->in.data + connection->consumed;
	return r;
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

	int r = connection_send(connection, -1, err);
	return r < 0 ? r : connection_receive(connection, reply ?: &unwanted, err);
}

int connection_call_id(struct connection *connection, const char *method, const char *id,
		       struct varlink_message *reply, struct error *err)
{
	jw_string(connection_begin(connection, method, false), "id", id);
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
