#include "daemon/pmu/saved.h"

#include "common/base/alloc.h"
#include "common/base/cleanup.h"

void saved_put(struct saved *saved, uint64_t number)
{
	buffer_append(&saved->bytes, &number, sizeof(number));
}

void saved_put_bytes(struct saved *saved, const void *data, size_t size)
{
	saved_put(saved, size);
	buffer_append(&saved->bytes, data, size);
}

void saved_put_text(struct saved *saved, const char *text)
{
	saved_put_bytes(saved, text, strlen(text) + 1);
}

void saved_put_reading(struct saved *saved, const struct reading *reading)
{
	saved_put(saved, reading->count);
	saved_put(saved, reading->enabled_ns);
	saved_put(saved, reading->running_ns);
}

void saved_put_fd(struct saved *saved, int fd)
{
	if (fd >= 0)
		*PUSH(saved->fds, saved->n_fds) = fd;
	saved_put(saved, fd >= 0 ? saved->n_fds : 0);
}

/* The next `size` bytes, or NULL. */
static const char *consume(struct saved *saved, size_t size)
{
	saved->failed |= size > saved->bytes.size - saved->position;
	if (saved->failed)
		return NULL;
	saved->position += size;
	return saved->bytes.data + saved->position - size;
}

uint64_t saved_get(struct saved *saved)
{
	uint64_t number = 0;
	const char *data = consume(saved, sizeof(number));

	if (data)
		memcpy(&number, data, sizeof(number));
	return number;
}

size_t saved_get_count(struct saved *saved)
{
	uint64_t n = saved_get(saved);

	saved->failed |= n > saved->bytes.size - saved->position;
	return saved->failed ? 0 : n;
}

void saved_get_bytes(struct saved *saved, void *data, size_t size)
{
	saved->failed |= saved_get(saved) != size;
	const char *found = consume(saved, size);

	if (found)
		memcpy(data, found, size);
	else
		memset(data, 0, size);
}

const char *saved_get_text(struct saved *saved)
{
	size_t size = saved_get_count(saved);
	const char *text = consume(saved, size);

	saved->failed |= !text || size == 0 || text[size - 1] != '\0';
	return saved->failed ? "" : text;
}

struct reading saved_get_reading(struct saved *saved)
{
	struct reading reading;

	reading.count = saved_get(saved);
	reading.enabled_ns = saved_get(saved);
	reading.running_ns = saved_get(saved);
	return reading;
}

int saved_get_fd(struct saved *saved)
{
	uint64_t place = saved_get(saved);

	saved->failed |= place > saved->n_fds;
	return saved->failed || place == 0 ? -1 : steal_fd(&saved->fds[place - 1]);
}

void saved_clear(struct saved *saved)
{
	buffer_clear(&saved->bytes);
	free(saved->fds);
	*saved = (struct saved){ 0 };
}
