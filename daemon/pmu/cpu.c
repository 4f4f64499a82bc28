#include "daemon/pmu/cpu.h"

#include <math.h>
#include <strings.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/cpuinfo.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "daemon/pmu/kernel.h"

/* Counting cores and packages reads three files for each CPU. */
#define CONSTANTS_FRESH_NS NS_PER_S
#define CPUID_CLOCKS 0x15

enum constant {
	SMT_ON,
	SLOTS,
	NUM_CPUS,
	NUM_CPUS_ONLINE,
	NUM_CORES,
	NUM_DIES,
	NUM_PACKAGES,
	SYSTEM_TSC_FREQ,
	HAS_PMEM,
	N_CONSTANTS,
};

const char *const cpu_constant_names[N_CONSTANTS] = {
	"smt_on",   "slots",        "num_cpus",        "num_cpus_online", "num_cores",
	"num_dies", "num_packages", "system_tsc_freq", "has_pmem",
};
const size_t cpu_n_constants = N_CONSTANTS;

static struct cpu_identity identity;
static bool is_identified;
static double constants[N_CONSTANTS];
static uint64_t constants_stale_at_ns;

static char *read_midr(int cpu)
{
	return file_read_text("%s/devices/system/cpu/cpu%d/regs/identification/midr_el1",
			      kernel.sysfs, cpu);
}

static unsigned number_in(const struct dict *fields, const char *key)
{
	uint64_t number = 0;

	parse_u64(dict_get(fields, key) ?: "", &number);
	return (unsigned)number;
}

static void identify_x86(const struct dict *fields, const char *vendor)
{
	identity.maker = streq(vendor, "GenuineIntel")   ? MAKER_INTEL
			 : streq(vendor, "AuthenticAMD") ? MAKER_AMD
							 : MAKER_OTHER;
	snprintf(identity.id, sizeof(identity.id), "%.16s-%u-%X-%X", vendor,
		 number_in(fields, "cpu family"), number_in(fields, "model"),
		 number_in(fields, "stepping"));
}

static void identify_arm(const struct dict *fields)
{
	AUTO_FREE char *midr = read_midr((int)number_in(fields, "processor"));

	identity.maker = MAKER_ARM;
	TEXT_COPY(identity.id, midr ?: "");
}

const struct cpu_identity *cpu_identify(void)
{
	if (is_identified)
		return &identity;

	AUTO_FREE char *path = xasprintf("%s/cpuinfo", kernel.procfs);
	SCOPED(dict) struct dict fields = { 0 };
	cpuinfo_read(path, &fields);
	cpuinfo_name_model(&fields, identity.model, sizeof(identity.model));
	if (dict_get(&fields, "CPU part"))
		identify_arm(&fields);
	else if (dict_get(&fields, "cpu family"))
		identify_x86(&fields, dict_get(&fields, "vendor_id") ?: "");
	is_identified = true;
	return &identity;
}

char *cpu_id_of(const struct pmu *pmu)
{
	char *midr =
		cpu_identify()->maker == MAKER_ARM ? read_midr(cpulist_next(&pmu->cpus, -1)) : NULL;

	return midr ?: xstrdup(identity.id);
}

void cpu_forget(void)
{
	identity = (struct cpu_identity){ 0 };
	is_identified = false;
	constants_stale_at_ns = 0;
}

bool cpu_has_smt(void)
{
	AUTO_FREE char *text = file_read_text("%s/devices/system/cpu/smt/active", kernel.sysfs);

	return text && streq(text, "1");
}

bool cpu_has_watchdog(void)
{
	AUTO_FREE char *text = file_read_text("%s/sys/kernel/nmi_watchdog", kernel.procfs);

	return text && streq(text, "1");
}

/* How many cores, dies or packages there are, by counting the first CPU of each. */
static double count_parts(const struct cpulist *online, const char *file)
{
	unsigned n = 0;

	for (int cpu = -1; (cpu = cpulist_next(online, cpu)) >= 0;) {
		struct cpulist near;

		if (cpus_read_near(cpu, file, &near) < 0)
			return NAN;
		n += cpulist_next(&near, -1) == cpu;
	}
	return n;
}

/* Arm's slots in a cycle, which a core need not tell. */
static double read_slots(void)
{
	AUTO_FREE char *text = file_read_text("%s/bus/event_source/devices/%s/caps/slots",
					      kernel.sysfs, pmus_get()->cores[0]->name);
	uint64_t slots;

	return text && parse_u64_or_hex(text, &slots) == 0 && slots > 0 ? (double)slots : NAN;
}

/* Intel's CPUs tell the rate of their time stamp counter, or have it in their name. */
static double read_tsc_hz(void)
{
	const char *rate = strstr(cpu_identify()->model, "@ ");

	if (identity.maker != MAKER_INTEL)
		return NAN;
#ifdef __x86_64__
	unsigned below, above, crystal_hz, unused;

	if (__get_cpuid(CPUID_CLOCKS, &below, &above, &crystal_hz, &unused) && below && above &&
	    crystal_hz)
		return (double)crystal_hz * above / below;
#endif
	return rate && strstr(rate, "GHz") ? strtod(rate + 1, NULL) * 1e9 : NAN;
}

static void read_constants(void)
{
	AUTO_FREE char *memory_table = xasprintf("%s/firmware/acpi/tables/NFIT", kernel.sysfs);
	struct cpulist online = { 0 }, present = { 0 };

	cpus_read("online", &online);
	cpus_read("present", &present);
	constants[SMT_ON] = cpu_has_smt();
	constants[SLOTS] = read_slots();
	constants[NUM_CPUS] = cpulist_count(&present);
	constants[NUM_CPUS_ONLINE] = cpulist_count(&online);
	constants[NUM_CORES] = count_parts(&online, "topology/thread_siblings_list");
	constants[NUM_DIES] = count_parts(&online, "topology/die_cpus_list");
	constants[NUM_PACKAGES] = count_parts(&online, "topology/package_cpus_list");
	constants[SYSTEM_TSC_FREQ] = read_tsc_hz();
	constants[HAS_PMEM] = access(memory_table, F_OK) == 0;
	constants_stale_at_ns = kernel.now_ns() + CONSTANTS_FRESH_NS;
}

double cpu_constant(const char *name)
{
	for (size_t i = 0; i < N_CONSTANTS; i++) {
		if (strcasecmp(name, cpu_constant_names[i]) != 0)
			continue;
		if (kernel.now_ns() >= constants_stale_at_ns)
			read_constants();
		return constants[i];
	}
	return NAN;
}
