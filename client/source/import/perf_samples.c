#include "client/source/import/perf_samples.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "common/base/alloc.h"

#define WORD sizeof(uint64_t)
#define LATENCY_SHIFT 48
#define BRANCH_ENTRY_WORDS 3
/* These two are newer than some kernels' headers. */
#define FORMAT_LOST (1U << 4)
#define BRANCH_COUNTERS (1U << 19)

struct sampled {
	struct sampling sampling;
	double periods;
};

struct perf_samples {
	struct perf_header *header;
	struct sampled *metrics; /* as in the catalog */
	size_t n_metrics;
	uint64_t n_samples, n_orphans, lost_samples, lost_records;
	bool has_weights, has_other_weights;
};

struct perf_samples *perf_samples_new(struct perf_header *h)
{
	struct perf_samples *s = NEW(struct perf_samples);

	s->header = h;
	return s;
}

void perf_samples_free(struct perf_samples *s)
{
	FOREACH(metric, s->metrics, s->n_metrics)
		histogram_clear(&metric->sampling.histogram);
	free(s->metrics);
	free(s);
}

static uint64_t count_bits(uint64_t bits)
{
	return (uint64_t)__builtin_popcountll(bits);
}

static void skip_words(struct cursor *body, uint64_t n, uint64_t words_each)
{
	cursor_take(body, MIN(n, UINT32_MAX) * words_each * WORD);
}

static void skip_read_values(struct cursor *body, uint64_t format)
{
	uint64_t n = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;
	uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	skip_words(body, count_bits(format & times), 1);
	skip_words(body, n, 1 + count_bits(format & (PERF_FORMAT_ID | FORMAT_LOST)));
}

/* The fields of varying length, which lie between the period and the weight. */
static void skip_to_weight(const struct perf_event *event, struct cursor *body)
{
	if (event->sample_type & PERF_SAMPLE_READ)
		skip_read_values(body, event->read_format);
	if (event->sample_type & PERF_SAMPLE_CALLCHAIN)
		skip_words(body, cursor_u64(body), 1);
	if (event->sample_type & PERF_SAMPLE_RAW)
		cursor_take(body, cursor_u32(body));
	if (event->sample_type & PERF_SAMPLE_BRANCH_STACK) {
		uint64_t n = cursor_u64(body), kind = event->branch_sample_type;

		skip_words(body, count_bits(kind & PERF_SAMPLE_BRANCH_HW_INDEX), 1);
		skip_words(body, n, BRANCH_ENTRY_WORDS + count_bits(kind & BRANCH_COUNTERS));
	}
	if (event->sample_type & PERF_SAMPLE_REGS_USER && cursor_u64(body) != 0)
		skip_words(body, count_bits(event->user_registers), 1);
	if (event->sample_type & PERF_SAMPLE_STACK_USER) {
		uint64_t size = cursor_u64(body);

		cursor_take(body, size);
		skip_words(body, size > 0, 1); /* the part of it that is used */
	}
}

/* Pass over those of these one-word fields that the event has. */
static void skip_fields(const struct perf_event *event, struct cursor *body, uint64_t fields)
{
	skip_words(body, count_bits(event->sample_type & fields), 1);
}

