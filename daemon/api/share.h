/*
 * Shares the daemon's time among users, however many connections each has. Users take turns, one
 * piece of work each. A piece cannot be interrupted, so while others are active, a long one is
 * followed by a rest in proportion.
 */
#pragma once

#include <stdint.h>
#include <sys/queue.h>
#include <sys/types.h>

/* Put it in a struct that holds its data, with the first three fields set. */
struct work {
	void (*run)(void *userdata); /* from the loop; it may free this struct */
	void *userdata;
	uid_t uid;

	TAILQ_ENTRY(work) link;
	struct share *share; /* NULL unless it is waiting */
};

/* Neither does anything if it has been done already. */
void share_submit(struct work *work);
void share_cancel(struct work *work);
/* Count CPU time that another thread has spent on the user. */
void share_charge(uid_t uid, uint64_t cpu_ns);
/* When no work is waiting. */
void shares_forget(void);
