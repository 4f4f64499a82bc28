/*
 * A session in the daemon's care: its id, its owner, and the timer that drives it, its checkpoints
 * and its retention. It is freed from the loop, and never while it has a watcher.
 */
#pragma once

#include "daemon/api/watchers.h"
#include "daemon/session/session.h"

struct hosted;

/* Serve a call of Start. The reply follows once the counters are open. */
int hosted_start(struct connection *connection, struct request *request, struct error *err);
/* The session with that id, if the peer may see it; otherwise NULL. */
struct hosted *hosted_find(const char *id, const struct peer *peer);
/*
 * Append the sessions that the peer may see, newest first: those that run, and leased ones that
 * have ended with their totals neither stored nor fetched.
 */
void hosted_list(const struct peer *peer, struct entries *into);
size_t hosted_count_running(void);

/* Whether it is the connection that started it or, once that has closed, one of its owner's. */
bool hosted_is_driven_by(const struct hosted *hosted, struct connection *connection);
/* Where to keep what ReadNumbers last sent whole. NULL unless this connection started it. */
struct result **hosted_last_read(struct hosted *hosted, const struct connection *connection);
struct session *hosted_session(const struct hosted *hosted);
/* The totals so far, with the id once they are stored, or the reason that they are not. */
struct result *hosted_result(const struct hosted *hosted);
/* Do what the last change to the session calls for: set timers, store it, tell its watchers. */
void hosted_settle(struct hosted *hosted);
void hosted_set_paused(struct hosted *hosted, const struct peer *caller, bool paused);
int hosted_mark(struct hosted *hosted, const char *region, bool is_end, struct error *err);
/* hosted_join or hosted_settle must follow. */
void hosted_stop(struct hosted *hosted, const struct peer *caller);
/* Have the connection's call answered with the totals, once they are final and stored. */
void hosted_join(struct hosted *hosted, struct connection *connection, enum watcher_kind kind);

/* Go on with the sessions that the last daemon has handed over. */
void hosted_restore_all(void);
/*
 * At the daemon's end: interrupt, drain the workers and close the connections, then free. A session
 * that is handed over is only checkpointed.
 */
void hosted_interrupt_all(void);
void hosted_free_all(void);
