/* Which daemon to talk to. */
#pragma once

#include "client/source/daemon/connection.h"

struct address {
	const char *socket; /* NULL: $PERFMON_SOCKET, or else the default; a path on the host */
	const char *host;   /* NULL: this machine */
};

enum address_flags {
	ADDRESS_NO_PRIVATE = 1 << 0, /* fail rather than start a private daemon */
	ADDRESS_REACHABLE = 1 << 1,  /* set $PERFMON_SOCKET, so that our children reach it */
	ADDRESS_OPTIONAL = 1 << 2,   /* give NULL if there is no daemon, and no perfmond to start */
};

/* With no daemon at the default socket and none named, this starts a private one and says so. */
int address_connect(const struct address *address, unsigned flags,
		    struct connection **ret_connection, struct error *err);
/* A connection to another host's default daemon. It is made once, and lasts until we exit. */
int address_borrow(const char *host, struct connection **ret_connection, struct error *err);
