#include "client/cli/perf_habits.h"

#include "common/base/macro.h"
#include "common/base/text.h"

/* clang-format off */
static const struct {
	const char *flags[4], *advice;
} habits[] = {
	{ { "--per-core", "--per-socket", "--per-die", "--per-node" }, "--by cpu gives each CPU, and -C LIST counts some CPUs together" },
	{ { "--per-thread", "-s" }, "use --by thread with run, attach, start or top" },
	{ { "-A", "--no-aggr" }, "use --by cpu with run, attach, start or top" },
	{ { "--append" }, "append with the shell, as in: -o - >>FILE" },
	{ { "--pre", "--post" }, "run has --pre and --post, and bench has --prepare and --conclude" },
	{ { "-D", "--delay" }, "run has -D; a session can start with --paused, and then resume" },
	{ { "-x", "--field-separator" }, "use -f perf-csv, or -f csv" },
	{ { "-j", "--json-output" }, "use -f perf-json, or --json" },
	{ { "-d", "--detailed" }, "name the caches' events, as in -m L1-dcache-load-misses,LLC-load-misses" },
	{ { "-t", "--tid" }, "use -p PID --by thread" },
	{ { "--pin", "--affinity" }, "pin the command with taskset, as in: run -- taskset -c 2 COMMAND" },
	{ { "--all-user" }, "use --user-only" },
	{ { "--all-kernel" }, "put :k after each event" },
	{ { "--interval-print" }, "use -I with a unit, as in -I 100ms" },
	{ { "--interval-count", "--timeout" }, "attach and start stop after -d TIME" },
	{ { "--td-level" }, "use -m topdown for level 1, -m topdown2 for level 2, or -M TopdownL3" },
	{ { "--null" }, "use -m wall-clock" },
	{ { "--no-inherit" }, "descendants are always counted; --by process tells them apart" },
	{ { "--log-fd" }, "use -o /dev/fd/N" },
	{ { "-g", "--call-graph" }, "--by function says where, without call stacks" },
	{ { "--no-scale" }, "--json has the raw count of each value, under \"readings\"" },
};
/* clang-format on */

const char *perf_habit_metric(const char *name)
{
	return streq(name, "duration_time") ? "wall-clock"
	       : streq(name, "user_time")   ? "user-time"
	       : streq(name, "system_time") ? "system-time"
					    : name;
}

const char *perf_habit_advice(const char *flag)
{
	FOREACH(habit, habits, ARRAY_SIZE(habits))
		FOREACH(known, habit->flags, ARRAY_SIZE(habit->flags))
			if (*known && streq(*known, flag))
				return habit->advice;
	return NULL;
}
