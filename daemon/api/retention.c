#include "daemon/api/retention.h"

#include "common/base/clock.h"
#include "daemon/pmu/kernel.h"

/* Retired sessions stay: this many for each connection, and without one for this long. */
#define KEPT_PER_CONNECTION 16
#define KEPT_NS (60 * NS_PER_S)

static void on_holder_closed(struct close_hook *hook)
{
	struct retention *r = (struct retention *)hook;

	r->holder = NULL;
	r->until_ns = MIN(r->until_ns, kernel.now_ns() + r->lease_ns);
	r->changed(r->userdata);
}

int retention_begin(struct retention *r, struct error *err)
{
	r->until_ns = NEVER;
	r->close_hook.closed = on_holder_closed;
	if (r->holder)
		LIST_INSERT_HEAD(connection_close_hooks(r->holder), &r->close_hook, link);
	return quota_resize(r->account, MAX_SESSIONS_PER_USER, &r->slots, 1, err);
}

int retention_charge(struct retention *r, size_t bytes, struct error *err)
{
	return quota_resize(r->account, MAX_BUFFERED_PER_USER, &r->bytes, bytes, err);
}

/* Hooks are listed newest first. */
static void release_oldest(struct connection *holder)
{
	struct close_hook *hook;
	size_t kept = 0;

	LIST_FOREACH(hook, connection_close_hooks(holder), link) {
		struct retention *r = (struct retention *)hook;

		if (hook->closed == on_holder_closed && r->slots == 0 && r->until_ns > 0 &&
		    ++kept > KEPT_PER_CONNECTION) {
			r->until_ns = 0;
			r->changed(r->userdata);
		}
	}
}

void retention_retire(struct retention *r, size_t bytes)
{
	if (!r->holder)
		r->until_ns = MIN(r->until_ns, kernel.now_ns() + KEPT_NS);
	if (r->slots == 0)
		return;

	if (retention_charge(r, bytes, &(struct error){ 0 }) < 0)
		r->until_ns = 0;
	quota_resize(r->account, MAX_SESSIONS_PER_USER, &r->slots, 0, NULL);
	if (r->holder)
		release_oldest(r->holder);
}

void retention_end(struct retention *r)
{
	if (r->holder)
		LIST_REMOVE(&r->close_hook, link);
	quota_release(r->account, MAX_SESSIONS_PER_USER, r->slots);
	quota_release(r->account, MAX_BUFFERED_PER_USER, r->bytes);
}
