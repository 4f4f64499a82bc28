/* The kernel's tracepoints, by the names in tracefs. */
#pragma once

#include "daemon/pmu/generic.h"

#define TRACEFS_REMEDY                                                                             \
	"for tracepoints, an administrator must let the daemon read /sys/kernel/tracing; see perfmond(8)"

/* `name` is SYSTEM:EVENT. -ENOENT if tracefs does not list it, -EACCES if tracefs cannot be read.
 */
int tracepoint_find(const char *name, struct event_code *code);
void tracepoint_list(event_visitor *visit, void *userdata);
