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
};

struct pmus {
	struct pmu *items; /* by name */
	size_t n;
	const struct pmu
		*cores[MAX_CORE_PMUS]; /* several on a hybrid CPU; a stand-in if there is none */
	size_t n_cores;
};

/* Read on first use. The pointers last until pmus_forget. */
const struct pmus *pmus_get(void);
/* Read the CPU masks again, since they follow CPUs going offline and returning. */
void pmus_refresh_masks(void);
void pmus_forget(void);

/* NULL if there is none. */
const struct pmu *pmu_by_name(const char *name);
const struct pmu *pmu_by_type(uint32_t type);
const struct pmu_field *pmu_field(const struct pmu *pmu, const char *name);
/* Spread `value` over the field's bits. -ERANGE if it has too few. */
int pmu_field_set(const struct pmu_field *field, uint64_t value, struct event_code *code);
/* Append the names of the events that sysfs lists for the PMU, sorted. */
void pmu_list_events(const struct pmu *pmu, struct strv *into);
/* The text of events/NAME or, with a suffix such as ".unit", of its attribute. NAME must be listed.
 */
char *pmu_read_event(const struct pmu *pmu, const char *listed_name, const char *suffix);

/* `which` is "online" or "present". */
int cpus_read(const char *which, struct cpulist *ret_cpus);
