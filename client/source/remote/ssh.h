/* perfmonctl on another machine, at the far end of one ssh. */
#pragma once

#include "client/source/daemon/connection.h"

struct ssh {
	const char *host;
	pid_t pid;  /* 0 once it has been waited for */
	int input;  /* to the far end's standard input; -1 with a terminal */
	int output; /* from its standard output */
};

#define SSH_INIT                                                                                   \
	{                                                                                          \
		.input = -1, .output = -1                                                          \
	}

/*
 * Run perfmonctl with `words` on the host. With `terminal`, ssh reads ours and gives the far end
 * one. ssh ignores SIGINT and SIGQUIT, so that Ctrl-C leaves it to carry a last answer, and it is
 * terminated if we die. $PERFMON_SSH and $PERFMON_REMOTE_PROGRAM replace the two commands.
 */
int ssh_start(struct ssh *ssh, const char *host, const struct strv *words, bool terminal,
	      struct error *err);
/*
 * Append the far end's output, up to its first NUL, to `text`. That includes whatever the login
 * scripts print. If there is no NUL, pass the text to stderr and explain why ssh ended.
 */
int ssh_await(struct ssh *ssh, struct buffer *text, struct error *err);
/* Close both ends, and give ssh's exit status, or 128 + its signal. */
int ssh_wait(struct ssh *ssh);
/* End it, if it still runs. */
void ssh_clear(struct ssh *ssh);

/* A connection through perfmonctl bridge. `socket`, a path on the host, may be NULL. */
int ssh_connect(const char *host, const char *socket, bool may_be_private,
		struct connection **ret_connection, struct error *err);

/* Append the word so that sh, bash, zsh, fish and (but for a newline) csh read it back whole. */
void shell_quote(struct buffer *out, const char *word);
