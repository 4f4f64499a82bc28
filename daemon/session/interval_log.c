#include "daemon/session/interval_log.h"

#include "common/base/alloc.h"

/* Even of a target so large that these exceed the limit. */
#define FEWEST_ENTRIES 8
#define MOST_HALVINGS_HEEDED 40

static void halve(struct interval_log *log)
{
	struct slice **merged = NULL;
	size_t n = 0;

	for (size_t i = 0; i < log->n; i += 2) {
		struct slice *pair = log->slices[i];

		if (i + 1 < log->n) {
			slice_merge(&pair, log->slices[i + 1]);
			slice_free(log->slices[i + 1]);
		}
		*PUSH(merged, n) = pair;
	}
	free(log->slices);
	log->slices = merged;
	log->n = n;
	log->halvings++;
}

static uint64_t intervals_per_entry(const struct interval_log *log)
{
	return UINT64_C(1) << MIN(log->halvings, MOST_HALVINGS_HEEDED);
}

void interval_log_add(struct interval_log *log, const struct slice *interval, size_t most_entries)
{
	if (log->room == 0 && log->n >= MAX(most_entries, FEWEST_ENTRIES)) {
		/* An entry that finds no partner is only half full. */
		log->room = log->n % 2 * intervals_per_entry(log);
		halve(log);
	}
	if (log->room > 0) {
		slice_merge(&log->slices[log->n - 1], interval);
		log->room--;
		return;
	}
	*PUSH(log->slices, log->n) = slice_copy(interval);
	log->room = intervals_per_entry(log) - 1;
}

void interval_log_clear(struct interval_log *log)
{
	FOREACH(slice, log->slices, log->n)
		slice_free(*slice);
	free(log->slices);
	*log = (struct interval_log){ 0 };
}
