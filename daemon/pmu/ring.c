#include "daemon/pmu/ring.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/base/macro.h"
#include "daemon/pmu/kernel.h"

/* 128 pages hold 16,384 samples. A machine with many CPUs gets smaller rings. */
#define MOST_PAGES 128
#define FEWEST_PAGES 8
#define USUAL_TOTAL_BYTES ((uint64_t)16 << 20)

size_t ring_bytes(size_t pages)
{
	return (pages + 1) * (size_t)getpagesize();
}

size_t ring_choose_pages(size_t n_rings, uint64_t most_bytes)
{
	size_t pages = MOST_PAGES;

	while (pages > FEWEST_PAGES &&
	       n_rings * ring_bytes(pages) > MIN(USUAL_TOTAL_BYTES, most_bytes))
		pages /= 2;
	return pages;
}

int ring_explain_failure(struct error *err)
{
	error_fill(err, ERROR_COUNTING_FAILED, "", "cannot lock the memory for a sampling ring");
	return error_advise(
		err, -ENOMEM,
		"end other sampling, or have an administrator raise the daemon's LimitMEMLOCK=");
}

int ring_map(struct ring *ring, int fd, size_t pages)
{
	ring->control = kernel.map(fd, ring_bytes(pages));
	ring->data_size = pages * (size_t)getpagesize();
	return ring->control ? 0 : -ENOMEM;
}

void ring_unmap(struct ring *ring)
{
	if (ring->control)
		kernel.unmap(ring->control, ring->data_size + (size_t)getpagesize());
	ring->control = NULL;
}

static void copy_out(const struct ring *ring, uint64_t position, void *to, size_t size)
{
	const char *data = (const char *)ring->control + getpagesize();
	size_t offset = position & (ring->data_size - 1);
	size_t before_wrap = MIN(size, ring->data_size - offset);

	memcpy(to, data + offset, before_wrap);
	memcpy((char *)to + before_wrap, data, size - before_wrap);
}

bool ring_drain(struct ring *ring, ring_reader *reader, void *userdata)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->control->data_tail;
	bool was_full = head - tail + RING_RECORD_MAX > ring->data_size;
	struct perf_event_header header;

	for (; head - tail >= sizeof(header) && head - tail <= ring->data_size;
	     tail += header.size) {
		uint64_t body[(PATH_MAX + 2 * RING_RECORD_MAX) / sizeof(uint64_t)];

		copy_out(ring, tail, &header, sizeof(header));
		if (header.size < sizeof(header) || header.size > head - tail)
			break;
		size_t size = header.size - sizeof(header);
		if (size + RING_RECORD_MAX <= sizeof(body)) {
			copy_out(ring, tail + sizeof(header), body, size);
			memset((char *)body + size, 0, RING_RECORD_MAX);
			reader(userdata, &header, body);
		}
	}
	__atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
	return was_full || tail != head;
}
