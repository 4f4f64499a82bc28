/* --user, with which root picks out one user's sessions or results. */
#pragma once

#include "client/cli/verb.h"

/* A name or a uid. A name is looked up on this machine, so with -H it is refused. */
int owner_parse(const struct invocation *call, const char *text, uint32_t *ret_uid,
		struct error *err);
/* Whether that is someone other than the caller, or may be, with -H. */
bool owner_is_other(const struct invocation *call, uint32_t uid);
