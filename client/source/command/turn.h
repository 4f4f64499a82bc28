/* --exclusive: a turn on the machine, among those who ask the daemon for one. */
#pragma once

#include "client/source/daemon/address.h"

/*
 * Wait for the turn, and log the place in the queue meanwhile. It lasts until *ret_turn is freed.
 * With no daemon there is no queue: *ret_turn stays NULL, and a warning is added.
 */
int turn_take(const struct address *address, struct connection **ret_turn, struct strv *warnings,
	      struct error *err);
/* Add a warning if the daemon has ended the turn. `turn` may be NULL. */
void turn_check(struct connection *turn, struct strv *warnings);
