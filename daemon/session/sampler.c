#include "daemon/session/sampler.h"

#include "common/base/alloc.h"
#include "daemon/session/ring_set.h"

/* The retirement latency is the last of the three fields of PERF_SAMPLE_WEIGHT_STRUCT. */
#define LATENCY_SHIFT 48

struct sampler {
	const struct plan *plan;
	struct counters *counters;
	struct ring_set rings;

	struct sampling *totals; /* for each event */
	bool has_unreported_loss;

	bool keeps_samples;
	struct event_sample *samples; /* since the last cut */
	size_t n_samples;
	uint64_t *lost; /* for each event, since the last cut */
};

/* The state of one sampler_drain. */
struct drain {
	struct sampler *sampler;
	bool counting;
	uint64_t origin_ns;
};

static size_t event_of(const struct plan *plan, size_t cell)
{
	size_t found = 0;

	FOREACH(event, plan->events, plan->n_events)
		if (event->status == STATUS_COUNTED && event->first_cell <= cell)
			found = event - plan->events;
	return found;
}

static int add_feed(void *userdata, size_t cell, int cpu, int fd)
{
	struct sampler *sampler = userdata;

	*PUSH(sampler->rings.feeds, sampler->rings.n_feeds) =
		(struct feed){ .event = event_of(sampler->plan, cell), .cpu = cpu, .fd = fd };
	return 0;
}

int sampler_new(const struct plan *plan, struct counters *counters, struct account *account,
		bool keeps_samples, struct sampler **ret_sampler, struct error *err)
{
	struct sampler *sampler = NEW(struct sampler);

	*sampler = (struct sampler){
		.plan = plan,
		.counters = counters,
		.rings.account = account,
		.keeps_samples = keeps_samples,
		.totals = xcalloc(plan->n_events, sizeof(struct sampling)),
		.lost = xcalloc(plan->n_events, sizeof(uint64_t)),
	};
	counters_visit_sampled(counters, add_feed, sampler);

	int r = ring_set_map(&sampler->rings, settings.numbers[MAX_RING_MEMORY_PER_USER], err);
	if (r < 0)
		sampler_free(sampler);
	else
		*ret_sampler = sampler;
	return r;
}

void sampler_stop(struct sampler *sampler)
{
	ring_set_clear(&sampler->rings);
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	sampler_stop(sampler);
	FOREACH(total, sampler->totals, sampler->plan->n_events)
		histogram_clear(&total->histogram);
	free(sampler->totals);
	free(sampler->samples);
	free(sampler->lost);
	free(sampler);
}

static void note_throttled(struct sampler *sampler, size_t event)
{
	sampler->totals[event].throttled = true;
	/* A throttled event does not count either. */
	counters_flag(sampler->counters, sampler->plan->events[event].first_cell, TALLY_THROTTLED);
}

static void take_sample(struct drain *drain, size_t event, uint64_t time_ns, uint64_t weights)
{
	struct sampler *sampler = drain->sampler;
	struct sample sample = { time_ns - MIN(time_ns, drain->origin_ns),
				 weights >> LATENCY_SHIFT };

	histogram_add(&sampler->totals[event].histogram, sample.weight, 1);
	if (sampler->keeps_samples && sampler->n_samples < SLICE_MAX_SAMPLES)
		*PUSH(sampler->samples, sampler->n_samples) =
			(struct event_sample){ event, sample };
	else if (sampler->keeps_samples)
		sampler->lost[event]++;
}

static void take_record(void *userdata, const struct ring_record *record)
{
	struct drain *drain = userdata;
	struct sampler *sampler = drain->sampler;
	const uint64_t *words = record->words;
	/* A sample is { id, [time,] weights }, and a loss is { id, count }. */
	bool is_timed = record->header.size >= sizeof(record->header) + 3 * sizeof(*words);

	if (record->event == NO_EVENT || !drain->counting)
		return;
	if (record->header.type == PERF_RECORD_SAMPLE) {
		take_sample(drain, record->event, is_timed ? words[1] : 0, words[1 + is_timed]);
	} else if (record->header.type == PERF_RECORD_LOST) {
		sampler->totals[record->event].lost += words[1];
		sampler->lost[record->event] += words[1];
	} else {
		note_throttled(sampler, record->event);
	}
}

void sampler_drain(struct sampler *sampler, bool counting, uint64_t origin_ns)
{
	const struct plan *plan = sampler->plan;
	struct drain drain = { sampler, counting, origin_ns };
	bool was_suspended = ring_set_drain(&sampler->rings, counting, take_record, &drain);

	sampler->has_unreported_loss = ring_set_has_unreported_loss(&sampler->rings);
	for (size_t i = 0; was_suspended && counting && i < plan->n_events; i++)
		if (plan->events[i].is_sampled && plan->events[i].status == STATUS_COUNTED)
			note_throttled(sampler, i);
}

void sampler_cut(struct sampler *sampler, struct slice *interval)
{
	interval->n_samples = sampler->n_samples;
	interval->samples = STEAL(sampler->samples);
	sampler->n_samples = 0;
	for (size_t i = 0; i < sampler->plan->n_events; i++) {
		if (sampler->lost[i] > 0)
			interval->cells[sampler->plan->events[i].first_cell].lost_samples =
				(uint32_t)MIN(sampler->lost[i], UINT32_MAX);
		sampler->lost[i] = 0;
	}
}

const struct sampling *sampler_totals(const struct sampler *sampler)
{
	return sampler->totals;
}

bool sampler_has_unreported_loss(const struct sampler *sampler)
{
	return sampler->has_unreported_loss;
}
