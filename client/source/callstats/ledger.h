/* The sums of V8's counters by name, one run after another. Zeroed, it is empty. */
#pragma once

#include "common/base/error.h"
#include "common/model/result.h"

#define LEDGER_MAX_NAMES 20000 /* V8 and Blink together have a few thousand */
#define LEDGER_LONGEST_NAME 512

struct calls {
	double count, duration_ns; /* whole numbers, which add up exactly */
};

struct ledger_name {
	char *text;
	size_t size;
	struct calls sum, pending;
	bool is_pending, is_kept;
};

struct ledger_run {
	struct calls *calls; /* for the first n names */
	size_t n;
	const char *gap; /* why it is partial, or NULL; a literal */
};

struct ledger {
	struct ledger_name *names; /* in order of first appearance */
	size_t n_names;
	struct ledger_run *runs; /* those that have ended */
	size_t n_runs;
	struct strv warnings;

	/* Of the current run. */
	bool has_calls;
	const char *gap;

	uint16_t *slots; /* a hash table of indexes into names, plus 1 */
	uint16_t *pending;
	size_t n_pending;
};

/* Where to add this name's calls. They count once they are committed. NULL, with err, if refused.
 */
struct calls *ledger_pending(struct ledger *ledger, const char *name, size_t size,
			     struct error *err);
void ledger_commit(struct ledger *ledger);
/* What is still pending is dropped. */
void ledger_end_run(struct ledger *ledger);
/* 0 for a name that the run lacks. */
struct calls ledger_get(const struct ledger *ledger, size_t run, size_t name);
void ledger_clear(struct ledger *ledger);
