/*
 * Opening counters on every thread of a live process, each exactly once, a slice at a time.
 *
 * A thread that is born after its creator's counters were opened inherits them, and must not get
 * its own; one that is born before must. While threads come and go, listings cannot tell which is
 * which. So a target whose listing changes is attached again, with the kernel's record of births.
 */
#pragma once

#include "daemon/policy/quota.h"
#include "daemon/session/counters.h"
#include "daemon/session/profiler.h"
#include "daemon/session/sentinel.h"

struct attach;

/*
 * What it is given must outlive it. *descriptors is the session's charge on the account. The
 * sentinel of a held process may be opened with its counters, which saves a round trip.
 */
struct attach *attach_new(struct target *target, const struct peer *peer, struct counters *counters,
			  struct sentinel *sentinel, struct account *account,
			  uint64_t *descriptors);
/* Give each thread to the profiler too, which may be NULL. Before the first step. */
void attach_set_profiler(struct attach *attach, struct profiler *profiler);
void attach_free(struct attach *attach);

/* Work for about a millisecond. Returns 1 and when to go on, 0 when done, or a negative errno. */
int attach_step(struct attach *attach, uint64_t *ret_next_ns, struct error *err);
/* Once done: warn of each kind of task that is not counted. Returns whether there is any. */
bool attach_report_missed(const struct attach *attach, struct strv *warnings);
