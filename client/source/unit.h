/* systemd units, as targets. */
#pragma once

#include "common/base/error.h"

/* The cgroup of a running unit. The caller frees it. */
int unit_cgroup(const char *unit, char **ret_cgroup, struct error *err);
