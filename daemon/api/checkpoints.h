/*
 * Storing one session: a checkpoint now and then while it runs, and its result when it has ended.
 * Each write is a copy, which the store's thread turns into JSON.
 */
#pragma once

#include "daemon/session/session.h"
#include "daemon/store/store.h"

enum saving {
	SAVING_NEVER,
	SAVING_PENDING,
	SAVING_UNDER_WAY, /* of the result */
	SAVING_DONE,
	SAVING_FAILED,
};

struct checkpoints {
	struct session *session;
	struct id id;
	const struct peer *owner;
	void (*written)(void *userdata); /* a write is over, for better or worse */
	void *userdata;

	enum saving saving;
	bool is_writing; /* until that is over, this struct must stay */
	char *failure;   /* why the last write failed, or NULL */

	/* How much of the session's interval log the store has. */
	size_t n_intervals;
	bool has_open_interval; /* after those, one that has grown since */
	unsigned halvings;
};

/* Begin to write what is due: a checkpoint, or an ended session's result. One write at a time. */
void checkpoints_write(struct checkpoints *checkpoints);
