/* The options of export, which client/exporter/ carries out. */
#pragma once

#include "client/cli/verb.h"

#define EXPORT_DEFAULT_LISTEN "127.0.0.1:10464"

struct export_options {
	bool all_cpus;
	const char *cpus;
	struct strv cgroups, units;
	const char *listen, *textfile;
	uint64_t interval_ns;
};
