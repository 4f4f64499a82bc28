/* Who is at the other end of a socket, as of its connect(). */
#pragma once

#include "daemon/policy/policy.h"

/* Fills all but in_system_wide_group. */
int credentials_read(int fd, struct peer *ret_peer);
/* Whether `gid` is the peer's group, or one of its supplementary groups. */
bool credentials_have_group(int fd, const struct peer *peer, gid_t gid);