/* perf keeps the id at the same position for all events. NULL if it is nobody's. */
static const struct perf_event *event_of_sample(struct perf_header *h, struct cursor body)
{
	const struct perf_event *first = h->events;

	if (h->n_events <= 1)
		return first;
	if (!(first->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return NULL;
	if (!(first->sample_type & PERF_SAMPLE_IDENTIFIER))
		skip_fields(first, &body,
			    PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);

	const struct perf_counter *counter = perf_header_find(h, cursor_u64(&body));
	return counter ? &h->events[counter->event] : NULL;
}

static int name_events(struct perf_samples *s, struct error *err)
{
	if (s->header->job->options->purpose == IMPORT_COUNTS) {
		error_fill(err, ERROR_LOCAL, "", "holds samples from perf record, not counts");
		return error_advise(err, -EINVAL, ADVICE_RECORD_COUNTS);
	}

	int r = perf_header_name_events(s->header, true, err);
	while (s->n_metrics < s->header->catalog.n_metrics)
		*PUSH(s->metrics, s->n_metrics) = (struct sampled){ 0 };
	return r;
}

static int read_sample(struct perf_samples *s, struct cursor *body, struct error *err)
{
	const struct import_options *options = s->header->job->options;
	const struct perf_event *event = event_of_sample(s->header, *body);
	struct sample sample = { 0 };

	if (!event) {
		s->n_orphans++;
		return 0;
	}
	skip_fields(event, body, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID);
	if (event->sample_type & PERF_SAMPLE_TIME)
		sample.time_ns = cursor_u64(body);
	skip_fields(event, body,
		    PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);

	uint64_t period = event->sample_type & PERF_SAMPLE_PERIOD ? cursor_u64(body)
			  : event->by_frequency                   ? 0
								  : event->period;
	if (event->sample_type & PERF_SAMPLE_WEIGHT_TYPE) {
		skip_to_weight(event, body);

		uint64_t weight = cursor_u64(body);
		s->has_weights = true;
		if (event->sample_type & PERF_SAMPLE_WEIGHT_STRUCT)
			sample.weight = weight >> LATENCY_SHIFT;
		s->has_other_weights |= weight != sample.weight << LATENCY_SHIFT;
	}

	size_t metric = s->header->catalog.metric_of[event - s->header->events];
	histogram_add(&s->metrics[metric].sampling.histogram, sample.weight, 1);
	s->metrics[metric].periods += (double)period;
	s->n_samples++;
	if (!options->on_sample || body->overrun)
		return 0;
	return options->on_sample(options->context, s->header->catalog.metrics[metric].name,
				  &sample, err);
}

static void read_throttle(struct perf_samples *s, struct cursor *body)
{
	cursor_u64(body); /* time */

	const struct perf_counter *counter = perf_header_find(s->header, cursor_u64(body));
	if (counter)
		s->metrics[s->header->catalog.metric_of[counter->event]].sampling.throttled = true;
	import_warn(s->header->job, "the kernel throttled the sampling; a longer period avoids it");
}

int perf_samples_take(struct perf_samples *s, uint32_t type, struct cursor *body, struct error *err)
{
	if (type == PERF_RECORD_LOST) {
		cursor_u64(body); /* the id of the ring, which all events share */
		s->lost_records += cursor_u64(body);
	} else if (type == PERF_RECORD_LOST_SAMPLES) {
		s->lost_samples += cursor_u64(body);
	} else if (type == PERF_RECORD_SAMPLE || type == PERF_RECORD_THROTTLE) {
		int r = name_events(s, err);
		if (r < 0)
			return r;
		if (type == PERF_RECORD_SAMPLE)
			return read_sample(s, body, err);
		read_throttle(s, body);
	}
	return 0;
}

static void add_value(const struct catalog_metric *metric, struct sampled *sampled, struct run *run)
{
	struct value *value = metrics_add(&run->metrics, metric->name, metric->unit,
					  catalog_convert(metric, sampled->periods));

	if (sampled->periods > 0)
		value_degrade(value, STATUS_SCALED, "the sum of the samples' periods");
	else if (sampled->sampling.histogram.n > 0)
		value_degrade(value, STATUS_NOT_COUNTED, "its samples do not say their periods");
	else
		value_degrade(value, STATUS_NOT_COUNTED, "it has no samples");
	*value_sampling(value) = sampled->sampling;
	sampled->sampling = (struct sampling){ 0 };
}

static void warn_of_losses(struct perf_samples *s, struct run *run)
{
	struct import_job *job = s->header->job;
	/* Since Linux 6.0, perf reports each loss in both ways. */
	uint64_t lost = MIN(MAX(s->lost_records, s->lost_samples), INT64_MAX);

	if (lost > 0)
		import_warn(job, "perf lost %" PRIu64 " samples or other records", lost);
	if (run->metrics.n == 1)
		run->metrics.values[0].sampling->lost = lost;
	if (s->n_orphans > 0)
		import_warn(job, "%" PRIu64 " samples of unknown events are left out",
			    s->n_orphans);
	FOREACH(value, run->metrics.values, run->metrics.n)
		if (lost + s->n_orphans > 0)
			value_degrade(value, STATUS_PARTIAL,
				      "estimated from samples; some were lost");
	if (s->has_other_weights && job->options->purpose != IMPORT_SAMPLES)
		import_warn(job, "its memory and instruction latencies are left out; "
				 "bins are of retirement latency");
}

int perf_samples_finish(struct perf_samples *s, struct error *err)
{
	const struct catalog *catalog = &s->header->catalog;

	if (s->n_samples == 0)
		return false;
	if (!s->has_weights) {
		error_fill(err, ERROR_LOCAL, "",
			   "is a profile by perf record: %" PRIu64
			   " samples, with no weights and so no latencies",
			   s->n_samples);
		return error_advise(err, -ENODATA, "perf report shows it; " ADVICE_RECORD_SAMPLES);
	}

	int r = name_events(s, err);
	if (r < 0)
		return r;

	struct run *run = import_add_run(s->header->job);
	for (size_t i = 0; i < catalog->n_metrics; i++) {
		const struct perf_event *event =
			&s->header->events[catalog->metrics[i].members->event];

		/* perf adds this one to hear of mappings. */
		if (event->type != PERF_TYPE_SOFTWARE || event->config != PERF_COUNT_SW_DUMMY)
			add_value(&catalog->metrics[i], &s->metrics[i], run);
	}
	warn_of_losses(s, run);
	return true;
}
