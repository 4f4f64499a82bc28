#include "daemon/api/hosted.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/api/audit.h"
#include "daemon/api/checkpoints.h"
#include "daemon/api/retention.h"
#include "daemon/api/service.h"
#include "daemon/api/share.h"
#include "daemon/api/survival.h"
#include "daemon/pmu/kernel.h"
#include "daemon/policy/machine.h"

struct hosted {
	LIST_ENTRY(hosted) link;
	struct id id;
	struct peer owner;
	struct session *session;
	struct watchers watchers;
	struct checkpoints checkpoints;
	struct retention retention;
	struct survival survival;

	bool is_announced; /* Start has been answered */
	bool is_collected; /* somebody has had the totals */
	struct result *last_read;
	uint64_t next_checkpoint_ns;
	struct work attaching; /* the next step of opening its counters */
	struct event *timer, *fd_events[SESSION_WATCHED_FDS];
};

static LIST_HEAD(, hosted) all_hosted;

static void hosted_free(struct hosted *h)
{
	LIST_REMOVE(h, link);
	share_cancel(&h->attaching);
	service_event_free(&h->timer);
	FOREACH(event, &h->fd_events[0], SESSION_WATCHED_FDS)
		service_event_free(event);
	watchers_clear(&h->watchers);
	session_free(h->session);
	survival_clear(&h->survival);
	retention_end(&h->retention);
	result_free(h->last_read);
	free(h->checkpoints.failure);
	free(h);
}

static void hand_over(struct hosted *h)
{
	if (session_state(h->session) == SESSION_RUNNING)
		survival_update(&h->survival,
				&(struct lease){ h->id, h->owner, h->retention.until_ns },
				h->session);
}

static uint64_t checkpoint_deadline(const struct hosted *h)
{
	bool has_use = h->checkpoints.saving == SAVING_PENDING || h->survival.spec;

	return has_use && !h->checkpoints.is_writing ? h->next_checkpoint_ns : NEVER;
}

static void settle_running(struct hosted *h, uint64_t now_ns)
{
	uint64_t interval_ns = settings.numbers[CHECKPOINT_INTERVAL];

	/* Whoever gets the id of a leased session will find it again, whatever happens to us. */
	if (h->next_checkpoint_ns == 0)
		h->next_checkpoint_ns = h->retention.lease_ns > 0 ? now_ns : now_ns + interval_ns;
	if (now_ns >= checkpoint_deadline(h)) {
		/* With intervals, the last tick's reading serves, and they add up to the totals. */
		if (!session_has_intervals(h->session))
			session_refresh(h->session);
		h->next_checkpoint_ns = now_ns + interval_ns;
		hand_over(h);
		checkpoints_write(&h->checkpoints);
	}
	event_priority_set(h->timer, PRIORITY_TICK);
	service_timer_set(h->timer, MIN(session_deadline(h->session), checkpoint_deadline(h)));
}

static void settle_ended(struct hosted *h)
{
	checkpoints_write(&h->checkpoints);
	if (h->checkpoints.is_writing) {
		event_del(h->timer);
		return;
	}

	/* Only now, so that a kill before the commit loses nothing. */
	survival_cancel(&h->survival);
	if (!watchers_are_gone(&h->watchers)) {
		AUTO(result) struct result *result = hosted_result(h);

		watchers_send_totals(&h->watchers, result);
		h->is_collected = true;
	}
	if (h->is_collected) {
		interval_log_clear(session_interval_log(h->session));
		retention_retire(&h->retention, session_bytes(h->session));
	}
	/* From now on the store answers for it. */
	if (!h->retention.holder && h->checkpoints.saving == SAVING_DONE)
		h->retention.until_ns = 0;
	service_timer_set(h->timer, h->retention.until_ns);
}

static void on_noticed(int fd, short what, void *userdata)
{
	struct hosted *h = userdata;

	session_notice(h->session);
	hosted_settle(h);
}

