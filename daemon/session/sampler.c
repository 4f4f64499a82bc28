#include "daemon/session/sampler.h"

#include <sys/ioctl.h>

#include "common/base/alloc.h"
#include "daemon/pmu/kernel.h"
#include "daemon/pmu/ring.h"


/* The retirement latency is the last of the three fields of PERF_SAMPLE_WEIGHT_STRUCT. */
#define LATENCY_SHIFT 48

struct cpu_ring {
	int cpu, fd; /* borrowed from the first event on that CPU */
	struct ring ring;
	bool overflowed;
};

struct event_id {
	uint64_t id;
	size_t event;
};

struct sampler {
	const struct plan *plan;
	struct counters *counters;
	struct account *account;
	uint64_t ring_bytes; /* charged to the account */
	struct cpu_ring *rings;
	size_t n_rings;
	struct event_id *ids; /* sorted */
	size_t n_ids;

	struct sampling *totals;     /* for each event */
	uint64_t suspended_until_ns; /* 0 while the events run */

	bool keeps_samples;
	struct event_sample *samples; /* since the last cut */
	size_t n_samples;
	uint64_t *lost; /* for each event, since the last cut */
};

/* The state of one sampler_drain. */
struct drain {
	struct sampler *sampler;
	bool counting, saw_loss;
	uint64_t origin_ns, n_samples;
};

static struct cpu_ring *ring_of(const struct sampler *sampler, int cpu)
{
	FOREACH(ring, sampler->rings, sampler->n_rings)
		if (ring->cpu == cpu)
			return ring;
	return NULL;
}

static size_t event_of(const struct plan *plan, size_t cell)
{
	size_t found = 0;

	FOREACH(event, plan->events, plan->n_events)
		if (event->status == STATUS_COUNTED && event->first_cell <= cell)
			found = event - plan->events;
	return found;
}

static int register_event(void *userdata, size_t cell, int cpu, int fd)
{
	struct sampler *sampler = userdata;
	struct event_id *entry = PUSH(sampler->ids, sampler->n_ids);

	if (!ring_of(sampler, cpu))
		*PUSH(sampler->rings, sampler->n_rings) = (struct cpu_ring){ .cpu = cpu, .fd = fd };
	/* Inherited copies of an event put its id into their samples. */
	entry->event = event_of(sampler->plan, cell);
	return kernel.ioctl(fd, PERF_EVENT_IOC_ID, (unsigned long)&entry->id);
}

static int redirect(void *userdata, size_t cell, int cpu, int fd)
{
	const struct cpu_ring *ring = ring_of(userdata, cpu);

	return ring->fd == fd ? 0 : kernel.ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd);
}

static int compare_ids(const void *left, const void *right)
{
	const struct event_id *a = left, *b = right;

	return (a->id > b->id) - (a->id < b->id);
}

static int map_rings(struct sampler *sampler, struct error *err)
{
	size_t pages = ring_choose_pages(sampler->n_rings, settings.numbers[MAX_RING_MEMORY_PER_USER]);

	int r = quota_resize(sampler->account, MAX_RING_MEMORY_PER_USER, &sampler->ring_bytes,
			     sampler->n_rings * ring_bytes(pages), err);
	if (r < 0)
		return r;
	FOREACH(ring, sampler->rings, sampler->n_rings)
		if (ring_map(&ring->ring, ring->fd, pages) < 0)
			return ring_explain_failure(err);
	return 0;
}

static int connect_rings(struct sampler *sampler, struct error *err)
{
	int r = counters_visit_sampled(sampler->counters, register_event, sampler);
	if (r < 0)
		return error_set(err, r, "cannot identify a sampled event: %s", strerror(-r));
	if (sampler->n_ids > 1)
		qsort(sampler->ids, sampler->n_ids, sizeof(*sampler->ids), compare_ids);

	r = map_rings(sampler, err);
	if (r < 0)
		return r;
	r = counters_visit_sampled(sampler->counters, redirect, sampler);
	return r < 0 ? error_set(err, r, "cannot give a sampled event its ring: %s", strerror(-r))
		     : 0;
}

