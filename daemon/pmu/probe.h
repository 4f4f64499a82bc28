/* Asking the kernel what it can count, by trying. */
#pragma once

#include "common/base/error.h"
#include "daemon/pmu/event.h"

/* Whether the opener may count at all, and whether it may count kernel mode. */
bool probe_may_count(bool kernel_mode);
bool probe_has_hardware(void);
/* kernel.perf_event_paranoid, or 2 if it cannot be read. */
int probe_paranoid(void);
/* Fill err with why the kernel refuses us, as an ERROR_NOT_ALLOWED. Returns -EACCES. */
int probe_explain_refusal(bool is_private, struct error *err);

/* 0 if the event opens. -EACCES if we may not; otherwise err says why the machine cannot. */
int probe_event(const struct event *event, uint64_t sample_period, struct error *err);
/* Whether the PMU has counters for all of these at once. */
bool probe_group_fits(const struct event_code *codes, size_t n, const struct pmu *pmu);
void probe_forget(void);
