/* What a daemon says of itself. */
#pragma once

#include "client/source/daemon/connection.h"
#include "common/model/result.h"

struct description {
	struct host *host;
	struct strv allowed_targets;
	struct metrics limits, health; /* plain numbers, by key */
	char *system_wide_group;       /* may be NULL */
};

/* `into` starts as zero. */
int description_fetch(struct connection *connection, struct description *into, struct error *err);
void description_clear(struct description *description);
/* One of the limits or of the health figures. */
double description_number(const struct metrics *numbers, const char *key, double fallback);

/* From now on, a daemon that is silent for this long counts as gone. */
void connection_limit_wait(struct connection *connection, unsigned seconds);
