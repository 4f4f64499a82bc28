#include "client/analysis/finding.h"

#include <math.h>
#include <stdarg.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"

/* The calls that start and read the counters add to the loop, and an estimate is rougher. */
#define TOLERANCE 0.05
#define SCALED_TOLERANCE 0.25
/* No CPU that runs Linux is outside these. */
#define LOWEST_GHZ 0.01
#define HIGHEST_GHZ 20.0

#define ACCURACY "pmu-accuracy"

const char *const severity_names[] = {
	[SEVERITY_OK] = "ok",
	[SEVERITY_UNKNOWN] = "unknown",
	[SEVERITY_WARNING] = "warning",
	[SEVERITY_PROBLEM] = "problem",
};

void findings_add(struct findings *findings, const char *check, enum severity severity,
		  const char *format, ...)
{
	struct finding *finding = PUSH(findings->items, findings->n);
	va_list args;

	finding->check = check;
	finding->severity = severity;
	va_start(args, format);
	if (vasprintf(&finding->message, format, args) < 0)
		abort();
	va_end(args);
}

void findings_advise(struct findings *findings, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (vasprintf(&findings->items[findings->n - 1].remedy, format, args) < 0)
		abort();
	va_end(args);
}

size_t findings_count(const struct findings *findings, enum severity severity)
{
	size_t n = 0;

	FOREACH(finding, findings->items, findings->n)
		n += finding->severity == severity;
	return n;
}

void findings_clear(struct findings *findings)
{
	FOREACH(finding, findings->items, findings->n) {
		free(finding->message);
		free(finding->remedy);
	}
	free(findings->items);
	free(findings->machine);
	*findings = (struct findings){ 0 };
}

static void advise_distrust(struct findings *findings)
{
	findings_advise(findings, "trust no cycles, instructions or CPI from this machine; correct "
				  "the hypervisor's virtual PMU, or measure on real hardware");
}

static void judge_counts(struct findings *findings, const struct loop_trial *trial)
{
	double truth = (double)trial->true_instructions, counted = trial->instructions->number;
	double ghz = trial->cycles->number / trial->busy_seconds / 1e9;
	bool scaled = trial->instructions->status == STATUS_SCALED;

	if (fabs(counted - truth) > truth * (scaled ? SCALED_TOLERANCE : TOLERANCE)) {
		findings_add(findings, ACCURACY, SEVERITY_PROBLEM,
			     "the PMU is wrong: it counted %.0f instructions in a loop of %.0f",
			     counted, truth);
		advise_distrust(findings);
	} else if (!(ghz >= LOWEST_GHZ && ghz <= HIGHEST_GHZ)) {
		findings_add(findings, ACCURACY, SEVERITY_PROBLEM,
			     "the PMU is wrong: it counted %.0f cycles in %.3f s on a CPU",
			     trial->cycles->number, trial->busy_seconds);
		advise_distrust(findings);
	} else {
		findings_add(findings, ACCURACY, SEVERITY_OK,
			     "%s within %.2f%% on a loop of %.0f million instructions, at CPI %.2f",
			     scaled ? "estimated" : "right",
			     ceil(1e4 * fabs(counted - truth) / truth) / 100, truth / 1e6,
			     trial->cycles->number / counted);
	}
}

static bool is_unsupported(const struct value *value)
{
	return !value || value->status == STATUS_UNSUPPORTED;
}

void findings_judge_pmu(struct findings *findings, const struct loop_trial *trial)
{
	bool no_cycles = is_unsupported(trial->cycles);
	bool no_instructions = is_unsupported(trial->instructions);

	if (no_cycles || no_instructions) {
		findings_add(findings, "pmu", SEVERITY_WARNING,
			     "%s, so no CPI; times, faults and switches are still counted",
			     !no_cycles         ? "no counter for instructions"
			     : !no_instructions ? "no counter for cycles"
						: "no hardware counters");
		findings_advise(findings,
				"in a virtual machine, turn on the virtual PMU (for QEMU, "
				"-cpu host); or use bench -m simulated-instructions");
		return;
	}

	findings_add(findings, "pmu", SEVERITY_OK,
		     "there are counters for cycles and instructions");
	if (!value_is_known(trial->instructions) || !value_is_known(trial->cycles)) {
		findings_add(findings, ACCURACY, SEVERITY_PROBLEM,
			     "the counters open, but never ran during a busy loop");
		findings_advise(findings, "stop whatever holds all the hardware counters, such as "
					  "a profiler with pinned events");
	} else if (trial->true_instructions == 0) {
		findings_add(findings, ACCURACY, SEVERITY_UNKNOWN,
			     "there is no loop of known length for this architecture");
	} else {
		judge_counts(findings, trial);
	}
}
