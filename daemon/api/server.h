/* The sockets that clients come in by. */
#pragma once

#include "common/base/error.h"

/*
 * Take the sockets that systemd or a client has passed. If there are none, listen at `path`: a
 * stale socket there is replaced, a live one is not. This needs no loop.
 */
int server_bind(const char *path, struct error *err);
/* Begin to serve them. Given one connected socket, or as a private daemon, it ends with that
 * client. */
void server_start(void);
/* Stop listening, and remove the socket that was made. */
void server_close(void);
