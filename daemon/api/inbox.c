#include "daemon/api/inbox.h"

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/base/unix.h"
#include "daemon/api/disposal.h"

#define READ_SIZE 65536

/* Asked of /proc, since any operation on an unknown descriptor might block. */
static bool is_pidfd(int fd)
{
	char path[64], kind[32] = "";

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return readlink(path, kind, sizeof(kind) - 1) > 0 &&
	       (streq(kind, "anon_inode:[pidfd]") || text_after(kind, "pidfd:["));
}

ssize_t inbox_fill(struct inbox *inbox, int fd, uid_t sender)
{
	char chunk[READ_SIZE];
	int fds[UNIX_MAX_FDS];
	size_t n_fds;

	ssize_t size = unix_receive(fd, chunk, sizeof(chunk), fds, &n_fds);
	if (size <= 0)
		return size;
	buffer_consume(&inbox->bytes, inbox->start);
	inbox->scanned -= inbox->start;
	inbox->start = 0;
	buffer_append(&inbox->bytes, chunk, size);
	inbox->received += size;

	if (n_fds == 1 && inbox->n_pidfds < INBOX_PIDFDS && is_pidfd(fds[0])) {
		inbox->pidfds[inbox->n_pidfds].fd = fds[0];
		inbox->pidfds[inbox->n_pidfds++].received = inbox->received;
	} else if (n_fds > 0) {
		disposal_close_strays(sender, fds, n_fds);
	}
	return size;
}

const char *inbox_peek(struct inbox *inbox, size_t *ret_size)
{
	const struct buffer *bytes = &inbox->bytes;

	if (inbox->scanned < bytes->size)
		inbox->scanned += strlen(bytes->data + inbox->scanned);
	*ret_size = inbox->scanned - inbox->start;
	return inbox->scanned < bytes->size ? bytes->data + inbox->start : NULL;
}

static int shift_pidfd(struct inbox *inbox)
{
	int fd = inbox->pidfds[0].fd;

	inbox->pidfds[0] = inbox->pidfds[1];
	inbox->n_pidfds--;
	return fd;
}

int inbox_pop(struct inbox *inbox, bool wants_pidfd)
{
	int pidfd = wants_pidfd && inbox->n_pidfds > 0 ? shift_pidfd(inbox) : -1;

	inbox->start = ++inbox->scanned;
	uint64_t taken = inbox->received - (inbox->bytes.size - inbox->start);
	while (inbox->n_pidfds > 0 && inbox->pidfds[0].received <= taken)
		close(shift_pidfd(inbox));

	/* An idle connection holds no buffer. */
	if (inbox->start == inbox->bytes.size) {
		buffer_clear(&inbox->bytes);
		inbox->start = inbox->scanned = 0;
	}
	return pidfd;
}

void inbox_clear(struct inbox *inbox)
{
	while (inbox->n_pidfds > 0)
		close(shift_pidfd(inbox));
	buffer_clear(&inbox->bytes);
	*inbox = (struct inbox){ 0 };
}
