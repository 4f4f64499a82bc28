/* Keeps what the next daemon needs of a leased session up to date in the descriptor store. */
#pragma once

#include "daemon/api/handover.h"
#include "daemon/session/session.h"
#include "daemon/store/store.h"

/* Zeroed, the session ends with this daemon. */
struct survival {
	char *spec; /* the parameters of Start, for as long as the session is to survive */
	struct account *account;
	struct handover handover;
	const char *obstacle; /* why it will not, in spite of its lease and a descriptor store */
};

/* Whose a session is, and until when. */
struct lease {
	struct id id;
	struct peer owner;
	uint64_t until_ns; /* NEVER while its connection lasts */
};

void survival_begin(struct survival *survival, const struct start_spec *spec,
		    struct account *account);
/* Call it at each checkpoint, and after each change that the counters would not tell of. */
void survival_update(struct survival *survival, const struct lease *lease,
		     const struct session *session);
/* Read what an update has saved ahead of the session, for session_restore to go on from. */
int survival_read(struct saved *saved, struct lease *ret_lease, struct start_spec *into,
		  struct error *err);
/* The session is not to survive after all. */
void survival_cancel(struct survival *survival);
/* What is in the descriptor store stays there. */
void survival_clear(struct survival *survival);
