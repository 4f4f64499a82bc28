#include "daemon/session/scaling.h"

#include "common/base/text.h"

/* The timers may miss one part in this many of a thread's time, and still be believed. */
#define TIMER_SLACK_DIVISOR 50

static void add_estimate(struct tally *sum, const struct reading *reading)
{
	double estimate = 0;
	enum status status = reading_scale(reading, &estimate);

	sum->estimate += estimate;
	if (status == STATUS_NOT_COUNTED)
		sum->blind_ns += reading->enabled_ns;
	else
		sum->seen_ns += reading->enabled_ns;
	if (status == STATUS_SCALED)
		sum->flags |= TALLY_SCALED;
}

/* A pinned event that finds no counter stops for good, and its time then falls short. */
static bool timers_cover(const struct plan *plan, const struct tally *row, uint64_t enabled_ns)
{
	uint64_t timed_ns = 0;

	FOREACH(timer, row + plan->first_timer_cell, plan->n_timers) {
		if (timer->flags & TALLY_STALE)
			return false;
		timed_ns += timer->raw.running_ns;
	}
	return plan->n_timers > 0 &&
	       timed_ns + SKEW_NS + enabled_ns / TIMER_SLACK_DIVISOR >= enabled_ns;
}

/* Kinds of core differ in their rates and in their counters, so each is scaled by its own time. */
static void estimate_each_kind(const struct plan *plan, const struct plan_event *planned,
			       struct tally *row)
{
	struct tally *first = &row[planned->first_cell];

	for (size_t timer = plan->first_timer_cell; timer < plan->first_timer_cell + plan->n_timers;
	     timer++) {
		uint64_t there_ns = row[timer].raw.running_ns;
		size_t i = 0;

		while (i < planned->event.n_encodings &&
		       planned->event.encodings[i].pmu != plan->cells[timer].encoding.pmu)
			i++;
		if (i == planned->event.n_encodings) {
			first->flags |= there_ns > 0 ? TALLY_OTHER_CORES : 0;
			continue;
		}

		struct reading reading = first[i].raw;
		reading.enabled_ns = reading.running_ns;
		if (reading.running_ns == 0 || reading.running_ns + SKEW_NS < there_ns)
			reading_set_enabled(&reading, there_ns);
		add_estimate(first, &reading);
	}
}

static void estimate_moving(const struct plan *plan, const struct plan_event *planned,
			    struct tally *row)
{
	struct tally *first = &row[planned->first_cell];
	struct reading per_pmu[MAX_CORE_PMUS];

	for (size_t i = 0; i < planned->event.n_encodings; i++)
		per_pmu[i] = first[i].raw;

	struct reading joined = reading_join(per_pmu, planned->event.n_encodings);
	bool ran_throughout = joined.running_ns >= joined.enabled_ns;
	if (!ran_throughout && timers_cover(plan, row, joined.enabled_ns)) {
		estimate_each_kind(plan, planned, row);
		return;
	}
	/* Time on other cores looks like time without a counter, and must not be made up for. */
	if (!ran_throughout && planned->is_on_some_cores) {
		joined.enabled_ns = joined.running_ns;
		first->flags |= TALLY_OTHER_CORES | TALLY_UNTIMED;
	}
	add_estimate(first, &joined);
}

static void estimate_in_place(const struct plan *plan, const struct plan_event *planned,
			      struct tally *row)
{
	struct tally *first = &row[planned->first_cell];
	const struct event *event = &planned->event;

	FOREACH(cell, first, event->n_encodings)
		add_estimate(first, &cell->raw);
	if (!planned->is_on_some_cores || (first->flags & TALLY_OPENED))
		return;

	/* Whoever names one kind's PMU for whole CPUs has asked for that kind's CPUs. */
	if (plan->threads_per_cpu ? row[plan->presence_cell].raw.running_ns > 0
				  : !text_after(event->name, event->encodings[0].pmu->name))
		first->flags |= TALLY_OTHER_CORES;
}

void scaling_estimate(const struct plan *plan, struct tally *row, bool on_one_cpu)
{
	FOREACH(planned, plan->events, plan->n_events) {
		if (planned->status != STATUS_COUNTED)
			continue;

		struct tally *first = &row[planned->first_cell];
		const struct pmu *pmu = planned->event.encodings[0].pmu;
		FOREACH(cell, first, planned->event.n_encodings)
			first->flags |= cell->flags;
		if (!on_one_cpu && pmu && pmu->is_core)
			estimate_moving(plan, planned, row);
		else
			estimate_in_place(plan, planned, row);
	}
}
