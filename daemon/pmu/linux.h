/* Setting up and winding down the real table of kernel operations. */
#pragma once

#include "common/base/error.h"
#include "daemon/opener/request.h"

/* Fork the opener, then give up every capability. Call it before any thread starts. */
int linux_start(struct opener_greeting *ret_greeting, struct error *err);
/* Readable only if the opener has died. */
int linux_opener_fd(void);

/*
 * Carry out the closes that kernel.close has put off; many or slow ones on another thread. Unless
 * `all`, a few may wait for the next opening, and true is returned: the kernel rewrites its own
 * code, and interrupts every CPU, whenever the last software event of a kind goes and the first
 * comes.
 */
bool linux_flush_closes(bool all);
void linux_stop(void);
