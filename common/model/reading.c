#include "common/model/reading.h"

#include "common/base/macro.h"

/* Two reads of a running task differ by their distance in time: allow one part in this many. */
#define SKEW_DIVISOR 200

static uint64_t rise(uint64_t later, uint64_t earlier)
{
	return later > earlier ? later - earlier : 0;
}

void reading_add(struct reading *sum, const struct reading *more)
{
	sum->count += more->count;
	sum->enabled_ns += more->enabled_ns;
	sum->running_ns += more->running_ns;
}

struct reading reading_since(const struct reading *later, const struct reading *earlier)
{
	return (struct reading){
		.count = rise(later->count, earlier->count),
		.enabled_ns = rise(later->enabled_ns, earlier->enabled_ns),
		.running_ns = rise(later->running_ns, earlier->running_ns),
	};
}

void reading_set_enabled(struct reading *reading, uint64_t enabled_ns)
{
	uint64_t shortfall_ns = rise(enabled_ns, reading->running_ns);

	reading->enabled_ns =
		shortfall_ns > enabled_ns / SKEW_DIVISOR ? enabled_ns : reading->running_ns;
}

struct reading reading_join(const struct reading *per_pmu, size_t n)
{
	struct reading joined = { 0 };
	uint64_t enabled_ns = 0;

	if (n == 1)
		return per_pmu[0];
	FOREACH(reading, per_pmu, n) {
		reading_add(&joined, reading);
		enabled_ns = MAX(enabled_ns, reading->enabled_ns);
	}
	reading_set_enabled(&joined, enabled_ns);
	return joined;
}

enum status reading_scale(const struct reading *reading, double *ret_value)
{
	if (reading->running_ns >= reading->enabled_ns) {
		*ret_value = (double)reading->count;
		return STATUS_COUNTED;
	}
	/* Zero would claim that the workload was idle, and we do not know that. */
	if (reading->running_ns == 0)
		return STATUS_NOT_COUNTED;

	*ret_value =
		(double)reading->count * (double)reading->enabled_ns / (double)reading->running_ns;
	return STATUS_SCALED;
}
