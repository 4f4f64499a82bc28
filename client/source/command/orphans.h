/* The children of a subreaper, which inherits each descendant whose parent ends. */
#pragma once

#include "common/base/strv.h"

/* Append the pid of each child of this process, in decimal. */
void orphans_list(struct strv *into);
/* Kill and reap every descendant that we may signal, but for those children and theirs. */
void orphans_kill(const struct strv *spared);
