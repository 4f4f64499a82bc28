/* What the administrator has set. perfmond.conf(5) describes each key. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"

/* Every number in perfmond.conf. A limit on each user is followed by the one on all together. */
enum setting {
	MAX_CONNECTIONS_PER_USER,
	MAX_CONNECTIONS,
	MAX_SESSIONS_PER_USER,
	MAX_SESSIONS,
	MAX_DESCRIPTORS_PER_USER,
	MAX_DESCRIPTORS,
	MAX_BUFFERED_PER_USER,
	MAX_BUFFERED,
	MAX_RING_MEMORY_PER_USER,
	MAX_RING_MEMORY,
	MAX_STORED_PER_USER,
	MAX_STORED,
	MAX_SAMPLE_RATE_PER_USER,
	MIN_INTERVAL,
	MAX_LEASE,
	MAX_TURN,
	MAX_SESSION_VALUES,
	MAX_MESSAGE_SIZE,
	MAX_HISTORY_SIZE,
	MAX_RESULT_SIZE,
	CHECKPOINT_INTERVAL,
	EXPIRE_AFTER,
	N_SETTINGS,
};

enum setting_kind {
	SETTING_COUNT,
	SETTING_BYTES,
	SETTING_NS,
};

struct setting_row {
	const char *key;
	enum setting_kind kind;
	uint64_t preset, least;
	const char *noun; /* what a refusal calls it */
};

/* Plain data. */
struct settings {
	uint64_t numbers[N_SETTINGS];
	char system_wide_group[256]; /* empty for root alone */
	int64_t system_wide_gid;     /* -1 if there is no such group */
	bool forbids_profiles;
	uint64_t descriptor_limit; /* the process's own, if it has lowered MAX_DESCRIPTORS */
};

extern const struct setting_row setting_rows[N_SETTINGS];
/* Those in force. Only the loop's thread may touch them. */
extern struct settings settings;

struct settings settings_preset(void);
/* Lower the limits that would not fit into this many open files. */
void settings_fit_descriptors(struct settings *fitted, uint64_t open_files, bool is_shared);
/* What is left of a machine-wide limit for users other than root. */
uint64_t settings_less_reserve(uint64_t limit);
/* The most that one user gets of a machine-wide limit that had to be lowered. */
uint64_t settings_user_share(uint64_t limit);
/* Fill err with an ERROR_QUOTA_EXCEEDED that names the limit and its key. Returns -EDQUOT. */
int settings_refuse(enum setting setting, uint64_t needed, uint64_t limit, struct error *err);
