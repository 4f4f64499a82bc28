/* A perfmond of the client's own, with its privileges, that ends with the connection. */
#pragma once

#include "client/source/daemon/connection.h"

/* If `reachable`, it also listens on a socket, which $PERFMON_SOCKET then names. */
int private_daemon_start(bool reachable, struct connection **ret_connection, struct error *err);
