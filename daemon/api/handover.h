/*
 * Leaves a session with systemd's descriptor store, for the daemon that follows this one.
 *
 * systemd gets one socket for each session, with the session's descriptors queued in it. Storing
 * them singly would cost PID 1 quadratic time, lose their order, and merge those that sessions
 * share. The first is a memfd with the state, which is updated without a word to systemd.
 */
#pragma once

#include "daemon/pmu/saved.h"

/* Zeroed, nothing has been left. */
struct handover {
	char name[32]; /* in the descriptor store; empty if it is not there */
	int state_fd;
	uint64_t offset, size; /* of the state in force */
	uint64_t n_fds, reopenings;
};

/* Whether there is a descriptor store. */
bool handover_is_offered(void);
/* Leave this state, in place of any before. A kill at any moment leaves one of them whole. */
int handover_put(struct handover *handover, const struct saved *saved);
/* Take it out of the descriptor store. */
void handover_withdraw(struct handover *handover);
/* Forget it, and leave it there. */
void handover_close(struct handover *handover);

/* Take over a descriptor that systemd has passed, if it is one of these. */
bool handover_accept(int fd, const char *name);
/*
 * Unpack the next of them, or return false. The caller owns the descriptors in *ret_saved, which
 * has failed if it cannot be read.
 */
bool handover_next(struct handover *ret_handover, struct saved *ret_saved);
