/* A session that is never stored, and is read whenever its owner wants the totals so far. */
#pragma once

#include "client/source/daemon/session.h"

/* Zeroed, it is not started. */
struct meter {
	char *id;
	struct result *latest, *previous; /* the last two reads, or NULL */
};

/* `pidfd` is sent if the spec's target is one. */
int meter_start(struct meter *meter, struct connection *connection, const struct start_spec *spec,
		int pidfd, struct error *err);
int meter_read(struct meter *meter, struct connection *connection, struct error *err);
/* End the session, if there is one, and clear the meter. Only a lost connection is an error. */
int meter_stop(struct meter *meter, struct connection *connection, struct error *err);
/* Forget the session; it ends with its connection. */
void meter_clear(struct meter *meter);

/* Refuse a cgroup, which may be NULL, whose clock would not be the CPU time that it uses. */
int meter_check_cgroup(const char *cgroup, struct error *err);

/* The totals of a read. NULL for NULL. */
const struct run *meter_run(const struct result *read);
/*
 * The part of `run`, which may be NULL, that is for the same CPU and thread as `like`, or NULL.
 * The search starts at the index `hint`.
 */
const struct part *meter_same_part(const struct run *run, const struct part *like, size_t hint);
