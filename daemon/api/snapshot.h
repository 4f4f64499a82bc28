/* A session as it stands, copied so that another thread can turn it into JSON and store it. */
#pragma once

#include "daemon/session/session.h"
#include "daemon/store/store.h"

/* How much of a session's history the store has. Zeroed, none. */
struct stored_mark {
	size_t n_intervals;
	unsigned halvings;
};

struct snapshot {
	struct store_write write;
	struct plan *plan;
	struct part_labels labels;
	struct slice **intervals; /* those that the store lacks */
	size_t n_intervals;
};

/* A checkpoint if the session still runs. Moves the mark; zero it if the write then fails. */
void snapshot_take(struct snapshot *snapshot, struct session *session, struct id id, uid_t owner,
		   struct stored_mark *mark);
/* On the store's thread. */
int snapshot_store(struct snapshot *snapshot, struct store *store, struct error *err);
/* On the loop's thread again. */
void snapshot_clear(struct snapshot *snapshot);
