#include "client/source/remote/pump.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/macro.h"

struct pollfd pump_wish(const struct pump *pump)
{
	if (pump->drained || pump->broken)
		return (struct pollfd){ .fd = -1 };
	if (pump->start < pump->end)
		return (struct pollfd){ .fd = pump->to, .events = POLLOUT };
	return (struct pollfd){ .fd = pump->from, .events = POLLIN };
}

static bool may_retry(ssize_t n)
{
	return n < 0 && (errno == EINTR || errno == EAGAIN);
}

void pump_step(struct pump *pump, const struct pollfd *polled)
{
	if (!polled->revents)
		return;
	if (pump->start < pump->end) {
		ssize_t n = write(pump->to, pump->data + pump->start, pump->end - pump->start);

		pump->broken = n < 0 && !may_retry(n);
		pump->start += MAX(n, 0);
		return;
	}

	ssize_t n = read(pump->from, pump->data, sizeof(pump->data));
	pump->drained = n <= 0 && !may_retry(n);
	pump->start = 0;
	pump->end = MAX(n, 0);
}

int pump_stdio(struct connection *connection, struct error *err)
{
	int socket = connection_fd(connection);
	struct pump calls = { .from = STDIN_FILENO, .to = socket };
	struct pump replies = { .from = socket, .to = STDOUT_FILENO };

	signal(SIGPIPE, SIG_IGN);
	while (!replies.drained && !replies.broken) {
		/* The third notices that the reader has gone while there is nothing to tell it. */
		struct pollfd fds[] = { pump_wish(&calls),
					pump_wish(&replies),
					{ .fd = STDOUT_FILENO } };

		int n = poll(fds, ARRAY_SIZE(fds), CONNECTION_QUIET_MS);
		if (n < 0 && errno != EINTR)
			return error_errno(err, "cannot wait for the daemon");
		if (n == 0 && connection_check_daemon(connection, err) < 0)
			return -ECONNRESET;
		if (fds[2].revents)
			break;
		pump_step(&calls, &fds[0]);
		pump_step(&replies, &fds[1]);
		if (fds[0].revents && calls.drained)
			shutdown(socket, SHUT_WR);
	}
	return 0;
}
