#include "client/verb/export.h"

#define AT(field) offsetof(struct export_options, field)

static const struct flag flags[] = {
	{ 'a', "all-cpus", NULL, "Count every CPU; the default with no other target", flag_bool,
	  AT(all_cpus) },
	{ 'C', "cpu", "LIST", "Count these CPUs, as in 0,2-3", flag_string, AT(cpus) },
	{ 'G', "cgroup", "PATH", "Count this cgroup; repeatable", flag_strings, AT(cgroups) },
	{ 'u', "unit", "UNIT", "Count this systemd unit; repeatable", flag_strings, AT(units) },
	{ 0, "listen", "ADDR:PORT", "Serve /metrics here (" EXPORT_DEFAULT_LISTEN ")", flag_string,
	  AT(listen) },
	{ 0, "textfile", "FILE", "Keep this file fresh for node_exporter instead", flag_string,
	  AT(textfile) },
	{ 'I', "interval", "TIME", "With --textfile: write it this often (15s)", flag_interval,
	  AT(interval_ns) },
	{ 0 },
};

const struct verb verb_export = {
	.name = "export",
	.usage = "[OPTION]... [-a | -C LIST] [-G PATH]... [-u UNIT]...",
	.summary = "Serve the counts of CPUs, units and cgroups to Prometheus",
	.description =
		"Whoever can reach the port can read the counts: every local user, at least.",
	.examples = "perfmonctl export -a -u postgresql.service\n"
		    "perfmonctl export -m topdown,cpi\n"
		    "perfmonctl export --textfile /var/lib/prometheus/node-exporter/perfmon.prom",
	.flags = flags,
	.options_size = sizeof(struct export_options),
	.shared = SHARED_DAEMON | SHARED_METRICS | SHARED_BY | SHARED_USER_ONLY,
	.takes_no_args = true,
	.program = "perfmon-exporter",
};
