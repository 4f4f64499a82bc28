/* The Intel CPUs that report retirement latency, and the events to sample on each. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"

struct retlat_model {
	const char *name;  /* as --cpu takes it */
	const char *title; /* Intel's code name */
	const char *pmu;
	unsigned char numbers[3]; /* its model numbers in family 6; the unused ones are 0 */
	unsigned bit;
};

struct retlat_event {
	const char *name;
	uint64_t config, config1;
	unsigned models; /* the bits of those that have it under this encoding */
};

int retlat_model_find(const char *name, const struct retlat_model **ret_model, struct error *err);
/* From the text of /proc/cpuinfo. The PMU's own name does not tell these models apart. */
int retlat_model_from_cpuinfo(const char *cpuinfo, const struct retlat_model **ret_model,
			      struct error *err);
/* From perf's "GenuineIntel-6-AA-4" or "GenuineIntel,6,170,4". NULL for any other CPU. */
const struct retlat_model *retlat_model_from_cpuid(const char *cpuid);

/* The model's events by name, then NULL. Start with NULL. */
const struct retlat_event *retlat_next_event(const struct retlat_model *model,
					     const struct retlat_event *after);
/* The precise event as the daemon and perf take it. The caller frees it. */
char *retlat_spelling(const struct retlat_event *event, const char *pmu);

/* The event's name, or NULL. A label may be in lower case, and have _ for the dot. */
const char *retlat_name_from_label(const char *label);
const char *retlat_name_from_encoding(const struct retlat_model *model, uint64_t config,
				      uint64_t config1);
