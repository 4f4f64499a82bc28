#include "daemon/policy/machine.h"

#include <sys/utsname.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"

#include "daemon/pmu/cpu.h"
#include "daemon/pmu/kernel.h"

#define CPU_COUNT_FRESH_NS NS_PER_S

struct machine machine;

struct host *machine_describe(void)
{
	static unsigned n_cpus;
	static uint64_t stale_at_ns;
	const struct cpu_identity *cpu = cpu_identify();
	struct host *host = NEW(struct host);
	struct utsname names = { 0 };
	struct cpulist online;

	if (kernel.now_ns() >= stale_at_ns && cpus_read("online", &online) == 0) {
		n_cpus = cpulist_count(&online);
		stale_at_ns = kernel.now_ns() + CPU_COUNT_FRESH_NS;
	}
	uname(&names);
	*host = (struct host){
		.name = xstrdup(names.nodename),
		.kernel = xstrdup(names.release),
		.cpu_model = xstrdup(cpu->model),
		.cpus = n_cpus,
		.is_private = machine.is_private,
		.cpu_id = cpu->id[0] ? xstrdup(cpu->id) : NULL,
	};
	return host;
}
