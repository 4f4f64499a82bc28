/* What the daemon knows of itself and of the machine. */
#pragma once

#include "common/model/result.h"

struct machine {
	bool is_private;                 /* it serves the one client that started it */
	bool has_perfmon, has_sys_admin; /* what the opener kept */
	uint64_t started_ns;
};

extern struct machine machine;

/* The caller frees it. */
struct host *machine_describe(void);
