/* A perfmond of the client's own, with its privileges, that ends with the connection. */
#pragma once

#include "client/source/daemon/connection.h"

/* `program` is perfmond's path. It also listens, at connection_socket, for our children. */
int private_daemon_start(const char *program, struct connection **ret_connection,
			 struct error *err);