int sampler_new(const struct plan *plan, struct counters *counters, struct account *account,
		bool keeps_samples, struct sampler **ret_sampler, struct error *err)
{
	struct sampler *sampler = NEW(struct sampler);

	*sampler = (struct sampler){
		.plan = plan,
		.counters = counters,
		.account = account,
		.keeps_samples = keeps_samples,
		.totals = xcalloc(plan->n_events, sizeof(struct sampling)),
		.lost = xcalloc(plan->n_events, sizeof(uint64_t)),
	};
	int r = connect_rings(sampler, err);
	if (r < 0)
		sampler_free(sampler);
	else
		*ret_sampler = sampler;
	return r;
}

void sampler_stop(struct sampler *sampler)
{
	FOREACH(ring, sampler->rings, sampler->n_rings)
		ring_unmap(&ring->ring);
	quota_release(sampler->account, MAX_RING_MEMORY_PER_USER, sampler->ring_bytes);
	sampler->ring_bytes = 0;
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	sampler_stop(sampler);
	FOREACH(total, sampler->totals, sampler->plan->n_events)
		histogram_clear(&total->histogram);
	free(sampler->totals);
	free(sampler->rings);
	free(sampler->ids);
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

static void take_record(void *userdata, const struct perf_event_header *header, const void *body)
{
	unsigned type = header->type;
	struct drain *drain = userdata;
	struct sampler *sampler = drain->sampler;
	const uint64_t *words = body;
	/* A sample is { id, [time,] weights }, a loss { id, count }, a throttling { time, id }. */
	bool is_timed = header->size >= sizeof(*header) + 3 * sizeof(*words);
	const struct event_id key = { .id = words[type == PERF_RECORD_THROTTLE] };
	const struct event_id *found =
		bsearch(&key, sampler->ids, sampler->n_ids, sizeof(key), compare_ids);

	drain->n_samples += type == PERF_RECORD_SAMPLE ? 1
			    : type == PERF_RECORD_LOST ? words[1]
						       : 0;
	drain->saw_loss |= type == PERF_RECORD_LOST;
	if (!found || !drain->counting)
		return;

	if (type == PERF_RECORD_SAMPLE) {
		take_sample(drain, found->event, is_timed ? words[1] : 0, words[1 + is_timed]);
	} else if (type == PERF_RECORD_LOST) {
		sampler->totals[found->event].lost += words[1];
		sampler->lost[found->event] += words[1];
	} else if (type == PERF_RECORD_THROTTLE) {
		note_throttled(sampler, found->event);
	}
}

static int switch_event(void *userdata, size_t cell, int cpu, int fd)
{
	const struct sampler *sampler = userdata;

	kernel.ioctl(fd,
		     sampler->suspended_until_ns ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE,
		     0);
	return 0;
}

static void limit_rate(struct sampler *sampler, const struct drain *drain)
{
	const struct plan *plan = sampler->plan;
	uint64_t now_ns = kernel.now_ns();
	bool was_suspended = sampler->suspended_until_ns > 0;

	if (now_ns >= sampler->suspended_until_ns)
		sampler->suspended_until_ns =
			drain->n_samples > 0
				? quota_count_samples(sampler->account, drain->n_samples, now_ns)
				: 0;
	if (was_suspended != (sampler->suspended_until_ns > 0))
		counters_visit_sampled(sampler->counters, switch_event, sampler);

	for (size_t i = 0; was_suspended && drain->counting && i < plan->n_events; i++)
		if (plan->events[i].is_sampled && plan->events[i].status == STATUS_COUNTED)
			note_throttled(sampler, i);
}

void sampler_drain(struct sampler *sampler, bool counting, uint64_t origin_ns)
{
	struct drain drain = { .sampler = sampler, .counting = counting, .origin_ns = origin_ns };

	FOREACH(ring, sampler->rings, sampler->n_rings) {
		drain.saw_loss = false;
		bool was_full = ring_drain(&ring->ring, take_record, &drain);
		/* The kernel reports a loss with the next record that it can write. */
		ring->overflowed = (was_full && counting) || (ring->overflowed && !drain.saw_loss);
	}
	limit_rate(sampler, &drain);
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
	FOREACH(ring, sampler->rings, sampler->n_rings)
		if (ring->overflowed)
			return true;
	return false;
}
