#include "client/source/doctor/doctor.h"

#include "common/base/cpulist.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#define CPU "/sys/devices/system/cpu"
/* Of each CPU; above it, other work competes for caches and cores. */
#define QUIET_LOAD 0.25

/* A file that says whether a source of noise is on. */
static const struct setting {
	const char *check, *title, *harm;
	struct place {
		const char *path, *when_on;
		const char *off_switch; /* a command */
	} places[2];
} settings[] = {
	{ "turbo",
	  "turbo boost",
	  "the clock follows heat and the other cores' load",
	  { { CPU "/intel_pstate/no_turbo", "0", "echo 1 > " CPU "/intel_pstate/no_turbo" },
	    { CPU "/cpufreq/boost", "1", "echo 0 > " CPU "/cpufreq/boost" } } },
	{ "smt",
	  "SMT",
	  "work on a sibling thread raises CPI",
	  { { CPU "/smt/active", "1", "echo off > " CPU "/smt/control" } } },
	{ "nmi-watchdog",
	  "the NMI watchdog",
	  "it holds one hardware counter",
	  { { "/proc/sys/kernel/nmi_watchdog", "1", "sysctl kernel.nmi_watchdog=0" } } },
};

static void check_setting(const char *root, const struct setting *setting,
			  struct findings *findings)
{
	FOREACH(place, setting->places, ARRAY_SIZE(setting->places)) {
		AUTO_FREE char *text =
			place->path ? file_read_text("%s%s", root, place->path) : NULL;

		if (!text)
			continue;
		if (!streq(text, place->when_on)) {
			findings_add(findings, setting->check, SEVERITY_OK, "%s is off",
				     setting->title);
			return;
		}
		findings_add(findings, setting->check, SEVERITY_WARNING, "%s is on: %s",
			     setting->title, setting->harm);
		findings_advise(findings, "as root: %s", place->off_switch);
		return;
	}
	findings_add(findings, setting->check, SEVERITY_UNKNOWN, "this kernel does not show %s",
		     setting->title);
}

static void check_governor(const char *root, const struct cpulist *online,
			   struct findings *findings)
{
	SCOPED(strv) struct strv others = { 0 };
	unsigned seen = 0, varying = 0;

	for (int cpu = -1; (cpu = cpulist_next(online, cpu)) >= 0;) {
		AUTO_FREE char *governor =
			file_read_text("%s" CPU "/cpu%d/cpufreq/scaling_governor", root, cpu);

		seen += governor != NULL;
		if (governor && !streq(governor, "performance")) {
			strv_add_once(&others, "%s", governor);
			varying++;
		}
	}

	if (seen == 0) {
		findings_add(
			findings, "governor", SEVERITY_UNKNOWN,
			"this kernel does not control the clock; a hypervisor or firmware may");
	} else if (varying == 0) {
		findings_add(findings, "governor", SEVERITY_OK, "every CPU's is performance");
	} else {
		AUTO_FREE char *names = strv_join(&others, ", ");

		findings_add(findings, "governor", SEVERITY_WARNING,
			     "%s on %u of %u CPUs: the clock may follow the load", names, varying,
			     seen);
		findings_advise(findings, "as root: cpupower frequency-set -g performance");
	}
}

static void check_load(const char *root, unsigned cpus, struct findings *findings)
{
	AUTO_FREE char *text = file_read_text("%s/proc/loadavg", root);
	char *rest = text;
	double load;

	if (!text || cpus == 0 || parse_double(strsep(&rest, " "), &load) < 0) {
		findings_add(findings, "load", SEVERITY_UNKNOWN, "cannot read the load average");
		return;
	}

	bool busy = load > QUIET_LOAD * cpus;
	findings_add(findings, "load", busy ? SEVERITY_WARNING : SEVERITY_OK,
		     "%.2f on %u CPU%s over the last minute%s", load, cpus, cpus == 1 ? "" : "s",
		     busy ? ": other work disturbs times and CPI" : "");
	if (busy)
		findings_advise(findings, "wait until it is quiet, or compare instructions, which "
					  "vary far less");
}

void doctor_check_noise(const char *root, struct findings *findings)
{
	AUTO_FREE char *text = file_read_text("%s" CPU "/online", root);
	struct cpulist online = { 0 };

	if (text)
		cpulist_parse(text, &online);
	check_governor(root, &online, findings);
	FOREACH(setting, settings, ARRAY_SIZE(settings))
		check_setting(root, setting, findings);
	check_load(root, cpulist_count(&online), findings);
}
