/* An event, resolved from its spelling into what the kernel is asked for. */
#pragma once

#include "common/base/error.h"
#include "daemon/pmu/pmu.h"

#define EVENT_NAME_MAX 400

struct encoding {
	const struct pmu *pmu; /* NULL for software events and tracepoints */
	struct event_code code;
};

struct event {
	char name[EVENT_NAME_MAX + 1]; /* as it was typed, or its name= term */
	char unit[16];
	double scale;       /* from a count to the unit; the clocks count nanoseconds instead */
	const char *remark; /* what a reader could not tell from the name; may be NULL */
	struct event_code asked; /* the first encoding, before probe_event adapts it to its PMU */
	/* One for each kind of core or each box of an uncore. Their counts add up. */
	struct encoding *encodings;
	size_t n_encodings;
};

/*
 * Understands what `perf stat -e` does, and libpfm4's names. PMU/TERMS/+PMU/TERMS/ is one event,
 * with an encoding for each kind of core. `user_only` stands for a :u that leaves the name alone.
 * -ENOENT, with err untouched, for a name that nobody knows.
 */
int event_parse(const char *spelling, bool user_only, struct event *ret_event, struct error *err);
void event_clear(struct event *event);
/* Whether the text is one or more of the letters that may follow an event's colon. */
bool event_is_modifiers(const char *text);

bool event_is_software(const struct event *event, uint64_t config);
bool event_is_hardware(const struct event *event, uint64_t config);
bool event_is_clock(const struct event *event);
/* Whether it counts the host's user and kernel mode both. */
bool event_has_all_modes(const struct event *event);
/* Whether it can show more than what the counted tasks themselves do. */
bool event_is_system_wide(const struct event *event);
/* Whether it covers only some kinds of core of a hybrid CPU. */
bool event_is_on_some_cores(const struct event *event);
bool event_equal(const struct event *a, const struct event *b);
/* The name of the encoding's PMU, as in sysfs. */
const char *encoding_pmu_name(const struct encoding *encoding);
