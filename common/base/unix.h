/* UNIX sockets: their addresses, and descriptors that travel over them. */
#pragma once

#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#define DEFAULT_SOCKET "/run/perfmond.sock"
#define UNIX_MAX_FDS 253 /* the kernel's SCM_MAX_FD */

/* A path, or an abstract name after '@'. Returns the address's length or -ENAMETOOLONG. */
int unix_address(const char *path, struct sockaddr_un *ret_address);
/* A connected stream socket, or a negative errno. `flags` may be SOCK_NONBLOCK. */
int unix_connect(const char *path, int flags);

/* One sendmsg, without SIGPIPE. Returns the bytes sent or a negative errno. */
ssize_t unix_send(int fd, const void *data, size_t size, const int *fds, size_t n_fds);
/* One recvmsg. The caller owns the descriptors. Returns the bytes read or a negative errno. */
ssize_t unix_receive(int fd, void *data, size_t size, int ret_fds[UNIX_MAX_FDS], size_t *ret_n_fds);
