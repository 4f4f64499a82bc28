/* The options of top, which client/top/ carries out. See companion.h. */
#pragma once

#include "client/cli/verb.h"

struct top_options {
	const char *sort;
};

int top_run(struct invocation *call, struct error *err);
