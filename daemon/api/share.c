#include "daemon/api/share.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "daemon/api/service.h"
#include "daemon/pmu/kernel.h"

#define FREE_NS NS_PER_MS /* so much of each piece of work costs no rest */
/* How long a user counts as active after one: also while waiting for a worker that parses 4 MB. */
#define ACTIVE_NS NS_PER_S
#define REST_PER_OTHER_USER 3 /* times the length of the work */

struct share {
	LIST_ENTRY(share) link;
	uid_t uid;
	TAILQ_HEAD(, work) waiting;
	struct event *turn; /* libevent runs active events in order, which makes the round */
	uint64_t active_until_ns, rest_until_ns;
};

static LIST_HEAD(, share) shares;
static const struct share *running;

static unsigned count_active_others(const struct share *share, uint64_t now_ns)
{
	const struct share *other;
	unsigned n = 0;

	LIST_FOREACH(other, &shares, link)
		n += other != share && now_ns < other->active_until_ns;
	return n;
}

static void add_rest(struct share *share, uint64_t cpu_ns)
{
	uint64_t now_ns = kernel.now_ns();

	if (cpu_ns > FREE_NS)
		share->rest_until_ns = MAX(share->rest_until_ns, now_ns) +
				       (cpu_ns - FREE_NS) * REST_PER_OTHER_USER *
					       count_active_others(share, now_ns);
}

static void on_turn(int fd, short what, void *userdata)
{
	struct share *share = userdata;
	struct work *work = TAILQ_FIRST(&share->waiting);
	uint64_t now_ns = kernel.now_ns();
	bool is_alone = count_active_others(share, now_ns) == 0;

	if (is_alone)
		share->rest_until_ns = 0;
	if (!work)
		return;
	if (now_ns < share->rest_until_ns) {
		service_timer_set(share->turn, MIN(share->rest_until_ns, now_ns + ACTIVE_NS));
		return;
	}

	uint64_t before_ns = is_alone ? 0 : worker_thread_cpu_ns();
	share_cancel(work);
	running = share;
	work->run(work->userdata);
	running = NULL;
	if (!is_alone)
		add_rest(share, worker_thread_cpu_ns() - before_ns);
	share->active_until_ns = kernel.now_ns() + ACTIVE_NS;
	if (!TAILQ_EMPTY(&share->waiting)) {
		event_active(share->turn, 0, 0);
		/* Look for the others' calls first. */
		if (!is_alone)
			event_base_loopcontinue(service.loop);
	}
	service_tidy();
}

static void share_free(struct share *share)
{
	LIST_REMOVE(share, link);
	service_event_free(&share->turn);
	free(share);
}

/* On the way, it frees the shares that have fallen idle. */
static struct share *share_of(uid_t uid)
{
	uint64_t now_ns = kernel.now_ns();
	struct share *share, *next;

	for (share = LIST_FIRST(&shares); share; share = next) {
		next = LIST_NEXT(share, link);
		if (share->uid == uid)
			return share;
		if (share != running && TAILQ_EMPTY(&share->waiting) &&
		    now_ns >= MAX(share->active_until_ns, share->rest_until_ns))
			share_free(share);
	}

	share = NEW(struct share);
	share->uid = uid;
	share->turn = service_event(-1, 0, on_turn, share);
	TAILQ_INIT(&share->waiting);
	LIST_INSERT_HEAD(&shares, share, link);
	return share;
}

void share_submit(struct work *work)
{
	if (work->share)
		return;
	work->share = share_of(work->uid);
	if (TAILQ_EMPTY(&work->share->waiting) && work->share != running)
		event_active(work->share->turn, 0, 0);
	TAILQ_INSERT_TAIL(&work->share->waiting, work, link);
}

void share_cancel(struct work *work)
{
	if (work->share)
		TAILQ_REMOVE(&work->share->waiting, work, link);
	work->share = NULL;
}

void share_charge(uid_t uid, uint64_t cpu_ns)
{
	add_rest(share_of(uid), cpu_ns);
}

void shares_forget(void)
{
	for (struct share *share = LIST_FIRST(&shares), *next; share; share = next) {
		next = LIST_NEXT(share, link);
		share_free(share);
	}
}
