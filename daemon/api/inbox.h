/* What has arrived on a connection: the bytes of messages, and the pidfds that came with them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/base/buffer.h"

/* One for a message that is half read, and one for the next. */
#define INBOX_PIDFDS 2

/* Zeroed, it is empty. */
struct inbox {
	struct buffer bytes;
	size_t start;      /* of the first message that has not been taken */
	size_t scanned;    /* from the start up to here, there is no NUL */
	uint64_t received; /* in all */
	struct {
		int fd;
		uint64_t received; /* by then; its message began earlier */
	} pidfds[INBOX_PIDFDS];
	size_t n_pidfds;
};

/* Read once. Other descriptors than a pidfd are disposed of. Returns as read does, or -errno. */
ssize_t inbox_fill(struct inbox *inbox, int fd, uid_t sender);
/* The first message if it is whole, or NULL; *ret_size is what there is of it, without its NUL. */
const char *inbox_peek(struct inbox *inbox, size_t *ret_size);
/* Drop the first message. With `wants_pidfd`, returns the one that came with it; otherwise -1. */
int inbox_pop(struct inbox *inbox, bool wants_pidfd);
void inbox_clear(struct inbox *inbox);