/* The descriptors that the session lets go of are not closed before the callback returns. */
static void follow_descriptors(struct hosted *h)
{
	int fds[SESSION_WATCHED_FDS];

	session_watched_fds(h->session, fds);
	for (size_t i = 0; i < SESSION_WATCHED_FDS; i++) {
		if (fds[i] < 0) {
			service_event_free(&h->fd_events[i]);
		} else if (!h->fd_events[i]) {
			h->fd_events[i] =
				service_event(fds[i], EV_READ | EV_PERSIST, on_noticed, h);
			event_add(h->fd_events[i], NULL);
		}
	}
}

static void announce(struct hosted *h)
{
	SCOPED(strv) struct strv warnings = { 0 };
	struct json_writer *w = connection_begin(h->retention.holder, false);

	if (h->checkpoints.failure)
		strv_add_once(
			&warnings,
			"this session cannot be stored for now, so stop it before its lease ends to get its totals: %s",
			h->checkpoints.failure);
	if (h->survival.obstacle)
		strv_add_once(&warnings,
			      "this session will not survive a restart of the daemon, since %s",
			      h->survival.obstacle);
	h->is_announced = true;
	jw_string(w, "id", h->id.text);
	if (warnings.n > 0)
		jw_strv(w, "warnings", &warnings);
	connection_reply(h->retention.holder);
	audit_started(&h->owner, h->id.text, session_title(h->session));
}

void hosted_settle(struct hosted *h)
{
	enum session_state state = session_state(h->session);

	if (state == SESSION_OPENING) {
		service_timer_set(h->timer, session_deadline(h->session));
		return;
	}
	if (state == SESSION_RUNNING)
		settle_running(h, kernel.now_ns());
	else
		settle_ended(h);

	if (!h->is_announced && !h->checkpoints.is_writing)
		announce(h);
	/* Last, since a client is waiting for the rest. */
	follow_descriptors(h);
}

static void tick(void *userdata)
{
	struct hosted *h = userdata;
	struct error err = { 0 };

	if (session_tick(h->session, &err) < 0) {
		connection_fail(h->retention.holder, &err);
		hosted_free(h);
	} else {
		hosted_settle(h);
	}
}

static void on_timer(int fd, short what, void *userdata)
{
	struct hosted *h = userdata;
	enum session_state state = session_state(h->session);

	if (state == SESSION_OPENING)
		share_submit(&h->attaching);
	else if (state == SESSION_ENDED && !h->checkpoints.is_writing &&
		 kernel.now_ns() >= h->retention.until_ns)
		hosted_free(h);
	else
		tick(h);
}

static void on_written(void *h)
{
	hosted_settle(h);
}

static void on_retention_changed(void *userdata)
{
	struct hosted *h = userdata;

	if (h->retention.lease_ns > 0)
		session_expire_at(h->session, h->retention.until_ns);
	else
		session_end(h->session, END_STOPPED);
	hand_over(h);
	hosted_settle(h);
}

static void on_interval(void *userdata, const struct slice *interval)
{
	watchers_send_interval(&((struct hosted *)userdata)->watchers, interval);
}

static struct hosted *hosted_new(struct id id, const struct peer *owner,
				 const struct start_spec *spec, struct connection *holder)
{
	struct hosted *h = NEW(struct hosted);

	*h = (struct hosted){
		.id = id,
		.owner = *owner,
		.watchers.batch_size = spec->batch_size,
		.checkpoints = { .id = id,
				 .owner = &h->owner,
				 .written = on_written,
				 .userdata = h,
				 .saving = spec->no_save ? SAVING_NEVER : SAVING_PENDING },
		.retention = { .holder = holder,
			       .account = account_of(owner->uid),
			       .lease_ns = spec->lease_seconds * NS_PER_S,
			       .changed = on_retention_changed,
			       .userdata = h },
		.attaching = { .run = tick, .userdata = h, .uid = owner->uid },
		.timer = service_event(-1, 0, on_timer, h),
	};
	LIST_INSERT_HEAD(&all_hosted, h, link);
	survival_begin(&h->survival, spec, h->retention.account);
	return h;
}

