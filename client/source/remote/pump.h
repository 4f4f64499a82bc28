/* Bytes on their way from one descriptor to another, moved without ever waiting for either. */
#pragma once

#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

#include "client/source/daemon/connection.h"

/* Set `from` and `to`; the rest starts as zero. SIGPIPE must be ignored. */
struct pump {
	int from, to;
	bool drained; /* `from` has ended, and all of it was passed on */
	bool broken;  /* `to` takes no more */
	size_t start, end;
	/* No more than poll promises room for, since a shared descriptor must stay blocking. */
	char data[PIPE_BUF];
};

/* What to poll for next. Its fd is -1 once the pump is drained or broken. */
struct pollfd pump_wish(const struct pump *pump);
/* Read or write once, if `polled`, the outcome of the wish, allows it. */
void pump_step(struct pump *pump, const struct pollfd *polled);

/* Join standard input and output to a socket, until it ends or our output does. */
int pump_stdio(struct connection *connection, struct error *err);
