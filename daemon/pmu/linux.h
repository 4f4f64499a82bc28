/* Setting up and winding down the real table of kernel operations. */
#pragma once

#include "common/base/error.h"
#include "daemon/opener/request.h"

/* Fork the opener, then give up every capability. Call it before any thread starts. */
int linux_start(struct opener_greeting *ret_greeting, struct error *err);
/* Readable only if the opener has died. */
int linux_opener_fd(void);
/* Carry out the closes that kernel.close has put off: a few here, more on another thread. */
void linux_flush_closes(void);
void linux_stop(void);
