#include "daemon/api/credentials.h"

#include <sys/socket.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"

int credentials_read(int fd, struct peer *ret_peer)
{
	struct ucred credentials;
	socklen_t size = sizeof(credentials);
	struct task_status status;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0)
		return -errno;
	*ret_peer = (struct peer){
		.uid = credentials.uid,
		.gid = credentials.gid,
		.pid = credentials.pid,
		.shares_our_pids = task_status((struct task_id){ credentials.pid, credentials.pid },
					       &status) == 0 &&
				   status.pid_namespaces == 1,
	};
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
