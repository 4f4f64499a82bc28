/* Asking the kernel what it can count, by trying. */
#pragma once

#include "common/base/error.h"
#include "daemon/pmu/event.h"

/* Whether the opener may count at all, and whether it may count kernel mode. */
bool probe_may_count(bool kernel_mode);
bool probe_has_hardware(void);
/* Whether a seccomp filter denies perf_event_open. */
bool probe_is_filtered(void);
/* kernel.perf_event_paranoid, or 2 if it cannot be read. */
int probe_paranoid(void);
/* Fill err with why the kernel refuses us, as an ERROR_NOT_ALLOWED. Returns -EACCES. */
int probe_explain_refusal(bool is_private, struct error *err);
/* Returns -ENOENT. */
int probe_explain_no_hardware(struct error *err);

/*
 * Adapt the event to what the kernel takes, and drop the kinds of core that lack it. 0 if it opens
 * somewhere. -EACCES if we may not; otherwise err says why the machine cannot.
 */
int probe_adapt(struct event *event, uint64_t sample_period, struct error *err);
/* Whether every encoding opens as it is. The results are those of probe_adapt. */
int probe_event(const struct event *event, uint64_t sample_period, struct error *err);
/* The code by which a core PMU counts a generic event in user mode. False if it cannot. */
bool probe_generic(const struct pmu *pmu, const char *name, struct event_code *ret_code);

/* The most events that one trial opens: a group, and what else is always on the counters. */
#define PROBE_MOST_EVENTS 20
/* Whether the PMU has counters for all of these at once. The first leads. */
bool probe_group_fits(const struct event_code *codes, size_t n, const struct pmu *pmu);
/* How many general counters a group can have, beside the NMI watchdog if that is on. */
unsigned probe_counters(const struct pmu *pmu);
void probe_forget(void);
