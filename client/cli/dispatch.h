/* Carry out a command line: here, on another host, or in one of our other programs. */
#pragma once

#include "common/base/error.h"

enum dispatch_mode {
	DISPATCH_ANYWHERE,
	DISPATCH_ARRIVED, /* this is the host that -H named */
};

/* `words` follow the program's name. Reports any error, and returns the exit status. */
int dispatch(char *const *words, enum dispatch_mode mode);
