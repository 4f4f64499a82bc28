#include "daemon/api/handover.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "common/base/alloc.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "common/base/unix.h"
#include "daemon/policy/machine.h"
#include "daemon/store/store.h"

#define NAME_PREFIX "session-"

/* At the start of the memfd. It lies within one page, so a kill cannot interrupt its write. */
struct header {
	uint64_t version, offset, size;
};

struct passed {
	int fd;
	char *name;
};

static struct passed *passed;
static size_t n_passed;
static uint64_t n_stored;

static uint64_t capacity(void)
{
	uint64_t n = 0;

	if (!machine.is_private && getenv("NOTIFY_SOCKET"))
		parse_u64(getenv("FDSTORE") ?: "", &n);
	return n;
}

bool handover_is_offered(void)
{
	return capacity() > 0;
}

static int write_at(int fd, const void *data, size_t size, uint64_t offset)
{
	ssize_t written = pwrite(fd, data, size, (off_t)offset);

	return written < 0 ? -errno : (size_t)written < size ? -ENOSPC : 0;
}

/* The new state goes before or after the old one, and then the header points to it. */
static int write_state(struct handover *h, const struct buffer *state)
{
	struct header header = { SAVED_VERSION, sizeof(header), state->size };

	if (h->size > 0 && header.offset + header.size > h->offset)
		header.offset = h->offset + h->size;
	int r = write_at(h->state_fd, state->data, state->size, header.offset);
	if (r == 0)
		r = write_at(h->state_fd, &header, sizeof(header), 0);
	if (r < 0)
		return r;

	/* Give back the memory on both sides of it. */
	h->offset = header.offset;
	h->size = header.size;
	if (h->offset > sizeof(header))
		fallocate(h->state_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, sizeof(header),
			  (off_t)(h->offset - sizeof(header)));
	return ftruncate(h->state_fd, (off_t)(h->offset + h->size)) < 0 ? -errno : 0;
}

/* Returns a socket in which they wait, in messages of one byte each. */
static int pack(int state_fd, const struct saved *saved)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) < 0)
		return -errno;
	AUTO_CLOSE int sender = pair[0];
	AUTO_CLOSE int parcel = pair[1];

	ssize_t sent = unix_send(sender, "", 1, &state_fd, 1);
	for (size_t i = 0; sent > 0 && i < saved->n_fds; i += UNIX_MAX_FDS)
		sent = unix_send(sender, "", 1, saved->fds + i,
				 MIN(saved->n_fds - i, UNIX_MAX_FDS));
	return sent < 0 ? (int)sent : steal_fd(&parcel);
}

static int store_anew(struct handover *h, const struct saved *saved)
{
	AUTO_CLOSE int state_fd = memfd_create("perfmond-session", MFD_CLOEXEC);
	if (state_fd < 0)
		return -errno;

	struct handover fresh = { .state_fd = state_fd,
				  .n_fds = saved->n_fds,
				  .reopenings = saved->reopenings };
	int r = n_stored < capacity() ? write_state(&fresh, &saved->bytes) : -EXFULL;
	AUTO_CLOSE int parcel = r < 0 ? r : pack(state_fd, saved);
	if (parcel < 0)
		return parcel;

	snprintf(fresh.name, sizeof(fresh.name), NAME_PREFIX "%s", id_new().text);
	/* Without FDPOLL=0, systemd would drop a socket whose other end is closed. */
	AUTO_FREE char *message = xasprintf("FDSTORE=1\nFDPOLL=0\nFDNAME=%s", fresh.name);
	r = sd_pid_notify_with_fds(0, false, message, &parcel, 1);
	if (r < 0)
		return r;
	n_stored++;
	handover_withdraw(h);
	*h = fresh;
	steal_fd(&state_fd);
	return 0;
}

int handover_put(struct handover *h, const struct saved *saved)
{
	if (h->name[0] && h->n_fds == saved->n_fds && h->reopenings == saved->reopenings)
		return write_state(h, &saved->bytes);
	return store_anew(h, saved);
}

void handover_withdraw(struct handover *h)
{
	if (h->name[0]) {
		sd_notifyf(false, "FDSTOREREMOVE=1\nFDNAME=%s", h->name);
		n_stored--;
	}
	handover_close(h);
}

void handover_close(struct handover *h)
{
	if (h->name[0])
		close_fd(&h->state_fd);
	*h = (struct handover){ 0 };
}

bool handover_accept(int fd, const char *name)
{
	if (!text_after(name, NAME_PREFIX))
		return false;
	*PUSH(passed, n_passed) = (struct passed){ fd, xstrdup(name) };
	n_stored++;
	return true;
}

/* Append copies of the descriptors in one message. It stays in the socket, for the next daemon. */
static bool peek(int parcel, int position, struct saved *into)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(UNIX_MAX_FDS * sizeof(int))];
	} control;
	char byte;
	struct iovec data = { &byte, 1 };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	if (setsockopt(parcel, SOL_SOCKET, SO_PEEK_OFF, &position, sizeof(position)) < 0 ||
	    recvmsg(parcel, &message, MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC) != 1)
		return false;

	const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
	for (size_t at = 0; rights && CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int))
		memcpy(PUSH(into->fds, into->n_fds), CMSG_DATA(rights) + at, sizeof(int));
	into->failed |= (message.msg_flags & MSG_CTRUNC) != 0;
	return true;
}

static bool read_state(struct handover *h, struct buffer *into)
{
	struct header header;
	struct stat status;

	if (fstat(h->state_fd, &status) < 0 ||
	    pread(h->state_fd, &header, sizeof(header), 0) != sizeof(header) ||
	    header.version != SAVED_VERSION || header.size > (uint64_t)status.st_size ||
	    pread(h->state_fd, buffer_reserve(into, header.size), header.size,
		  (off_t)header.offset) != (ssize_t)header.size)
		return false;
	buffer_commit(into, header.size);
	h->offset = header.offset;
	h->size = header.size;
	return true;
}

bool handover_next(struct handover *ret_handover, struct saved *ret_saved)
{
	if (n_passed == 0) {
		free(STEAL(passed));
		return false;
	}

	AUTO_CLOSE int parcel = passed[--n_passed].fd;
	AUTO_FREE char *name = passed[n_passed].name;
	SCOPED(saved) struct saved first = { 0 };

	*ret_saved = (struct saved){ 0 };
	peek(parcel, 0, &first);
	for (int position = 1; peek(parcel, position, ret_saved);)
		position++;
	*ret_handover = (struct handover){ .state_fd = first.n_fds > 0 ? first.fds[0] : -1,
					   .n_fds = ret_saved->n_fds };
	TEXT_COPY(ret_handover->name, name);
	ret_saved->failed |= !read_state(ret_handover, &ret_saved->bytes);
	return true;
}
