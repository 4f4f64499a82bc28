/*
 * How long a session is kept, and what its owner is charged meanwhile. It is held by the connection
 * that started it, then by its lease. Stop may be repeated, so an ended session stays for a while.
 */
#pragma once

#include "daemon/api/connection.h"
#include "daemon/policy/quota.h"

struct retention {
	struct close_hook close_hook;
	struct connection *holder; /* NULL once it has closed */
	struct account *account;
	uint64_t lease_ns;
	void (*changed)(void *userdata); /* the holder has closed, or has too many others to keep */
	void *userdata;

	uint64_t until_ns;
	uint64_t slots, bytes; /* its charge: a session until its totals are fetched, and memory */
};

/* With the fields above `until_ns` set. Call retention_end even if it fails. */
int retention_begin(struct retention *retention, struct error *err);
/* Charge this much memory, in place of any before. */
int retention_charge(struct retention *retention, size_t bytes, struct error *err);
/* The totals have been fetched: from now on the session costs only `bytes`. */
void retention_retire(struct retention *retention, size_t bytes);
void retention_end(struct retention *retention);
