/*
 * A blocking Varlink connection to a daemon. address.h makes one.
 *
 * A call may take any time, but no wait outlasts a daemon that hangs: after some silence the daemon
 * is tried on a second connection, and counts as gone if it does not answer there either.
 */
#pragma once

#include <sys/types.h>

#include "common/base/cleanup.h"
#include "common/wire/varlink.h"

struct connection;

/*
 * Takes over the socket. `child`, unless 0, serves it, and is waited for when it is closed.
 * `socket` is where the same daemon listens, or NULL if that is on another machine.
 */
struct connection *connection_new(int fd, pid_t child, const char *socket);
void connection_free(struct connection *connection);
DEFINE_AUTO(connection)

/* Begin a call to a method of io.perfmond.Counters, and give the writer of its parameters. */
struct json_writer *connection_begin_call(struct connection *connection, const char *method,
					  bool more);
/* The same, for the methods that take an id alone. */
void connection_begin_call_id(struct connection *connection, const char *method, const char *id);
/* Send the call, with a descriptor unless `fd` is -1. Calls may be sent ahead of their replies. */
int connection_send_call(struct connection *connection, int fd, struct error *err);
/* In place of that, its text, for another process to send. It lasts until the next call begins. */
const char *connection_end_call(struct connection *connection);
/*
 * Wait for the next reply, which replaces *reply. -EREMOTEIO: the daemon answered with an error.
 * -ECONNRESET: it has gone.
 */
int connection_receive(struct connection *connection, struct varlink_message *reply,
		       struct error *err);
/* Returns 1 once a whole reply has come, 0 once a signal has been caught, or a negative errno. */
int connection_wait(struct connection *connection, struct error *err);
/* Wait for the next reply, and give its text without taking it. connection_skip then may. */
int connection_peek(struct connection *connection, const char **ret_text, struct error *err);
void connection_skip(struct connection *connection);
/* Send, and receive one reply. `reply` may be NULL. */
int connection_call(struct connection *connection, struct varlink_message *reply,
		    struct error *err);
/* The same, for the methods that take an id alone. */
int connection_call_id(struct connection *connection, const char *method, const char *id,
		       struct varlink_message *reply, struct error *err);
/* 0, or an error that blames the daemon, after decoding a reply with `r`. */
int connection_check_reply(const struct json_reader *r);

/* From now on, a daemon that is silent for this long counts as gone, with no second try. */
void connection_limit_wait(struct connection *connection, unsigned seconds);
/* For a caller that polls by itself, after CONNECTION_QUIET_MS: 0, or -ECONNRESET if it hangs. */
#define CONNECTION_QUIET_MS 10000
int connection_check_daemon(struct connection *connection, struct error *err);

/* Where our children can reach the daemon: an absolute path or "@NAME". NULL through ssh. */
const char *connection_socket(const struct connection *connection);
/* For poll. A reply that is already buffered does not make the socket readable. */
int connection_fd(const struct connection *connection);
bool connection_has_reply(const struct connection *connection);
