/* What the kernel says of one counter, and the arithmetic that turns it into a count. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* From best to worst. The interface file says what each means. */
enum status {
	STATUS_COUNTED,
	STATUS_SCALED,
	STATUS_PARTIAL,
	STATUS_NOT_COUNTED,
	STATUS_UNSUPPORTED,
};

/* One reading, or the difference of two. */
struct reading {
	uint64_t count, enabled_ns, running_ns;
};

void reading_add(struct reading *sum, const struct reading *more);
/* later - earlier. A field that fell gives 0. */
struct reading reading_since(const struct reading *later, const struct reading *earlier);

/*
 * One task's readings on each core PMU, as one. Each PMU reports all of the task's time as
 * enabled, and runs only while the task is on its own cores, so scaling them singly would count
 * the same time twice.
 */
struct reading reading_join(const struct reading *per_pmu, size_t n);

/*
 * Take `enabled_ns`, which was read at another moment, as the time that `reading` should have
 * covered. A shortfall that the gap between two reads can explain is not multiplexing.
 */
void reading_set_enabled(struct reading *reading, uint64_t enabled_ns);

/*
 * Estimate the count over the whole enabled time. No enabled time is idle: a true 0. A counter
 * that never ran is STATUS_NOT_COUNTED, and leaves *ret_value alone.
 */
enum status reading_scale(const struct reading *reading, double *ret_value);
