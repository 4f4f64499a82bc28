#include "daemon/policy/machine.h"

#include <sys/utsname.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "daemon/pmu/kernel.h"
#include "daemon/pmu/pmu.h"

#define CPU_COUNT_FRESH_NS NS_PER_S

struct machine machine;

/* Describe the first CPU. Arm's cpuinfo has no name, only the numbers that identify the core. */
static void read_cpu_model(char *model, size_t size)
{
	AUTO_FREE char *path = xasprintf("%s/cpuinfo", kernel.procfs);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char line[4096], family[16] = "", number[16] = "", implementer[16] = "";

	while (file && fgets(line, sizeof(line), file) && line[0] != '\n') {
		char *rest = line;
		const char *key = text_trim(strsep(&rest, ":")),
			   *value = rest ? text_trim(rest) : "";

		if (streq(key, "cpu family"))
			TEXT_COPY(family, value);
		else if (streq(key, "model"))
			TEXT_COPY(number, value);
		else if (streq(key, "CPU implementer"))
			TEXT_COPY(implementer, value);
		/* Hypervisors give different generations one name. */
		else if (streq(key, "model name") && family[0])
			snprintf(model, size, "%.120s (family %s, model %s)", value, family,
				 number);
		else if (streq(key, "model name") || streq(key, "cpu") || streq(key, "uarch"))
			text_copy(model, size, value);
		else if (streq(key, "CPU part"))
			snprintf(model, size, "Arm implementer %s, part %.16s", implementer, value);
	}
}

struct host *machine_describe(void)
{
	static char cpu_model[192];
	static unsigned n_cpus;
	static uint64_t stale_at_ns;
	struct host *host = NEW(struct host);
	struct utsname names = { 0 };
	struct cpulist online;

	if (stale_at_ns == 0)
		read_cpu_model(cpu_model, sizeof(cpu_model));
	if (kernel.now_ns() >= stale_at_ns && cpus_read("online", &online) == 0) {
		n_cpus = cpulist_count(&online);
		stale_at_ns = kernel.now_ns() + CPU_COUNT_FRESH_NS;
	}
	uname(&names);
	*host = (struct host){ xstrdup(names.nodename), xstrdup(names.release),
			       xstrdup(cpu_model),      n_cpus,
			       machine.is_private,      NULL };
	return host;
}
