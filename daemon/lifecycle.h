/* The daemon from start to end: set-up in the safe order, signals, systemd's watchdog, and expiry.
 */
#pragma once

#include <stdbool.h>

#include "common/base/error.h"

struct daemon_options {
	const char *socket, *state_directory, *config;
	bool config_required;
	bool is_private;
};

/* Serve until SIGTERM or SIGINT, or until the one client of a private daemon has gone. */
int lifecycle_run(const struct daemon_options *given, struct error *err);
