#include "daemon/policy/quota.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"

#define BUCKETS 256
#define TICK_CREDIT_NS (20 * NS_PER_MS) /* how far ahead of its share a user may get */
#define RECOUNT_EVERY_NS (100 * NS_PER_MS)
#define LOG_LINES_PER_SECOND 20

/* A count that starts again each second. */
struct rate {
	uint64_t ends_ns, count;
};

struct account {
	struct account *next;
	uid_t uid;
	uint64_t used[N_SETTINGS];
	struct rate samples, log_lines;
	uint64_t lines_held_back;
	uint64_t ticks_paid_ns; /* when its share will have covered its ticks so far */
	uint64_t ticked_ns;     /* since the busy users were last counted */
};

static struct account *buckets[BUCKETS];
static uint64_t used_by_all[N_SETTINGS];

struct account *account_of(uid_t uid)
{
	struct account **link = &buckets[uid % BUCKETS];

	while (*link && (*link)->uid != uid)
		link = &(*link)->next;
	if (!*link) {
		*link = NEW(struct account);
		(*link)->uid = uid;
	}
	return *link;
}

void accounts_forget(void)
{
	FOREACH(bucket, buckets, BUCKETS) {
		while (*bucket) {
			struct account *account = *bucket;

			*bucket = account->next;
			free(account);
		}
	}
}

const struct account *account_next(const struct account *account)
{
	const struct account *next = account ? account->next : NULL;

	for (size_t i = account ? account->uid % BUCKETS + 1 : 0; !next && i < BUCKETS; i++)
		next = buckets[i];
	return next;
}

bool account_is_idle(const struct account *account)
{
	FOREACH(used, account->used, N_SETTINGS)
		if (*used > 0)
			return false;
	return true;
}

uid_t account_uid(const struct account *account)
{
	return account->uid;
}

static int refuse(enum setting setting, uint64_t needed, uint64_t limit, struct error *err)
{
	int r = settings_refuse(setting, needed, limit, err);
	bool was_lowered = setting == MAX_DESCRIPTORS ||
			   (setting == MAX_DESCRIPTORS_PER_USER &&
			    limit == settings_user_share(settings.numbers[MAX_DESCRIPTORS]));

	if (was_lowered && settings.descriptor_limit > 0)
		error_fill_remedy(
			err,
			"count fewer threads or events, or have an administrator raise the daemon's LimitNOFILE= from %" PRIu64
			", which bounds %s=",
			settings.descriptor_limit, setting_rows[setting].key);
	return r;
}

int quota_take(struct account *account, enum setting resource, uint64_t amount, struct error *err)
{
	enum setting for_all = resource + 1;
	uint64_t limit = settings.numbers[resource];

	if (account->used[resource] + amount > limit)
		return refuse(resource, account->used[resource] + amount, limit, err);

	/* One person may own many uids, so root has a reserve that they cannot touch. */
	limit = settings.numbers[for_all];
	if (account->uid != 0)
		limit = settings_less_reserve(limit);
	if (used_by_all[resource] + amount > limit)
		return refuse(for_all, used_by_all[resource] + amount, limit, err);
	account->used[resource] += amount;
	used_by_all[resource] += amount;
	return 0;
}

void quota_release(struct account *account, enum setting resource, uint64_t amount)
{
	assert(account->used[resource] >= amount);
	account->used[resource] -= amount;
	used_by_all[resource] -= amount;
}

int quota_resize(struct account *account, enum setting resource, uint64_t *held, uint64_t amount,
		 struct error *err)
{
	if (amount > *held) {
		int r = quota_take(account, resource, amount - *held, err);
		if (r < 0)
			return r;
	} else {
		quota_release(account, resource, *held - amount);
	}
	*held = amount;
	return 0;
}

uint64_t quota_held(const struct account *account, enum setting resource)
{
	return account->used[resource];
}

uint64_t quota_in_use(enum setting resource)
{
	return used_by_all[resource];
}

static uint64_t rate_add(struct rate *rate, uint64_t amount, uint64_t now_ns)
{
	if (now_ns >= rate->ends_ns)
		*rate = (struct rate){ .ends_ns = now_ns + NS_PER_S };
	return rate->count += amount;
}

uint64_t quota_count_samples(struct account *account, uint64_t samples, uint64_t now_ns)
{
	uint64_t count = rate_add(&account->samples, samples, now_ns);

	return count > settings.numbers[MAX_SAMPLE_RATE_PER_USER] ? account->samples.ends_ns : 0;
}

bool quota_may_tick(const struct account *account, uint64_t now_ns)
{
	return account->ticks_paid_ns <= now_ns + TICK_CREDIT_NS;
}

/* The users whose ticks have lately taken a hundredth of the time or more. */
static unsigned count_busy_users(uint64_t now_ns)
{
	static uint64_t counted_ns;
	static unsigned n;

	if (now_ns < counted_ns + RECOUNT_EVERY_NS)
		return n;
	n = 0;
	FOREACH(bucket, buckets, BUCKETS) {
		for (struct account *account = *bucket; account; account = account->next) {
			n += account->ticked_ns >= (now_ns - counted_ns) / 100;
			account->ticked_ns = 0;
		}
	}
	counted_ns = now_ns;
	return n;
}

void quota_count_tick(struct account *account, uint64_t started_ns, uint64_t ended_ns)
{
	account->ticked_ns += ended_ns - started_ns;
	unsigned n_users = count_busy_users(ended_ns);

	account->ticks_paid_ns = MAX(account->ticks_paid_ns, started_ns) +
				 (1 + MAX(n_users, 1)) * (ended_ns - started_ns);
}

bool quota_may_log(struct account *account, uint64_t now_ns, uint64_t *ret_held_back)
{
	if (rate_add(&account->log_lines, 1, now_ns) > LOG_LINES_PER_SECOND) {
		account->lines_held_back++;
		return false;
	}
	*ret_held_back = account->lines_held_back;
	account->lines_held_back = 0;
	return true;
}
