#include "daemon/policy/settings.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/clock.h"

#define KIB(n) ((uint64_t)(n) << 10)
#define MIB(n) ((uint64_t)(n) << 20)
#define ROOT_RESERVE_DIVISOR 10
/* For the store, the loop, files in /proc, and one message's worth of stray descriptors. */
#define OWN_DESCRIPTORS 320

/* clang-format off */
const struct setting_row setting_rows[N_SETTINGS] = {
	[MAX_CONNECTIONS_PER_USER] = { "MaxConnectionsPerUser", SETTING_COUNT, 1024, 1, "connections for one user" },
	[MAX_CONNECTIONS] = { "MaxConnections", SETTING_COUNT, 4096, 1, "connections on this machine" },
	[MAX_SESSIONS_PER_USER] = { "MaxSessionsPerUser", SETTING_COUNT, 256, 0, "sessions for one user" },
	[MAX_SESSIONS] = { "MaxSessions", SETTING_COUNT, 2048, 0, "sessions on this machine" },
	[MAX_DESCRIPTORS_PER_USER] = { "MaxDescriptorsPerUser", SETTING_COUNT, 32768, 0, "descriptors for one user" },
	[MAX_DESCRIPTORS] = { "MaxDescriptors", SETTING_COUNT, 262144, 0, "descriptors on this machine" },
	[MAX_BUFFERED_PER_USER] = { "MaxBufferedPerUser", SETTING_BYTES, MIB(64), KIB(64), "buffered messages for one user" },
	[MAX_BUFFERED] = { "MaxBuffered", SETTING_BYTES, MIB(512), KIB(64), "buffered messages on this machine" },
	[MAX_RING_MEMORY_PER_USER] = { "MaxRingMemoryPerUser", SETTING_BYTES, MIB(64), 0, "sampling rings for one user" },
	[MAX_RING_MEMORY] = { "MaxRingMemory", SETTING_BYTES, MIB(256), 0, "sampling rings on this machine" },
	[MAX_STORED_PER_USER] = { "MaxStoredPerUser", SETTING_BYTES, MIB(1024), 0, "stored results for one user" },
	[MAX_STORED] = { "MaxStored", SETTING_BYTES, MIB(16384), 0, "stored results on this machine" },
	[MAX_SAMPLE_RATE_PER_USER] = { "MaxSampleRatePerUser", SETTING_COUNT, 200000, 1, "samples a second for one user" },
	[MIN_INTERVAL] = { "MinInterval", SETTING_NS, NS_PER_MS, 100 * NS_PER_US, "an interval" },
	[MAX_LEASE] = { "MaxLease", SETTING_NS, NS_PER_S * 86400 * 7, 0, "a lease" },
	[MAX_TURN] = { "MaxTurn", SETTING_NS, 900 * NS_PER_S, 10 * NS_PER_MS, "" },
	[MAX_SESSION_VALUES] = { "MaxSessionValues", SETTING_COUNT, 131072, 64, "a session's values times its threads or CPUs" },
	[MAX_MESSAGE_SIZE] = { "MaxMessageSize", SETTING_BYTES, MIB(4), KIB(1), "one message" },
	[MAX_HISTORY_SIZE] = { "MaxHistorySize", SETTING_BYTES, MIB(1), KIB(1), "a session's intervals" },
	[MAX_RESULT_SIZE] = { "MaxResultSize", SETTING_BYTES, MIB(256), KIB(1), "one result" },
	[CHECKPOINT_INTERVAL] = { "CheckpointInterval", SETTING_NS, 30 * NS_PER_S, 10 * NS_PER_MS, "" },
	[EXPIRE_AFTER] = { "ExpireAfter", SETTING_NS, 0, 0, "" },
};
/* clang-format on */

struct settings settings;

struct settings settings_preset(void)
{
	struct settings preset = { .system_wide_group = "perfmon", .system_wide_gid = -1 };

	for (size_t i = 0; i < N_SETTINGS; i++)
		preset.numbers[i] = setting_rows[i].preset;
	return preset;
}

uint64_t settings_user_share(uint64_t limit)
{
	return MAX(settings_less_reserve(limit) * 3 / 4, 1);
}

static bool shrink(uint64_t *numbers, enum setting resource, uint64_t most, bool is_shared)
{
	if (numbers[resource + 1] <= most)
		return false;
	numbers[resource + 1] = most;
	if (is_shared)
		numbers[resource] = MIN(numbers[resource], settings_user_share(most));
	return true;
}

void settings_fit_descriptors(struct settings *fitted, uint64_t open_files, bool is_shared)
{
	uint64_t *numbers = fitted->numbers;
	uint64_t spare = open_files - MIN(OWN_DESCRIPTORS, open_files / 2);

	shrink(numbers, MAX_CONNECTIONS_PER_USER, spare / 4, is_shared);
	if (shrink(numbers, MAX_DESCRIPTORS_PER_USER, spare - numbers[MAX_CONNECTIONS], is_shared))
		fitted->descriptor_limit = open_files;
}

uint64_t settings_less_reserve(uint64_t limit)
{
	return limit - (limit + ROOT_RESERVE_DIVISOR - 1) / ROOT_RESERVE_DIVISOR;
}

struct amount {
	char text[32];
};

static struct amount amount(enum setting_kind kind, uint64_t number)
{
	struct amount amount;

	if (kind == SETTING_NS)
		snprintf(amount.text, sizeof(amount.text), "%.9g s", ns_to_s(number));
	else
		snprintf(amount.text, sizeof(amount.text), "%" PRIu64 "%s", number,
			 kind == SETTING_BYTES ? " bytes" : "");
	return amount;
}

int settings_refuse(enum setting setting, uint64_t needed, uint64_t limit, struct error *err)
{
	const struct setting_row *row = &setting_rows[setting];
	bool is_floor = setting == MIN_INTERVAL;
	bool is_storage = setting == MAX_STORED_PER_USER || setting == MAX_STORED;

	error_fill(err, ERROR_QUOTA_EXCEEDED, row->key, "%s the limit on %s: %s needed, %s allowed",
		   is_floor ? "under" : "over", row->noun, amount(row->kind, needed).text,
		   amount(row->kind, limit).text);
	err->needed = needed;
	err->limit = limit;
	return error_advise(err, -EDQUOT, "%s, or have an administrator %s %s= in perfmond.conf",
			    is_floor     ? "use a longer one"
			    : is_storage ? "free some with perfmonctl delete"
					 : "ask for less",
			    is_floor ? "lower" : "raise", row->key);
}
