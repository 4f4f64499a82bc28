/* The calls that wait on one session: watchers of its intervals, and those who want its totals. */
#pragma once

#include "daemon/api/connection.h"
#include "daemon/session/session.h"

enum seat_kind {
	SEAT_TOTALS,
	SEAT_WATCH,
	SEAT_WATCH_UNTIL_CALL, /* its next call stops the session */
};

struct audience {
	LIST_HEAD(, seat) seats;
	struct session *session;
	void (*stop)(void *userdata); /* stop the session */
	void *userdata;
};

/* A watcher first gets the intervals so far. One that hangs up leaves by itself. */
void audience_seat(struct audience *audience, struct connection *connection, enum seat_kind kind);
/* Send an interval to every watcher. For one that is behind, it is merged with those before. */
void audience_show(struct audience *audience, const struct slice *interval);
/* Send everyone what is left, then the totals as their last reply. */
void audience_conclude(struct audience *audience, const struct result *result);
bool audience_is_empty(const struct audience *audience);
