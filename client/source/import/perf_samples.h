/* The records of perf record: for each event, a histogram of its retirement latencies. */
#pragma once

#include "client/source/import/perf_header.h"

struct perf_samples *perf_samples_new(struct perf_header *h);
/* Records of other kinds are passed over. */
int perf_samples_take(struct perf_samples *samples, uint32_t type, struct cursor *body,
		      struct error *err);
/* Returns whether there were any samples, after adding a run for them. */
int perf_samples_finish(struct perf_samples *samples, struct error *err);
void perf_samples_free(struct perf_samples *samples);
