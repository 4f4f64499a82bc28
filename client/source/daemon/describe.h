/* What a daemon says of itself. */
#pragma once

#include "client/source/daemon/connection.h"
#include "common/model/result.h"

struct described_pmu {
	char *name, *cpus, *cpu_id, *topdown; /* all but the name may be NULL */
	bool is_core;
	unsigned type, counters;
};

struct description {
	struct host *host;
	struct strv allowed_targets;
	struct metrics limits, health, constants; /* plain numbers, by key */
	char *system_wide_group;                  /* may be NULL */
	struct described_pmu *pmus;               /* none from an older daemon */
	size_t n_pmus;
};

/* `into` starts as zero. */
int description_fetch(struct connection *connection, struct description *into, struct error *err);
/* Its two halves. */
int description_ask(struct connection *connection, struct error *err);
int description_receive(struct connection *connection, struct description *into, struct error *err);
void description_clear(struct description *description);
/* One of the limits or of the health figures. */
double description_number(const struct metrics *numbers, const char *key, double fallback);

/* Who uses how much of each limit. The numbers go by the limits' keys. */
struct usage {
	struct user_usage {
		uint32_t uid;
		struct metrics used;
	} * users;
	size_t n_users;
	struct metrics all;
	uint64_t turns_waiting;
};

/* `into` starts as zero. Only root gets the other users. */
int usage_fetch(struct connection *connection, struct usage *into, struct error *err);
void usage_clear(struct usage *usage);
