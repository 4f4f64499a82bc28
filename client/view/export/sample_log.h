/* genretlat's CSV: a line of seconds, event and latency for each sample, written as they come. */
#pragma once

#include "client/view/layout/output.h"

struct sample_log {
	struct output *output; /* opened as a stream */
	uint64_t n_written, n_missing;
};

/* For both, `data` is a struct sample_log. */
int sample_log_add(void *data, const char *event, const struct sample *sample, struct error *err);
int sample_log_add_interval(void *data, const struct interval *interval, struct error *err);
/* Write what is left, and say if any sample is missing. Nothing happens without an output. */
int sample_log_finish(struct sample_log *log, struct error *err);
void sample_log_clear(struct sample_log *log);