int hosted_start(struct connection *connection, struct request *request, struct error *err)
{
	const struct start_spec *spec = &request->start;
	const struct peer *peer = connection_peer(connection);

	if (machine.is_private && spec->lease_seconds > 0) {
		error_fill(err, ERROR_NOT_ALLOWED, "",
			   "a private daemon ends with its client, so no session can outlive it");
		return error_advise(
			err, -EACCES,
			"use attach, or ask an administrator to install the perfmond service");
	}

	struct hosted *h = hosted_new(id_new(), peer, spec, connection);
	int r = retention_begin(&h->retention, err);
	if (r == 0)
		r = session_new(spec, peer, request->pidfd, on_interval, h, &h->session, err);
	if (r == 0)
		r = retention_charge(&h->retention, plan_bytes(session_plan(h->session)), err);
	if (r == 0)
		r = session_tick(h->session, err);
	if (r < 0) {
		hosted_free(h);
		return r;
	}
	h->watchers.session = h->checkpoints.session = h->session;
	hosted_settle(h);
	return 0;
}

static struct hosted *find_by_id(const char *id)
{
	struct hosted *h;

	LIST_FOREACH(h, &all_hosted, link)
		if (streq(h->id.text, id))
			return h;
	return NULL;
}

static int restore_hosted(struct handover *handover, struct saved *saved, struct error *err)
{
	SCOPED(start_spec) struct start_spec spec = { 0 };
	struct lease lease;

	int r = survival_read(saved, &lease, &spec, err);
	if (r < 0)
		return r;
	/* A kill fell between storing a session anew and withdrawing it. Either copy will do. */
	if (find_by_id(lease.id.text))
		return -EEXIST;

	struct hosted *h = hosted_new(lease.id, &lease.owner, &spec, NULL);
	r = retention_begin(&h->retention, err);
	if (r == 0)
		r = session_restore(&spec, &lease.owner, saved, on_interval, h, &h->session, err);
	if (r == 0)
		r = retention_charge(&h->retention, plan_bytes(session_plan(h->session)), err);
	if (r < 0) {
		hosted_free(h);
		return error_prefix(err, r, "%s", lease.id.text);
	}
	h->watchers.session = h->checkpoints.session = h->session;
	h->is_announced = true;
	h->survival.handover = *handover;
	h->retention.until_ns = MIN(lease.until_ns, kernel.now_ns() + h->retention.lease_ns);
	session_expire_at(h->session, h->retention.until_ns);
	session_notice(h->session);
	tick(h);
	return 0;
}

void hosted_restore_all(void)
{
	struct handover handover;
	struct saved saved;
	struct error err;

	while (handover_next(&handover, &saved)) {
		int r = restore_hosted(&handover, &saved, &err);

		if (r < 0)
			handover_withdraw(&handover);
		if (r < 0 && r != -EEXIST)
			log_warning("a session of the last daemon stays interrupted: %s",
				    err.message);
		FOREACH(fd, saved.fds, saved.n_fds)
			close_fd(fd);
		saved_clear(&saved);
	}
}

/* Counts of CPUs are for those who may count CPUs now, not for whoever once could. */
static bool is_visible(const struct hosted *h, const struct peer *peer)
{
	return h->is_announced && policy_may_see(peer->uid, h->owner.uid) &&
	       (session_plan(h->session)->target_kind == TARGET_PROCESS ||
		policy_is_system_wide(peer));
}

struct hosted *hosted_find(const char *id, const struct peer *peer)
{
	struct hosted *h = find_by_id(id);

	return h && is_visible(h, peer) ? h : NULL;
}

