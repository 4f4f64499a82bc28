/*
 * One measurement, from opening its counters to its totals. It owns no timer: whoever drives it
 * calls session_tick at session_deadline, and session_notice when a watched descriptor is ready.
 */
#pragma once

#include "common/model/result.h"
#include "daemon/pmu/saved.h"
#include "daemon/policy/quota.h"
#include "daemon/session/interval_log.h"
#include "daemon/session/plan.h"
#include "daemon/session/profiler.h"

enum session_state {
	SESSION_OPENING,
	SESSION_RUNNING,
	SESSION_ENDED,
};

struct session;

/* The interval is borrowed. */
typedef void interval_sink(void *userdata, const struct slice *interval);

/* Check the request. Opening then takes one or more ticks. `pidfd` is borrowed, or -1. */
int session_new(const struct start_spec *spec, const struct peer *peer, int pidfd,
		interval_sink *sink, void *userdata, struct session **ret_session,
		struct error *err);
void session_free(struct session *session);
DEFINE_AUTO(session)

enum session_state session_state(const struct session *session);
/* On the kernel's clock; NEVER if only a descriptor or a call can change anything. */
uint64_t session_deadline(const struct session *session);
/* Do what is due. It can fail only while opening, and the session is then of no further use. */
int session_tick(struct session *session, struct error *err);

#define SESSION_WATCHED_FDS 2
/* The descriptors to watch for reading, or -1. Each may go away, but none is replaced. */
void session_watched_fds(const struct session *session, int ret_fds[SESSION_WATCHED_FDS]);
void session_notice(struct session *session);

/* These do nothing unless it is running. */
void session_set_paused(struct session *session, bool paused);
/* Read the counters, so that the totals are those of this moment. */
void session_refresh(struct session *session);
/* End with END_EXPIRED at that time, unless something else comes first. */
void session_expire_at(struct session *session, uint64_t time_ns);
/* Read a last time, pass on the last interval, and close the counters. */
void session_end(struct session *session, enum run_end end);

/* Begin or end a call of a region. The session must be running. */
int session_mark(struct session *session, const char *region, bool is_end, struct error *err);
/* Read the counters, and close the open interval before its time. It must be running. */
void session_flush(struct session *session);
/* With each_exec, its totals start afresh from the last reading. Otherwise nothing happens. */
void session_next_run(struct session *session);
/* Add a warning to its results, once. */
void session_warn(struct session *session, const char *warning);

/* The totals as of the last reading, without intervals and without an id. Not while opening. */
struct result *session_result(const struct session *session);
/* Add the intervals so far to such a result, or a warning if they are too many. */
void session_add_intervals(const struct session *session, struct result *result);
const char *session_title(const struct session *session);
/* Fill all but the id, the owner and the lease. */
void session_describe(const struct session *session, struct entry *into);
bool session_is_paused(const struct session *session);
bool session_is_user_only(const struct session *session);
bool session_has_intervals(const struct session *session);
/* NULL unless it is by process or by function. */
const struct profiler *session_profiler(const struct session *session);
struct plan *session_plan(const struct session *session);
const struct part_labels *session_labels(const struct session *session);
struct interval_log *session_interval_log(struct session *session);
/* Roughly what an ended session keeps, apart from its intervals. */
size_t session_bytes(const struct session *session);

/* Why another daemon could not go on with this running session, or NULL. */
const char *session_obstacle_to_saving(const struct session *session);
void session_save(const struct session *session, struct saved *saved);
/* The spec and the peer are those that it began with. Its next tick takes in all since the save. */
int session_restore(const struct start_spec *spec, const struct peer *peer, struct saved *saved,
		    interval_sink *sink, void *userdata, struct session **ret_session,
		    struct error *err);
