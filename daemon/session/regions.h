/*
 * The named regions of a session. A region gets all that the session counts while at least one of
 * its calls is open, whichever thread made that call.
 */
#pragma once

#include "common/model/result.h"
#include "daemon/session/plan.h"
#include "daemon/session/slice.h"

#define REGIONS_MAX 256
#define REGION_NAME_MAX 100 /* bytes */

/* Zeroed, there are none. */
struct regions {
	struct region *items;
	size_t n;
	bool has_overflowed;
};

/* `totals` is what the session has counted up to this moment, with its active_ns. */
int regions_mark(struct regions *regions, const struct plan *plan, const char *name, bool is_end,
		 const struct slice *totals, struct error *err);
/* Append a part for each region. One that is open counts up to `totals`: a fault, if `is_over`. */
void regions_render(const struct regions *regions, const struct plan *plan,
		    const struct slice *totals, bool is_over, struct run *into,
		    struct strv *warnings);
size_t regions_bytes(const struct regions *regions);
void regions_clear(struct regions *regions);
