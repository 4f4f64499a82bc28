#include "client/cli/shared.h"

#include <errno.h>

#include "common/base/text.h"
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

/* It takes the separators that escape_csv keeps out of a field. perf spells a tab as \t. */
static int set_perf_csv(void *fields, char *const *values, struct error *err)
{
	struct shared_options *options = fields;
	const char *separator = streq(values[0], "\\t") ? "\t" : values[0];

	if (strlen(separator) != 1 || !strchr(",;\t", *separator))
		return error_set(err, -EINVAL, "the separator must be a comma, a semicolon or \\t");
	options->format = "perf-csv";
	options->separator = *separator;
	return 0;
}

static int set_perf_json(void *field, char *const *values, struct error *err)
{
	*(const char **)field = "perf-json";
	return 0;
}

static int add_by_cpu(void *field, char *const *values, struct error *err)
{
	strv_add(field, "cpu");
	return 0;
}

static int add_by_thread(void *field, char *const *values, struct error *err)
{
	strv_add(field, "thread");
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
		{ 'u', "unit", "UNIT", "Count this systemd unit", flag_string, AT(unit) }), 0 },
	{ SHARED_METRICS, FLAGS(
		{ 'm', "metric", "NAMES", "These metrics, separated by commas; repeatable", flag_metrics, AT(metrics) },
		{ 'e', "event", "NAMES", "The same as --metric", flag_metrics, AT(metrics) },
		{ 'M', "metrics", "NAMES", "The same, as perf spells it for a vendor's metrics", flag_metrics, AT(metrics) },
		{ 0, "topdown", NULL, "The same as --metric topdown", add_topdown, AT(metrics) },
		{ 0, "ret-latency", "RESULT", "Take the latencies that metrics need from this retlat result or file", flag_string, AT(latencies) }), 0 },
	{ SHARED_METRICS | SHARED_TABLES, FLAGS(
		{ 0, "tables", "DIR", "The vendors' tables of events and metrics ($PERFMON_TABLES)", flag_string, AT(tables) }), 0 },
	{ SHARED_USER_ONLY, FLAGS(
		{ 0, "user-only", NULL, "Leave kernel mode out of the counts", flag_bool, AT(user_only) }), 0 },
	{ SHARED_INTERVAL, FLAGS(
		{ 'I', "interval", "TIME", "Make an interval this often, as in 100ms", flag_interval, AT(interval_ns) }), 0 },
	{ SHARED_DURATION, FLAGS(
		{ 'd', "duration", "TIME", "Stop after this long", flag_duration, AT(duration_ns) }), 0 },
	{ SHARED_BY, FLAGS(
		{ 0, "by", "cpu,thread,process,function", "Split the counts exactly by CPU or thread, or from samples", flag_metrics, AT(by) }), 0 },
	{ SHARED_SAMPLE, FLAGS(
		{ 0, "sample-period", "N", "Sample one event in N into a histogram of weights", flag_positive, AT(sample_period) }), 0 },
	{ SHARED_TAG, FLAGS(
		{ 0, "tag", "KEY=VALUE", "A tag of the result; repeatable", flag_tag, AT(tags) }), 0 },
	{ SHARED_GIT, FLAGS(
		{ 0, "git", NULL, "Tag it with the commit and branch of this folder", flag_bool, AT(git) }), 0 },
	{ SHARED_NO_SAVE, FLAGS(
		{ 0, "no-save", NULL, "Do not store the result", flag_bool, AT(no_save) }), 0 },
	{ SHARED_OUTPUT, FLAGS(
		{ 'f', "format", "FORMAT", "Print in this format; perfmonctl --help lists them", flag_string, AT(format) },
		{ 0, "json", NULL, "The same as --format json", set_json, AT(format) },
		{ 'o', "output", "FILE", "Write to this file", flag_string, AT(output) }), 0 },
	/* As perf stat spells them. */
	{ SHARED_SAMPLE, FLAGS(
		{ 'x', "field-separator", "SEP", "Print as -f perf-csv, with this between the fields: , or ; or \\t", set_perf_csv, 0 },
		{ 'j', "json-output", NULL, "The same as -f perf-json", set_perf_json, AT(format) },
		{ 'd', "detailed", NULL, "Also count branches and caches, where the CPU can", flag_bool, AT(detailed) },
		{ 'A', "no-aggr", NULL, "The same as --by cpu", add_by_cpu, AT(by) },
		{ 0, "per-thread", NULL, "The same as --by thread", add_by_thread, AT(by) }), SHARED_OUTPUT | SHARED_BY },
	{ SHARED_DAEMON, FLAGS(
		{ 0, "socket", "PATH", "The daemon's socket ($PERFMON_SOCKET, or " DEFAULT_SOCKET ")", flag_string, AT(address.socket) },
		{ 'H', "host", "[USER@]HOST", "Work on this machine, through ssh", flag_string, AT(address.host) }), 0 },
};
/* clang-format on */
const size_t shared_groups_size = ARRAY_SIZE(shared_groups);
