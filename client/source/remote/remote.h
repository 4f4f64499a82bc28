/*
 * A whole command line, carried out by perfmonctl on another machine.
 *
 * ssh passes no signal on unless there is a terminal, and leaves the far command running when the
 * connection is lost. So `perfmonctl bridge --exec` stands guard there. It prints one NUL, which
 * tells its output and its status from ssh's and the login shell's, and then takes frames on
 * standard input: bytes for the command, their end, or a signal.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"
#include "common/base/strv.h"

enum frame_kind {
	FRAME_DATA = 'D',   /* followed by `number` bytes, at most PIPE_BUF */
	FRAME_END = 'E',    /* of the data */
	FRAME_SIGNAL = 'S', /* `number` is one of those that are the same on every architecture */
};

#define FRAME_HEADER 3 /* the kind, then the number with its high byte first */

struct remote_command {
	const char *host;
	const struct strv *words;
	bool terminal;    /* give it ours, in place of frames */
	bool reads_input; /* pass our standard input on */
	/* Takes its standard output. */
	int (*print)(void *context, const char *data, size_t size, struct error *err);
	void *context;
};

/* The near end. Returns the command's exit status, or a negative errno if it never began. */
int remote_run(const struct remote_command *command, struct error *err);

/*
 * The far end. It returns twice, as fork does: with *ret_in_child set in the process that is to
 * carry out the command, and in the guard with that process's exit status.
 */
int remote_serve(bool *ret_in_child, struct error *err);

/* Block the signals that frames carry, and SIGCHLD, and give a signalfd for them or -1. */
int remote_catch_signals(void);
bool remote_carries_signal(int number);
