/* Which CPU this is, and the facts about it that formulas use. */
#pragma once

#include "daemon/pmu/pmu.h"

enum cpu_maker {
	MAKER_OTHER,
	MAKER_INTEL,
	MAKER_AMD,
	MAKER_ARM, /* of the architecture: the core may be another's design */
};

struct cpu_identity {
	enum cpu_maker maker;
	char model[192]; /* for people */
	char id[64];     /* as perf forms it, to choose its tables; empty if there is none */
};

/* The first CPU's. */
const struct cpu_identity *cpu_identify(void);
/* The id of a core PMU's CPUs, which on Arm differs between kinds of core. The caller frees it. */
char *cpu_id_of(const struct pmu *pmu);
void cpu_forget(void);

/* The names of perf's constants, without their #. */
extern const char *const cpu_constant_names[];
extern const size_t cpu_n_constants;
/* The constant of that name, in any case. NAN if there is none, or its value is not known. */
double cpu_constant(const char *name);

bool cpu_has_smt(void);
/* The kernel's NMI watchdog counts cycles all the time, and so takes a counter of each core. */
bool cpu_has_watchdog(void);
