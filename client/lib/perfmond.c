/*
 * This runs inside other people's programs, and what it does is counted with them. So it uses libc
 * alone, allocates nothing, and never exits, forks or prints.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#endif

#include "perfmond.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define LONGEST_NAME 100
#define LONGEST_ID 64
#define PATIENCE_MS 10000
#define CALL_START "{\"method\":\"io.perfmond.Counters.Mark\",\"parameters\":{\"id\":\""
#define REPLY_START "{\"parameters\""

/* All of it is set once, from $PERFMON_REGIONS, which is SESSION:SOCKET. */
static atomic_bool is_unmeasured;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static char session[LONGEST_ID + 1];
static struct sockaddr_un address = { .sun_family = AF_UNIX };
static socklen_t address_size;

/* The threads of a process share one connection. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int connection = -1;
static struct stat identity;
static int lasting_error;

/* A program may close descriptors that it did not open, and then get the number for another. */
static bool is_connected(void)
{
	struct stat now;

	return connection >= 0 && fstat(connection, &now) == 0 && now.st_ino == identity.st_ino &&
	       now.st_dev == identity.st_dev;
}

static void disconnect(void)
{
	if (is_connected())
		close(connection);
	connection = -1;
}

static void before_fork(void)
{
	pthread_mutex_lock(&lock);
}

static void after_fork_in_parent(void)
{
	pthread_mutex_unlock(&lock);
}

/* On one connection, parent and child would take each other's replies. */
static void after_fork_in_child(void)
{
	disconnect();
	pthread_mutex_unlock(&lock);
}

static void read_environment(void)
{
	const char *text = secure_getenv("PERFMON_REGIONS") ?: "";
	size_t id_length = strcspn(text, ":\"\\");
	const char *path = text[id_length] == ':' ? text + id_length + 1 : "";

	if (id_length > LONGEST_ID || !path[0] || strlen(path) >= sizeof(address.sun_path)) {
		is_unmeasured = true;
		return;
	}
	memcpy(session, text, id_length);
	stpcpy(address.sun_path, path);
	address_size = offsetof(struct sockaddr_un, sun_path) + strlen(path);
	if (path[0] == '@')
		address.sun_path[0] = '\0';
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static int connect_to_daemon(void)
{
	const struct timeval patience = { .tv_sec = PATIENCE_MS / 1000 };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0 ||
	    TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, address_size)) < 0 ||
	    fstat(fd, &identity) < 0) {
		int r = -errno;

		close(fd);
		return r;
	}
	connection = fd;
	return 0;
}

/* Returns the size of the call, with its NUL. */
static size_t write_call(char *call, const char *name, bool is_end)
{
	char *end = stpcpy(stpcpy(stpcpy(call, CALL_START), session), "\",\"region\":\"");

	for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
		if (*c >= ' ' && *c != '"' && *c != '\\') {
			*end++ = (char)*c;
			continue;
		}
		end = stpcpy(end, "\\u00");
		*end++ = "0123456789abcdef"[*c >> 4];
		*end++ = "0123456789abcdef"[*c & 15];
	}
	return stpcpy(end, is_end ? "\",\"end\":true}}" : "\"}}") + 1 - call;
}

/* Returns whether the daemon has taken the mark, or a negative errno. */
static int receive_reply(void)
{
	char reply[512];
	size_t size = 0;

	while (size == 0 || reply[size - 1]) {
		/* A read that sleeps would also be woken when the daemon takes the call. */
		struct pollfd readable = { .fd = connection, .events = POLLIN };
		if (TEMP_FAILURE_RETRY(poll(&readable, 1, PATIENCE_MS)) == 0)
			return -ETIMEDOUT;

		ssize_t n = recv(connection, reply + size, sizeof(reply) - size, MSG_DONTWAIT);
		if (n <= 0)
			return n < 0 ? -errno : -ECONNRESET;
		size += n;
	}
	return strncmp(reply, REPLY_START, strlen(REPLY_START)) == 0;
}

static int call_daemon(const char *name, bool is_end)
{
	char call[sizeof(CALL_START) + LONGEST_ID + LONGEST_NAME * sizeof("\\u0000")];
	size_t size = write_call(call, name, is_end);

	int r = is_connected() ? 0 : connect_to_daemon();
	if (r == 0 && TEMP_FAILURE_RETRY(send(connection, call, size, MSG_NOSIGNAL)) < 0)
		r = -errno;
	if (r == 0)
		r = receive_reply();
	if (r >= 0)
		return r ? 0 : -EREMOTEIO;

	disconnect();
	/* A daemon that hangs may hold the program up once, but not at every mark. */
	if (r == -ETIMEDOUT || r == -EAGAIN)
		lasting_error = -ETIMEDOUT;
	return r;
}

static __attribute__((noinline)) int mark(const char *name, bool is_end)
{
	int saved_errno = errno, cancel_state;

	pthread_once(&once, read_environment);
	if (is_unmeasured)
		return 0;
	if (!name || !name[0] || strnlen(name, LONGEST_NAME + 1) > LONGEST_NAME)
		return -EINVAL;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&lock);
	int r = lasting_error ?: call_daemon(name, is_end);
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
	return r;
}

int perfmond_region_begin(const char *name)
{
	return atomic_load_explicit(&is_unmeasured, memory_order_relaxed) ? 0 : mark(name, false);
}

int perfmond_region_end(const char *name)
{
	return atomic_load_explicit(&is_unmeasured, memory_order_relaxed) ? 0 : mark(name, true);
}
