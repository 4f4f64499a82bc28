#include "daemon/session/ring_set.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/base/alloc.h"
#include "daemon/pmu/kernel.h"

struct cpu_ring {
	int cpu, fd; /* borrowed from the first feed on that CPU */
	struct ring ring;
	bool overflowed;
};

/* The state of one ring_set_drain. */
struct drain {
	const struct ring_set *set;
	record_reader *reader;
	void *userdata;
	struct cpu_ring *ring;
	uint64_t n_samples;
};

static struct cpu_ring *ring_of(const struct ring_set *set, int cpu)
{
	FOREACH(ring, set->rings, set->n_rings)
		if (ring->cpu == cpu)
			return ring;
	return NULL;
}

static int compare_feeds(const void *left, const void *right)
{
	const struct feed *a = left, *b = right;

	return (a->id > b->id) - (a->id < b->id);
}

static int connect_feed(const struct ring_set *set, struct feed *feed)
{
	int owner = ring_of(set, feed->cpu)->fd;

	/* Inherited copies of an event put its id into their samples. */
	int r = kernel.ioctl(feed->fd, PERF_EVENT_IOC_ID, (unsigned long)&feed->id);
	if (r < 0 || feed->fd == owner)
		return r;
	return kernel.ioctl(feed->fd, PERF_EVENT_IOC_SET_OUTPUT, owner);
}

int ring_set_map(struct ring_set *set, uint64_t most_bytes, struct error *err)
{
	FOREACH(feed, set->feeds, set->n_feeds)
		if (!ring_of(set, feed->cpu))
			*PUSH(set->rings, set->n_rings) =
				(struct cpu_ring){ .cpu = feed->cpu, .fd = feed->fd };

	size_t pages = ring_choose_pages(set->n_rings, most_bytes);
	int r = quota_resize(set->account, MAX_RING_MEMORY_PER_USER, &set->charged_bytes,
			     set->n_rings * ring_bytes(pages), err);
	if (r < 0)
		return r;
	FOREACH(ring, set->rings, set->n_rings)
		if (ring_map(&ring->ring, ring->fd, pages) < 0)
			return ring_explain_failure(err);

	FOREACH(feed, set->feeds, set->n_feeds) {
		r = connect_feed(set, feed);
		if (r < 0)
			return error_set(err, r, "cannot give a sampled event its ring: %s",
					 strerror(-r));
	}
	if (set->n_feeds > 1)
		qsort(set->feeds, set->n_feeds, sizeof(*set->feeds), compare_feeds);
	return 0;
}

void ring_set_clear(struct ring_set *set)
{
	FOREACH(ring, set->rings, set->n_rings)
		ring_unmap(&ring->ring);
	quota_resize(set->account, MAX_RING_MEMORY_PER_USER, &set->charged_bytes, 0, NULL);
	free(set->rings);
	free(set->feeds);
	*set = (struct ring_set){ .account = set->account };
}

static size_t event_with_id(const struct ring_set *set, uint64_t id)
{
	const struct feed *feed = bsearch(&(struct feed){ .id = id }, set->feeds, set->n_feeds,
					  sizeof(*feed), compare_feeds);

	return feed ? feed->event : NO_EVENT;
}

/* A sample begins with its id, a loss is { id, count }, and a throttling is { time, id }. */
static void pass_record(void *userdata, const struct perf_event_header *header, const void *body)
{
	struct drain *drain = userdata;
	struct ring_record record = { *header, body, NO_EVENT };

	if (header->type == PERF_RECORD_SAMPLE) {
		record.event = event_with_id(drain->set, record.words[0]);
		drain->n_samples++;
	} else if (header->type == PERF_RECORD_LOST) {
		record.event = event_with_id(drain->set, record.words[0]);
		drain->n_samples += record.words[1];
		drain->ring->overflowed = false;
	} else if (header->type == PERF_RECORD_THROTTLE) {
		record.event = event_with_id(drain->set, record.words[1]);
	}
	drain->reader(drain->userdata, &record);
}

static void switch_feeds(const struct ring_set *set, unsigned long request)
{
	FOREACH(feed, set->feeds, set->n_feeds)
		if (feed->event != NO_EVENT)
			kernel.ioctl(feed->fd, request, 0);
}

bool ring_set_drain(struct ring_set *set, bool counting, record_reader *reader, void *userdata)
{
	struct drain drain = { .set = set, .reader = reader, .userdata = userdata };
	bool was_suspended = set->suspended_until_ns > 0;

	FOREACH(ring, set->rings, set->n_rings) {
		drain.ring = ring;
		/* The kernel reports a loss with the next record that it can write. */
		if (ring_drain(&ring->ring, pass_record, &drain) && counting)
			ring->overflowed = true;
	}

	uint64_t now_ns = kernel.now_ns();
	if (now_ns >= set->suspended_until_ns)
		set->suspended_until_ns =
			drain.n_samples ? quota_count_samples(set->account, drain.n_samples, now_ns)
					: 0;
	if (was_suspended != (set->suspended_until_ns > 0))
		switch_feeds(set, was_suspended ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE);
	return was_suspended;
}

bool ring_set_has_unreported_loss(const struct ring_set *set)
{
	FOREACH(ring, set->rings, set->n_rings)
		if (ring->overflowed)
			return true;
	return false;
}
