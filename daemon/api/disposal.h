/*
 * Closing what a client sent can take as long as the client likes: a TCP socket lingers, and a
 * FUSE file waits for its server. So that happens on other threads.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Close a connection's socket, with whatever descriptors are still on their way in it. */
void disposal_close_socket(int fd);
/* Close descriptors that nobody asked for, on a thread that only this user has to wait for. */
void disposal_close_strays(uid_t uid, const int *fds, size_t n);
/* Until that is done, nothing more should be read from the user, so that strays cannot pile up. */
bool disposal_is_busy(uid_t uid);
void disposal_finish(void);
