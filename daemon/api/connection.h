/*
 * One client's socket. Calls are served one at a time, and the next is not read until the replies
 * to the last have left: a client that does not read holds up nobody but itself.
 *
 * A connection lasts at least until the call in progress has had its last reply, or was cancelled.
 * The functions here never run a hook or free the connection, so a caller may go on using it.
 */
#pragma once

#include <sys/queue.h>

#include "common/wire/varlink.h"
#include "daemon/api/request.h"
#include "daemon/policy/policy.h"

/* Takes over the socket. Returns NULL if the peer is turned away. */
struct connection *connection_open(int fd);
/* The loop ends when this connection does. */
void connection_make_vital(struct connection *connection);
/* At the daemon's end, when no call is waiting for a worker. */
void connections_close_all(void);

const struct peer *connection_peer(struct connection *connection);
/* The call in progress. */
struct request *connection_request(const struct connection *connection);

/* Begin a reply, and give the writer of its parameters. Then call connection_reply. */
struct json_writer *connection_begin(struct connection *connection, bool continues);
void connection_reply(struct connection *connection);
/* Send a whole reply, NUL included, that was made elsewhere. */
void connection_send(struct connection *connection, const struct buffer *reply, bool continues);
void connection_fail(struct connection *connection, const struct error *err);
/* Whether an earlier reply is still waiting for the client to read. */
bool connection_is_congested(const struct connection *connection);

/* For a call that waits on something other than a worker. Any may be NULL but the first. */
struct call_hooks {
	void (*cancel)(void *userdata); /* the client has gone: the call is over, without a reply */
	void (*drained)(void *userdata);   /* it is no longer congested */
	void (*next_call)(void *userdata); /* another call is arriving */
};

/* They hold until the call ends, or until they are set to NULL. */
void connection_set_hooks(struct connection *connection, const struct call_hooks *hooks,
			  void *userdata);

/* Something that must know when the connection closes. Put it in a struct that holds its data. */
struct close_hook {
	LIST_ENTRY(close_hook) link;
	void (*closed)(struct close_hook *hook); /* it has been removed by then */
};

LIST_HEAD(close_hooks, close_hook);

/* Add to it with LIST_INSERT_HEAD, and leave it with LIST_REMOVE. */
struct close_hooks *connection_close_hooks(struct connection *connection);
