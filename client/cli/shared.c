#include "client/cli/shared.h"

#include "common/base/unix.h"

#define AT(field) offsetof(struct shared_options, field)
#define FLAGS(...) ((const struct flag[]){ __VA_ARGS__, { 0 } })

static int set_json(void *field, char *const *values, struct error *err)
{
	*(const char **)field = "json";
	return 0;
}

static int add_topdown(void *field, char *const *values, struct error *err)
{
	strv_add(field, "topdown");
	return 0;
}

/* clang-format off */
const struct shared_group shared_groups[] = {
	{ SHARED_TARGET, FLAGS(
		{ 'p', "pid", "PID", "Count this process", flag_pids, AT(pids) },
		{ 0, "children", NULL, "With -p: its existing descendants too", flag_bool, AT(children) },
		{ 'a', "all-cpus", NULL, "Count every CPU", flag_bool, AT(all_cpus) },
		{ 'C', "cpu", "LIST", "Count these CPUs, as in 0,2-3", flag_string, AT(cpus) },
		{ 'G', "cgroup", "PATH", "Count this cgroup", flag_string, AT(cgroup) },
		{ 'u', "unit", "UNIT", "Count this systemd unit", flag_string, AT(unit) }) },
	{ SHARED_METRICS, FLAGS(
		{ 'm', "metric", "NAMES", "These metrics, separated by commas; repeatable", flag_metrics, AT(metrics) },
		{ 'e', "event", "NAMES", "The same as --metric", flag_metrics, AT(metrics) },
		{ 'M', "metrics", "NAMES", "The same, as perf spells it for a vendor's metrics", flag_metrics, AT(metrics) },
		{ 0, "topdown", NULL, "The same as --metric topdown", add_topdown, AT(metrics) },
		{ 0, "ret-latency", "RESULT", "Take the latencies that metrics need from this retlat result or file", flag_string, AT(latencies) }) },
	{ SHARED_METRICS | SHARED_TABLES, FLAGS(
		{ 0, "tables", "DIR", "The vendors' tables of events and metrics ($PERFMON_TABLES)", flag_string, AT(tables) }) },
	{ SHARED_USER_ONLY, FLAGS(
		{ 0, "user-only", NULL, "Leave kernel mode out of the counts", flag_bool, AT(user_only) }) },
	{ SHARED_INTERVAL, FLAGS(
		{ 'I', "interval", "TIME", "Make an interval this often, as in 100ms", flag_interval, AT(interval_ns) }) },
	{ SHARED_DURATION, FLAGS(
		{ 'd', "duration", "TIME", "Stop after this long", flag_duration, AT(duration_ns) }) },
	{ SHARED_BY, FLAGS(
		{ 0, "by", "cpu,thread,process,function", "Split the counts exactly by CPU or thread, or from samples", flag_metrics, AT(by) }) },
	{ SHARED_SAMPLE, FLAGS(
		{ 0, "sample-period", "N", "Sample one event in N into a histogram of weights", flag_positive, AT(sample_period) }) },
	{ SHARED_TAG, FLAGS(
		{ 0, "tag", "KEY=VALUE", "A tag of the result; repeatable", flag_tag, AT(tags) }) },
	{ SHARED_GIT, FLAGS(
		{ 0, "git", NULL, "Tag it with the commit and branch of this folder", flag_bool, AT(git) }) },
	{ SHARED_NO_SAVE, FLAGS(
		{ 0, "no-save", NULL, "Do not store the result", flag_bool, AT(no_save) }) },
	{ SHARED_OUTPUT, FLAGS(
		{ 'f', "format", "FORMAT", "Print in this format; perfmonctl --help lists them", flag_string, AT(format) },
		{ 0, "json", NULL, "The same as --format json", set_json, AT(format) },
		{ 'o', "output", "FILE", "Write to this file", flag_string, AT(output) }) },
	{ SHARED_DAEMON, FLAGS(
		{ 0, "socket", "PATH", "The daemon's socket ($PERFMON_SOCKET, or " DEFAULT_SOCKET ")", flag_string, AT(address.socket) },
		{ 'H', "host", "[USER@]HOST", "Work on this machine, through ssh", flag_string, AT(address.host) }) },
};
/* clang-format on */
const size_t shared_groups_size = ARRAY_SIZE(shared_groups);
