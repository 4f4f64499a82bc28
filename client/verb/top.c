#include "client/verb/top.h"

static const struct flag flags[] = {
	{ 's', "sort", "COLUMN", "Sort by id, name, cpu (the default), cpi, faults or switches",
	  flag_string, offsetof(struct top_options, sort) },
	{ 0, "topdown", NULL, "Show level 1 of top-down analysis in place of faults and switches",
	  flag_bool, offsetof(struct top_options, topdown) },
	{ 0 },
};

const struct verb verb_top = {
	.name = "top",
	.usage = "[OPTION]... [TARGET]",
	.summary = "Show processes, threads or CPUs live, on the whole screen",
	.description =
		"With no target it lists your processes, or all of them for root. With -p it\n"
		"lists that process's threads, and with any other target its CPUs.\n"
		"Keys: left and right choose the column to sort by, r reverses, q quits.",
	.examples = "perfmonctl top\n"
		    "perfmonctl top -p 1234 -I 500ms\n"
		    "perfmonctl -H lab7 top -a",
	.flags = flags,
	.options_size = sizeof(struct top_options),
	.shared = SHARED_DAEMON | SHARED_TARGET | SHARED_INTERVAL | SHARED_BY | SHARED_USER_ONLY,
	.takes_no_args = true,
	.program = "perfmon-top",
};
