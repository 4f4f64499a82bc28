/* The calls that wait on one session: watchers of its intervals, and those who want its totals. */
#pragma once

#include "daemon/api/connection.h"
#include "daemon/session/session.h"

enum watcher_kind {
	WATCH_TOTALS,
	WATCH_INTERVALS,
	WATCH_UNTIL_CALL, /* its next call stops the session */
};

struct watchers {
	LIST_HEAD(, watcher) watchers;
	struct session *session;
	void (*stop)(void *userdata, const struct peer *caller); /* stop the session */
	void *userdata;

	size_t batch_size; /* as in Start; 0 for none */
	struct slice **batch;
	size_t n_batched;
};

void watchers_clear(struct watchers *watchers);

/* A watcher first gets the intervals so far. One that hangs up leaves by itself. */
void watchers_add(struct watchers *watchers, struct connection *connection, enum watcher_kind kind);
/* Send an interval to every watcher. For one that is behind, it is merged with those before. */
void watchers_send_interval(struct watchers *watchers, const struct slice *interval);
/* Send everyone what is left, then the totals as their last reply. */
void watchers_send_totals(struct watchers *watchers, const struct result *result);
bool watchers_are_gone(const struct watchers *watchers);
