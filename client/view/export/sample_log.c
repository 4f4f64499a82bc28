#include "client/view/export/sample_log.h"

#include <inttypes.h>

#include "client/view/layout/escape.h"
#include "common/base/clock.h"
#include "common/base/log.h"

#define LINES_PER_WRITE 4096

int sample_log_add(void *data, const char *event, const struct sample *sample, struct error *err)
{
	struct sample_log *log = data;
	FILE *out = output_view(log->output)->out;

	fprintf(out, "%" PRIu64 ".%06" PRIu64 ",", sample->time_ns / NS_PER_S,
		sample->time_ns % NS_PER_S / NS_PER_US);
	escape_csv(out, event);
	fprintf(out, ",%" PRIu64 "\n", sample->weight);
	return ++log->n_written % LINES_PER_WRITE == 0 ? output_flush(log->output, err) : 0;
}

int sample_log_add_interval(void *data, const struct interval *interval, struct error *err)
{
	struct sample_log *log = data;

	FOREACH(value, interval->metrics.values, interval->metrics.n) {
		if (!value->sampling)
			continue;
		log->n_missing += value->sampling->lost;
		FOREACH(sample, value->sampling->samples, value->sampling->n_samples) {
			int r = sample_log_add(log, value->name, sample, err);
			if (r < 0)
				return r;
		}
	}
	return 0;
}

int sample_log_finish(struct sample_log *log, struct error *err)
{
	if (log->n_missing > 0)
		log_warning("the CSV lacks %" PRIu64 " samples; a longer period avoids that",
			    log->n_missing);
	return log->output ? output_commit(log->output, err) : 0;
}

void sample_log_clear(struct sample_log *log)
{
	output_free(STEAL(log->output));
}
