/* The PMUs and CPUs that sysfs describes. */
#pragma once

#include "common/base/cpulist.h"
#include "common/base/strv.h"
#include "daemon/opener/request.h"

#define MAX_CORE_PMUS 4

/* A named run of bits in one of the three config words. They need not be adjacent. */
struct pmu_field {
	char name[32];
	unsigned word;
	uint64_t bits;
};

struct pmu {
	char name[64];
	uint32_t type;
	bool is_core;        /* it counts what a CPU executes */
	bool is_uncore;      /* it counts for a whole package, on the CPUs of its mask alone */
	struct cpulist cpus; /* empty if it works on all */
	struct pmu_field *fields;
	size_t n_fields;
	uint64_t valid_bits[3]; /* those of all its fields */
	struct strv events;     /* the names that sysfs lists, sorted */
	bool has_slots; /* Intel's counter of slots, with the fractions that are read beside it */
};

struct pmus {
	struct pmu **items; /* by name */
	size_t n;
	/* One for each kind of core that has CPUs; a stand-in if there is none. */
	const struct pmu *cores[MAX_CORE_PMUS];
	size_t n_cores;
	bool is_hybrid; /* the kernel has several core PMUs, even if some have no CPUs */
};

/* Read on first use. A struct pmu lasts until pmus_forget, even if its PMU goes away. */
const struct pmus *pmus_get(void);
/* Look for PMUs that have come or gone with their modules. */
void pmus_rescan(void);
/* Read the cores' CPU masks again, since they follow CPUs going offline and returning. */
void pmus_refresh_masks(void);
void pmus_forget(void);

/* NULL if there is none. */
const struct pmu *pmu_by_name(const char *name);
const struct pmu *pmu_by_type(uint32_t type);
const struct pmu_field *pmu_field(const struct pmu *pmu, const char *name);
/* Spread `value` over the field's bits. -ERANGE if it has too few. */
int pmu_field_set(const struct pmu_field *field, uint64_t value, struct event_code *code);
/*
 * Whether the PMU is meant by `name`: its own, a glob, or its family's. The boxes uncore_imc_0 and
 * uncore_imc_1 are the family uncore_imc, or imc for short.
 */
bool pmu_matches(const struct pmu *pmu, const char *name);
/* The length of its name without the number of its box. */
size_t pmu_family_length(const struct pmu *pmu);
/*
 * Whether to open the PMU's events on this CPU, when the `chosen` ones are counted (NULL for all).
 * A PMU of a package is opened on one of the package's chosen CPUs.
 */
bool pmu_counts_on(const struct pmu *pmu, int cpu, const struct cpulist *chosen);

/* A fraction of slots, such as topdown-retiring, opens only in a group that `slots` leads. */
bool pmu_is_slots(const struct pmu *pmu, const struct event_code *code);
bool pmu_is_fraction(const struct pmu *pmu, const struct event_code *code);
/* The leader for that fraction. */
struct event_code pmu_slots_for(const struct event_code *fraction);

/* The text of a listed event or, with a suffix such as ".unit", of its attribute. */
char *pmu_read_event(const struct pmu *pmu, const char *listed_name, const char *suffix);

/* `which` is "online" or "present". */
int cpus_read(const char *which, struct cpulist *ret_cpus);
/* A list of CPUs in one CPU's folder of sysfs, such as "topology/die_cpus_list". */
int cpus_read_near(int cpu, const char *file, struct cpulist *ret_cpus);
