#include "daemon/api/credentials.h"

#include <sys/socket.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77 /* Linux 6.5 */
#endif

/* Whether the process that connected has exited, so that its pid may be another's. */
static bool is_known_to_be_gone(int fd)
{
	AUTO_CLOSE int pidfd = -1;
	socklen_t size = sizeof(pidfd);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERPIDFD, &pidfd, &size) < 0)
		return errno != ENOPROTOOPT;
	return task_pid_of(pidfd) < 0;
}

int credentials_read(int fd, struct peer *ret_peer)
{
	struct ucred credentials;
	socklen_t size = sizeof(credentials);
	struct task_status status;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0)
		return -errno;
	*ret_peer = (struct peer){ .uid = credentials.uid,
				   .gid = credentials.gid,
				   .pid = credentials.pid };
	if (task_status((struct task_id){ credentials.pid, credentials.pid }, &status) < 0)
		return 0;

	ret_peer->shares_our_pids = status.pid_namespaces == 1;
	ret_peer->capabilities = policy_ambient_of(ret_peer, &status);
	if (ret_peer->capabilities) {
		ret_peer->start_time = task_start_time(credentials.pid);
		if (is_known_to_be_gone(fd))
			ret_peer->capabilities = 0;
	}
	return 0;
}

bool credentials_have_group(int fd, const struct peer *peer, gid_t gid)
{
	socklen_t size = 0;

	if (peer->gid == gid)
		return true;
	/* The first call fails, and tells the size. */
	getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
	AUTO_FREE gid_t *groups = xcalloc(size, 1);
	if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
		return false;

	FOREACH(group, groups, size / sizeof(*groups))
		if (*group == gid)
			return true;
	return false;
}
