/* What doctor found, and its judgement of a PMU. */
#pragma once

#include <stdint.h>

#include "common/base/macro.h"
#include "common/model/value.h"

enum severity {
	SEVERITY_OK,
	SEVERITY_UNKNOWN, /* it could not be checked */
	SEVERITY_WARNING, /* counts are right, but fewer or noisier than they could be */
	SEVERITY_PROBLEM, /* counting fails, or gives wrong numbers */
};

struct finding {
	const char *check; /* a constant */
	enum severity severity;
	char *message;
	char *remedy; /* NULL if there is nothing to do */
};

struct findings {
	struct finding *items;
	size_t n;
	char *machine; /* a JSON object with what a bug report needs; NULL without a daemon */
};

/* The names in JSON. */
extern const char *const severity_names[SEVERITY_PROBLEM + 1];

void findings_add(struct findings *findings, const char *check, enum severity severity,
		  const char *format, ...) PRINTF_LIKE(4);
/* Give the last finding its remedy. */
void findings_advise(struct findings *findings, const char *format, ...) PRINTF_LIKE(2);
size_t findings_count(const struct findings *findings, enum severity severity);
void findings_clear(struct findings *findings);

/* What was counted, in user mode, over a loop of known length. */
struct loop_trial {
	uint64_t true_instructions; /* 0 if this architecture has no such loop */
	double busy_seconds;        /* of CPU time */
	const struct value *instructions, *cycles;
};

/* Add the finding "pmu", and "pmu-accuracy" if there is one to judge. */
void findings_judge_pmu(struct findings *findings, const struct loop_trial *trial);
