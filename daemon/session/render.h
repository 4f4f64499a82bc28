/* From slices to the model: each metric's number, and the status that it deserves. Thread-safe. */
#pragma once

#include "common/model/result.h"
#include "daemon/session/plan.h"
#include "daemon/session/slice.h"

#define WARNING_OFFSPRING                                                                          \
	"threads and processes that started after the attach are counted with the thread that started them"

/* Its parts may borrow metrics from one another, and so must not be changed. */
void render_interval(const struct plan *plan, const struct part_labels *labels,
		     const struct slice *slice, struct interval *into);
/* `samplings` has an element for each event, or is NULL. Adds what the reader should be warned of.
 */
void render_totals(const struct plan *plan, const struct part_labels *labels,
		   const struct slice *slice, const struct sampling *samplings, struct run *into,
		   struct strv *warnings);
