/* A variant's runs boiled down to one set of values, for the formats that print no single run. */
#pragma once

#include "common/model/summary.h"

struct digest {
	/* The means, each with the worst status of its runs. Samples are pooled. */
	struct metrics metrics;
	struct summary *summaries; /* one for each value; n is 0 if it is unknown */
	size_t n_runs;             /* that went into it: the successful ones, or else all */
	const struct run *last;    /* of those; NULL if the variant has no run */
};

void digest_make(struct digest *digest, const struct variant *variant);
void digest_clear(struct digest *digest);
