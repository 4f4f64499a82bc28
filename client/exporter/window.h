/* A session's formulas over the recent past. Their totals since its start would hardly move. */
#pragma once

#include "common/model/result.h"

/* A window is between one and two of these long, once the session has run for that long. */
#define WINDOW_NS (UINT64_C(15) * 1000 * 1000 * 1000)

/* Zeroed, it is that of a new session. */
struct window {
	struct interval older, newer; /* the totals at two moments, which end_ns holds */
	struct interval growth;       /* from the older moment to the last read */
};

/* `run` has the totals at `now_ns`, which counts from the session's start. */
void window_update(struct window *window, const struct run *run, uint64_t now_ns);
void window_clear(struct window *window);
