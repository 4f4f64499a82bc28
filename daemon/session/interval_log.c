#include "daemon/session/interval_log.h"

#include "common/base/alloc.h"

/* Even of a target so large that these exceed the limit. */
#define FEWEST_ENTRIES 8
#define MOST_HALVINGS_HEEDED 40

static void halve(struct interval_log *history)
{
	struct slice **merged = NULL;
	size_t n = 0;

	history->bytes = 0;
	for (size_t i = 0; i < history->n; i += 2) {
		struct slice *pair = history->slices[i];

		if (i + 1 < history->n) {
			slice_merge(&pair, history->slices[i + 1]);
			slice_free(history->slices[i + 1]);
		}
		history->bytes += slice_bytes(pair);
		*PUSH(merged, n) = pair;
	}
	free(history->slices);
	history->slices = merged;
	history->n = n;
	history->halvings++;
}

void interval_log_add(struct interval_log *history, const struct slice *interval,
		      size_t limit_bytes)
{
	if (history->room > 0) {
		struct slice **last = &history->slices[history->n - 1];

		history->bytes -= slice_bytes(*last);
		slice_merge(last, interval);
		history->bytes += slice_bytes(*last);
		history->room--;
		return;
	}

	if (history->n >= FEWEST_ENTRIES && history->bytes + slice_bytes(interval) > limit_bytes)
		halve(history);
	*PUSH(history->slices, history->n) = slice_copy(interval);
	history->bytes += slice_bytes(interval);
	history->room = (UINT64_C(1) << MIN(history->halvings, MOST_HALVINGS_HEEDED)) - 1;
}

void interval_log_seal(struct interval_log *history)
{
	history->room = 0;
}

void interval_log_clear(struct interval_log *history)
{
	FOREACH(slice, history->slices, history->n)
		slice_free(*slice);
	free(history->slices);
	*history = (struct interval_log){ 0 };
}
