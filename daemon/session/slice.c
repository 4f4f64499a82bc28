#include "daemon/session/slice.h"

#include <assert.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/base/text.h"

static size_t bytes_for(size_t width, size_t n_rows)
{
	return sizeof(struct slice) + width * n_rows * sizeof(struct tally);
}

struct slice *slice_new(size_t width, size_t n_rows)
{
	struct slice *slice = xcalloc(1, bytes_for(width, n_rows));

	slice->width = width;
	slice->n_rows = n_rows;
	return slice;
}

struct slice *slice_copy(const struct slice *slice)
{
	struct slice *copy = xmemdup(slice, slice_bytes(slice));

	copy->samples = NULL;
	copy->n_samples = 0;
	return copy;
}

void slice_free(struct slice *slice)
{
	if (slice)
		free(slice->samples);
	free(slice);
}

size_t slice_bytes(const struct slice *slice)
{
	return bytes_for(slice->width, slice->n_rows);
}

void tally_add(struct tally *sum, const struct tally *more)
{
	reading_add(&sum->raw, &more->raw);
	sum->estimate += more->estimate;
	sum->seen_ns += more->seen_ns;
	sum->blind_ns += more->blind_ns;
	sum->flags |= more->flags;
	sum->lost_samples += MIN(more->lost_samples, UINT32_MAX - sum->lost_samples);
}

void slice_merge(struct slice **slice, const struct slice *next)
{
	struct slice *sum = *slice;

	if (!sum) {
		*slice = slice_copy(next);
		return;
	}
	assert(sum->width == next->width && sum->end_ns == next->start_ns);
	/* A CPU that came online has added a part. */
	if (next->n_rows > sum->n_rows) {
		size_t old_bytes = slice_bytes(sum);

		sum = *slice = xreallocarray(sum, 1, slice_bytes(next));
		memset((char *)sum + old_bytes, 0, slice_bytes(next) - old_bytes);
		sum->n_rows = next->n_rows;
	}
	for (size_t i = 0; i < next->width * next->n_rows; i++)
		tally_add(&sum->cells[i], &next->cells[i]);
	sum->end_ns = next->end_ns;
	sum->ticks += next->ticks;
	sum->active_ns += next->active_ns;
	rusage_add(&sum->rusage, &next->rusage);
}

void part_label_save(const struct part_label *label, struct saved *saved)
{
	saved_put(saved, (uint32_t)label->cpu);
	saved_put(saved, (uint32_t)label->task.pid);
	saved_put(saved, (uint32_t)label->task.tid);
	saved_put_text(saved, label->name);
}

struct part_label part_label_restore(struct saved *saved)
{
	struct part_label label = { .cpu = (int)saved_get(saved) };

	label.task.pid = (pid_t)saved_get(saved);
	label.task.tid = (pid_t)saved_get(saved);
	TEXT_COPY(label.name, saved_get_text(saved));
	return label;
}
