#include "client/source/daemon/address.h"

#include "client/source/daemon/private.h"
#include "client/source/remote/ssh.h"
#include "common/base/alloc.h"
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

int address_connect(const struct address *address, unsigned flags,
		    struct connection **ret_connection, struct error *err)
{
	if (address->host)
		return ssh_connect(address->host, address->socket, !(flags & ADDRESS_NO_PRIVATE),
				   ret_connection, err);

	const char *named = address->socket ?: getenv("PERFMON_SOCKET");
	bool is_default = !named || !named[0];
	const char *path = is_default ? DEFAULT_SOCKET : named;

	int fd = unix_connect(path, 0);
	if (is_default && (fd == -ENOENT || fd == -ECONNREFUSED) && !(flags & ADDRESS_NO_PRIVATE))
		return private_daemon_start(flags & ADDRESS_REACHABLE, ret_connection, err);
	if (fd < 0) {
		error_fill(err, ERROR_LOCAL, "", "cannot reach perfmond at %s: %s", path,
			   strerror(-fd));
		return error_advise(
			err, fd, "%s",
			is_default
				? "ask an administrator to run systemctl enable --now perfmond.socket"
				: "start it, or correct --socket or PERFMON_SOCKET");
	}

	if ((flags & ADDRESS_REACHABLE) && address->socket) {
		/* A child may change its directory. */
		AUTO_FREE char *absolute = realpath(path, NULL);
		setenv("PERFMON_SOCKET", absolute ?: path, 1);
	}
	*ret_connection = connection_new(fd, 0);
	return 0;
}
