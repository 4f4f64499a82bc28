/* The methods for users who share a machine: turns on it, and who holds how much of the daemon. */
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "daemon/api/connection.h"
#include "daemon/api/service.h"
#include "daemon/pmu/kernel.h"
#include "daemon/policy/quota.h"

/* A call of TakeTurn. The first in the queue holds the turn. */
struct turn {
	TAILQ_ENTRY(turn) link;
	struct connection *connection;
	uid_t uid;
	uint64_t asked_ns;
	size_t place, told_place;
};

static TAILQ_HEAD(turns, turn) queue = TAILQ_HEAD_INITIALIZER(queue);
static size_t queue_length;
static struct event *turn_timer; /* it exists while the queue has anyone */
/* Since when the first has held the turn, and since when its user has, in turns back to back. */
static uint64_t turn_since_ns, user_since_ns;

/* A client that does not read is told once it has caught up. */
static void tell_place(void *userdata)
{
	struct turn *turn = userdata;

	if (turn->told_place == turn->place || connection_is_congested(turn->connection))
		return;
	turn->told_place = turn->place;
	jw_uint(connection_begin(turn->connection, true), "place", turn->place);
	connection_reply(turn->connection);
}

/* When the holder will have kept somebody waiting for MaxTurn=. */
static uint64_t turn_deadline(void)
{
	const struct turn *holder = TAILQ_FIRST(&queue);
	uint64_t deadline_ns = NEVER;

	for (const struct turn *turn = holder; (turn = TAILQ_NEXT(turn, link));) {
		uint64_t since_ns = turn->uid == holder->uid ? turn_since_ns : user_since_ns;

		deadline_ns = MIN(deadline_ns,
				  MAX(since_ns, turn->asked_ns) + settings.numbers[MAX_TURN]);
	}
	return deadline_ns;
}

static void settle_queue(void)
{
	struct turn *turn;

	queue_length = 0;
	TAILQ_FOREACH(turn, &queue, link) {
		turn->place = queue_length++;
		tell_place(turn);
	}
	if (queue_length > 0)
		service_timer_set(turn_timer, turn_deadline());
	else
		service_event_free(&turn_timer);
}

static void leave_queue(void *userdata)
{
	AUTO_FREE struct turn *turn = userdata;
	const struct turn *next = TAILQ_NEXT(turn, link);

	if (turn == TAILQ_FIRST(&queue)) {
		turn_since_ns = kernel.now_ns();
		if (next && next->uid != turn->uid)
			user_since_ns = turn_since_ns;
	}
	TAILQ_REMOVE(&queue, turn, link);
	/* The connections close one by one at the daemon's end, and nobody's turn begins then. */
	if (!service.stopping || TAILQ_EMPTY(&queue))
		settle_queue();
}

static void on_turn_expired(int fd, short what, void *unused)
{
	struct turn *holder = TAILQ_FIRST(&queue);
	struct turns demoted = TAILQ_HEAD_INITIALIZER(demoted);

	/* A user cannot hold on by queueing many times. */
	for (struct turn *turn = TAILQ_NEXT(holder, link), *next; turn; turn = next) {
		next = TAILQ_NEXT(turn, link);
		if (turn->uid == holder->uid) {
			TAILQ_REMOVE(&queue, turn, link);
			TAILQ_INSERT_TAIL(&demoted, turn, link);
		}
	}
	TAILQ_CONCAT(&queue, &demoted, link);

	struct json_writer *w = connection_begin(holder->connection, false);
	jw_uint(w, "place", 0);
	jw_bool(w, "expired", true);
	connection_reply(holder->connection);
	leave_queue(holder);
}

static int handle_take_turn(struct connection *connection, struct request *request,
			    struct error *err)
{
	static const struct call_hooks hooks = { leave_queue, tell_place, NULL };
	struct turn *turn = NEW(struct turn);

	*turn = (struct turn){ .connection = connection,
			       .uid = connection_peer(connection)->uid,
			       .asked_ns = kernel.now_ns(),
			       .told_place = SIZE_MAX };
	if (TAILQ_EMPTY(&queue)) {
		turn_timer = service_event(-1, 0, on_turn_expired, NULL);
		turn_since_ns = user_since_ns = turn->asked_ns;
	}
	TAILQ_INSERT_TAIL(&queue, turn, link);
	connection_set_hooks(connection, &hooks, turn);
	settle_queue();
	return 0;
}

struct usage_job {
	struct job job;
	struct connection *connection;
	struct stored_usage *stored;
	size_t n_stored;
	int status;
};

static void read_stored_usage(struct job *job)
{
	struct usage_job *usage = (struct usage_job *)job;

	usage->status =
		store_usage(service.store, &usage->stored, &usage->n_stored, &(struct error){ 0 });
}

/* Of the account, or for NULL of all. What is stored is left out if the store cannot tell. */
static void write_amounts(struct json_writer *w, const char *key, const struct account *account,
			  const struct usage_job *usage, uint64_t stored)
{
	jw_object(w, key);
	for (enum setting resource = 0; resource < MAX_STORED_PER_USER; resource += 2)
		jw_uint(w, setting_rows[resource + !account].key,
			account ? quota_held(account, resource) : quota_in_use(resource));
	if (usage->status == 0)
		jw_uint(w, setting_rows[MAX_STORED_PER_USER + !account].key, stored);
	jw_end_object(w);
}

static void reply_with_usage(struct job *job)
{
	AUTO_FREE struct usage_job *usage = (struct usage_job *)job;
	struct json_writer *w = connection_begin(usage->connection, false);
	uint64_t stored_by_all = 0;

	FOREACH(row, usage->stored, usage->n_stored) {
		account_of(row->owner);
		stored_by_all += row->bytes;
	}
	jw_array(w, "users");
	for (const struct account *account = NULL; (account = account_next(account));) {
		uint64_t stored = 0;

		if (!policy_may_see(job->owner, account_uid(account)))
			continue;
		FOREACH(row, usage->stored, usage->n_stored)
			stored += row->owner == account_uid(account) ? row->bytes : 0;
		if (stored == 0 && account_is_idle(account))
			continue;
		jw_object(w, NULL);
		jw_uint(w, "uid", account_uid(account));
		write_amounts(w, "used", account, usage, stored);
		jw_end_object(w);
	}
	jw_end_array(w);
	write_amounts(w, "all", NULL, usage, stored_by_all);
	jw_uint(w, "turnsWaiting", queue_length);
	connection_reply(usage->connection);
	free(usage->stored);
}

static int handle_list_usage(struct connection *connection, struct request *request,
			     struct error *err)
{
	struct usage_job *usage = NEW(struct usage_job);

	usage->job = (struct job){ .run = read_stored_usage,
				   .done = reply_with_usage,
				   .owner = connection_peer(connection)->uid };
	usage->connection = connection;
	worker_submit(service.store_worker, &usage->job);
	return 0;
}

const struct method lab_methods[] = {
	{ COUNTERS_INTERFACE ".TakeTurn", "", true, NULL, handle_take_turn },
	{ COUNTERS_INTERFACE ".ListUsage", "", false, NULL, handle_list_usage },
	{ 0 },
};
