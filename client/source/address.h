/* Which daemon to talk to. */
#pragma once

#include "client/source/connection.h"

struct address {
	const char *socket; /* NULL: $PERFMON_SOCKET, or else the default */
	const char *host;   /* NULL: this machine */
};

enum address_flags {
	ADDRESS_NO_PRIVATE = 1 << 0, /* fail rather than start a private daemon */
	ADDRESS_REACHABLE =
		1 << 1, /* set $PERFMON_SOCKET, so that our children reach this daemon */
};

/* With no daemon at the default socket and none named, this starts a private one and says so. */
int address_connect(const struct address *address, unsigned flags,
		    struct connection **ret_connection, struct error *err);
