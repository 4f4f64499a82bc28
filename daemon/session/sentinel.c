#include "daemon/session/sentinel.h"

#include "daemon/pmu/kernel.h"

struct open_request sentinel_request(pid_t pid)
{
	return (struct open_request){ .code = DUMMY_EVENT, .pid = pid, .cpu = -1 };
}

void sentinel_adopt(struct sentinel *sentinel, int fd)
{
	sentinel->fd = fd;
	/* Without a ring, it would hang up at once. */
	if (sentinel->fd < 0 || ring_map(&sentinel->ring, sentinel->fd, 0) < 0)
		sentinel_close(sentinel);
}

void sentinel_open(struct sentinel *sentinel, pid_t pid)
{
	const struct open_request request = sentinel_request(pid);
	int fd;

	kernel.open_events(&request, 1, -1, &fd);
	sentinel_adopt(sentinel, fd);
}

void sentinel_close(struct sentinel *sentinel)
{
	ring_unmap(&sentinel->ring);
	if (sentinel->fd >= 0)
		kernel.close(sentinel->fd, false);
	sentinel->fd = -1;
}

bool sentinel_check(struct sentinel *sentinel, pid_t pid)
{
	if (sentinel->fd < 0 || !kernel.has_ended(sentinel->fd))
		return false;
	sentinel_close(sentinel);
	return task_lives_undumpable((struct task_id){ pid, pid });
}
