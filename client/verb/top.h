/* The options of top, which client/top/ carries out.  */
#pragma once

#include "client/cli/verb.h"

struct top_options {
	const char *sort;
	bool topdown;
};
