/* systemd units, as targets. */
#pragma once

#include "common/base/error.h"

/* The cgroup of a running unit, on `host` unless that is NULL. The caller frees it. */
int unit_cgroup(const char *unit, const char *host, char **ret_cgroup, struct error *err);
