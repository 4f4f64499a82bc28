#include "daemon/pmu/births.h"

#include <stdlib.h>

#include "common/base/alloc.h"
#include "daemon/pmu/kernel.h"
#include "daemon/pmu/pmu.h"
#include "daemon/pmu/ring.h"

#define RING_PAGES 16
#define MAX_BIRTHS 100000

struct source {
	int fd;
	struct ring ring;
};

struct births {
	struct source *sources;
	size_t n_sources;
	struct birth *items;
	size_t n;
	bool sorted, lost;
};

static int add_source(struct births *births, int cpu)
{
	const struct open_request request = {
		.code = DUMMY_EVENT, .pid = -1, .cpu = cpu, .mode = OPEN_FORKS | OPEN_TIMED
	};
	struct source *source = PUSH(births->sources, births->n_sources);

	kernel.open_events(&request, 1, -1, &source->fd);
	if (source->fd < 0)
		return source->fd;
	int r = ring_map(&source->ring, source->fd, RING_PAGES);
	return r < 0 ? r : kernel.ioctl(source->fd, PERF_EVENT_IOC_ENABLE, 0);
}

struct births *births_open(void)
{
	struct cpulist cpus;
	if (cpus_read("online", &cpus) < 0)
		return NULL;

	struct births *births = NEW(struct births);
	for (int cpu = -1; (cpu = cpulist_next(&cpus, cpu)) >= 0;) {
		if (add_source(births, cpu) < 0) {
			births_free(births);
			return NULL;
		}
	}
	return births;
}

void births_free(struct births *births)
{
	if (!births)
		return;
	FOREACH(source, births->sources, births->n_sources) {
		ring_unmap(&source->ring);
		if (source->fd >= 0)
			kernel.close(source->fd, false);
	}
	free(births->sources);
	free(births->items);
	free(births);
}

static void take_record(void *userdata, const struct perf_event_header *header, const void *body)
{
	const struct __attribute__((may_alias)) {
		uint32_t pid, ppid, tid, ptid;
		uint64_t time_ns;
	} *fork = body;
	struct births *births = userdata;

	if (header->type == PERF_RECORD_LOST || births->n == MAX_BIRTHS) {
		births->lost = true;
	} else if (header->type == PERF_RECORD_FORK) {
		*PUSH(births->items, births->n) =
			(struct birth){ (pid_t)fork->tid, (pid_t)fork->ptid, fork->time_ns };
		births->sorted = false;
	}
}

void births_update(struct births *births)
{
	FOREACH(source, births->sources, births->n_sources)
		if (ring_drain(&source->ring, take_record, births))
			births->lost = true;
}

static int compare_births(const void *left, const void *right)
{
	const struct birth *a = left, *b = right;

	if (a->tid != b->tid)
		return a->tid < b->tid ? -1 : 1;
	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

const struct birth *births_find(struct births *births, pid_t tid, uint64_t until_ns)
{
	const struct birth key = { .tid = tid, .time_ns = until_ns };
	size_t low = 0, high = births->n;

	if (!births->sorted && births->n > 0)
		qsort(births->items, births->n, sizeof(key), compare_births);
	births->sorted = true;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_births(&births->items[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 && births->items[low - 1].tid == tid ? &births->items[low - 1] : NULL;
}

bool births_are_complete(const struct births *births)
{
	return !births->lost;
}