void hosted_list(const struct peer *peer, struct entries *into)
{
	uint64_t now_ns = kernel.now_ns();
	struct hosted *h;

	LIST_FOREACH(h, &all_hosted, link) {
		const struct retention *kept = &h->retention;
		bool is_settled = h->is_collected || h->checkpoints.saving == SAVING_UNDER_WAY ||
				  h->checkpoints.saving == SAVING_DONE;

		if (!is_visible(h, peer) || (session_state(h->session) == SESSION_ENDED &&
					     (is_settled || kept->lease_ns == 0)))
			continue;

		struct entry *entry = PUSH(into->items, into->n);
		entry->id = xstrdup(h->id.text);
		entry->owner_uid = h->owner.uid;
		entry->lease_s = kept->lease_ns / NS_PER_S;
		entry->lease_left_s =
			kept->holder
				? entry->lease_s
				: howmany(kept->until_ns - MIN(now_ns, kept->until_ns), NS_PER_S);
		session_describe(h->session, entry);
	}
}

size_t hosted_count_running(void)
{
	const struct hosted *h;
	size_t n = 0;

	LIST_FOREACH(h, &all_hosted, link)
		n += session_state(h->session) != SESSION_ENDED;
	return n;
}

bool hosted_is_driven_by(const struct hosted *h, struct connection *connection)
{
	return h->retention.holder ? connection == h->retention.holder
				   : connection_peer(connection)->uid == h->owner.uid;
}

struct result **hosted_last_read(struct hosted *h, const struct connection *connection)
{
	return connection == h->retention.holder ? &h->last_read : NULL;
}

struct session *hosted_session(const struct hosted *h)
{
	return h->session;
}

struct result *hosted_result(const struct hosted *h)
{
	struct result *result = session_result(h->session);

	if (h->checkpoints.saving == SAVING_DONE)
		result->id = xstrdup(h->id.text);
	if (h->checkpoints.saving == SAVING_FAILED)
		strv_add_once(&result->warnings, "the result was not saved: %s",
			      h->checkpoints.failure);
	return result;
}

/* Whether root is about to change another user's session, of which the result must tell. */
static bool is_interference(const struct hosted *h, const struct peer *caller)
{
	return caller->uid != h->owner.uid && session_state(h->session) == SESSION_RUNNING;
}

void hosted_set_paused(struct hosted *h, const struct peer *caller, bool paused)
{
	if (session_is_paused(h->session) == paused)
		return;
	if (is_interference(h, caller))
		session_warn(
			h->session,
			paused ? "root paused this session; what happened during the pause is left out"
			       : "root resumed this session");
	session_set_paused(h->session, paused);
	hand_over(h);
}

int hosted_mark(struct hosted *h, const char *region, bool is_end, struct error *err)
{
	if (session_state(h->session) != SESSION_RUNNING)
		return id_not_found(h->id.text, err);

	int r = session_mark(h->session, region, is_end, err);
	hand_over(h);
	return r;
}

void hosted_stop(struct hosted *h, const struct peer *caller)
{
	if (is_interference(h, caller))
		session_warn(h->session, "root stopped this session");
	session_end(h->session, END_STOPPED);
}

static void stop_for_watcher(void *h, const struct peer *caller)
{
	hosted_stop(h, caller);
	hosted_settle(h);
}

void hosted_join(struct hosted *h, struct connection *connection, enum watcher_kind kind)
{
	h->watchers.stop = stop_for_watcher;
	h->watchers.userdata = h;
	watchers_add(&h->watchers, connection, kind);
	hosted_settle(h);
}

void hosted_interrupt_all(void)
{
	for (struct hosted *h = LIST_FIRST(&all_hosted), *next; h; h = next) {
		next = LIST_NEXT(h, link);
		if (session_state(h->session) == SESSION_OPENING) {
			hosted_free(h);
		} else if (h->survival.spec && session_state(h->session) == SESSION_RUNNING) {
			/* If this is a stop, the checkpoint will be the result. */
			session_flush(h->session);
			h->next_checkpoint_ns = 0;
			hosted_settle(h);
		} else {
			session_end(h->session, END_INTERRUPTED);
			hosted_settle(h);
		}
	}
}

void hosted_free_all(void)
{
	for (struct hosted *h = LIST_FIRST(&all_hosted), *next; h; h = next) {
		next = LIST_NEXT(h, link);
		hosted_free(h);
	}
}
