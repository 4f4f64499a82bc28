/* The records of perf stat record. */
#pragma once

#include "client/source/import/perf_header.h"

struct perf_counts *perf_counts_new(struct perf_header *h);
/* Records of other kinds are passed over. */
int perf_counts_take(struct perf_counts *counts, uint32_t type, struct cursor *body,
		     struct error *err);
/* Returns whether there were any counts, after adding a run for them. */
int perf_counts_finish(struct perf_counts *counts, struct error *err);
void perf_counts_free(struct perf_counts *counts);
