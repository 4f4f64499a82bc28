#include "daemon/session/render.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"

/*
 * Some hypervisors offer counters that count next to nothing. The slowest real CPU does a hundred
 * times more than this, and no real program waits so long for each instruction.
 */
#define LEAST_EVENTS_PER_SECOND 1e5
#define SHORTEST_JUDGED_NS (10 * NS_PER_MS)
#define HIGHEST_CPI 1e5
#define REASON_IMPLAUSIBLE "the PMU reports too few events for a busy CPU; see perfmonctl doctor"

static const struct {
	enum tally_flags flag;
	const char *reason;
} shortfalls[] = {
	{ TALLY_ESCAPED,
	  "the kernel stopped counting when a setuid, setgid or unreadable program was executed" },
	{ TALLY_MISSED_TASKS, "some threads or processes could not be counted" },
	{ TALLY_CPU_AWAY, "a CPU was offline" },
	{ TALLY_THROTTLED, "it was suspended for a while, since samples came too fast" },
	{ TALLY_OTHER_CORES, "it was counted only while on this kind of core" },
	{ TALLY_STALE, "a counter could not be read" },
};

/* One row of one slice. */
struct view {
	const struct plan *plan;
	const struct slice *slice;
	const struct tally *row;
	bool is_part;
};

/* A task is busy whenever it is counted. A CPU may sleep, and a mode may be rare. */
static bool is_implausible(const struct view *view, const struct plan_event *planned)
{
	const struct tally *tally = &view->row[planned->first_cell];
	const struct event *event = &planned->event;

	return planned->status == STATUS_COUNTED && view->plan->target_kind != TARGET_CPUS &&
	       event_has_all_modes(event) &&
	       (event_is_hardware(event, PERF_COUNT_HW_CPU_CYCLES) ||
		event_is_hardware(event, PERF_COUNT_HW_INSTRUCTIONS)) &&
	       tally->seen_ns >= SHORTEST_JUDGED_NS &&
	       tally->estimate < LEAST_EVENTS_PER_SECOND * ns_to_s(tally->seen_ns);
}

static void judge(const struct view *view, const struct tally *tally, struct value *value)
{
	bool has_nothing = tally->seen_ns == 0 && tally->raw.count == 0;

	if (!(tally->flags & TALLY_OPENED))
		value_degrade(value, STATUS_NOT_COUNTED, "its PMU does not count on this CPU");
	if (tally->blind_ns > 0 && has_nothing)
		value_degrade(value, STATUS_NOT_COUNTED, REASON_NEVER_SCHEDULED);
	if ((tally->flags & TALLY_CPU_AWAY) && has_nothing)
		value_degrade(value, STATUS_NOT_COUNTED, "the CPU was offline");
	FOREACH(shortfall, shortfalls, ARRAY_SIZE(shortfalls))
		if (tally->flags & shortfall->flag)
			value_degrade(value, STATUS_PARTIAL, shortfall->reason);

	/* Threads' time on a CPU is alike enough to stand for one another; a CPU's may be idle. */
	if (tally->blind_ns > 0 && view->plan->target_kind == TARGET_CPUS)
		value_degrade(value, STATUS_PARTIAL, "on some CPUs, " REASON_NEVER_SCHEDULED);
	else if (tally->blind_ns > 0 && tally->seen_ns > 0)
		value->number *= 1 + (double)tally->blind_ns / (double)tally->seen_ns;
	if (tally->blind_ns > 0 || (tally->flags & TALLY_SCALED))
		value_degrade(value, STATUS_SCALED, NULL);
}

static void fill_event(const struct view *view, size_t index, struct value *value)
{
	const struct plan_event *planned = &view->plan->events[index];
	const struct event *event = &planned->event;

	TEXT_COPY(value->unit, event->unit);
	if (planned->status != STATUS_COUNTED) {
		value_degrade(value, planned->status, planned->reason);
		return;
	}

	const struct tally *tally = &view->row[planned->first_cell];
	value->number = event_is_clock(event) ? tally->estimate / (double)NS_PER_S
					      : tally->estimate * event->scale;
	for (size_t i = 0; i < event->n_encodings; i++)
		value_add_reading(value, encoding_pmu_name(&event->encodings[i]), &tally[i].raw);
	judge(view, tally, value);
	if (is_implausible(view, planned))
		value_degrade(value, STATUS_PARTIAL, REASON_IMPLAUSIBLE);
	if (view->is_part && (tally->flags & TALLY_OFFSPRING) && !value->reason)
		value->reason = xstrdup("includes threads or processes that it started");
}

static bool ratio_is_implausible(const struct view *view, const struct plan_metric *metric,
				 double ratio)
{
	const struct plan_event *above = &view->plan->events[metric->above];

	if (!event_has_all_modes(&above->event))
		return false;
	if (event_is_hardware(&above->event, PERF_COUNT_HW_CPU_CYCLES))
		return ratio > HIGHEST_CPI;
	return event_is_hardware(&above->event, PERF_COUNT_HW_INSTRUCTIONS) &&
	       ratio < 1 / HIGHEST_CPI;
}

static void fill_derived(const struct view *view, const struct plan_metric *metric,
			 struct value *value)
{
	const struct plan_event *events = view->plan->events;
	SCOPED(value) struct value above = { 0 };
	SCOPED(value) struct value below = { 0 };
	bool is_ratio = metric->row->kind == METRIC_RATIO;

	fill_event(view, metric->above, &above);
	below.name = xstrdup(is_ratio ? metric->row->below : "time");
	if (is_ratio) {
		fill_event(view, metric->below, &below);
	} else if (metric->row->kind == METRIC_UTILIZATION) {
		below.number = ns_to_s(view->slice->active_ns);
	} else if (value_is_known(&above)) {
		/* The event's own enabled time is the task's clock, over exactly the same stretch.
		 */
		const struct tally *tally = &view->row[events[metric->above].first_cell];

		above.number = tally->estimate;
		below.number = (double)tally->seen_ns;
	}

	if (is_implausible(view, &events[metric->above]) ||
	    (is_ratio && is_implausible(view, &events[metric->below])))
		value_degrade(value, STATUS_NOT_COUNTED, REASON_IMPLAUSIBLE);
	value_divide(value, &above, &below);
	if (is_ratio && value_is_known(value) && ratio_is_implausible(view, metric, value->number))
		value_degrade(value, STATUS_NOT_COUNTED, REASON_IMPLAUSIBLE);
}

static void fill_metrics(const struct view *view, struct metrics *into)
{
	FOREACH(metric, view->plan->metrics, view->plan->n_metrics) {
		struct value *value =
			metrics_add(into, metric->name, metric->row ? metric->row->unit : NULL, 0);

		if (!metric->row)
			fill_event(view, metric->above, value);
		else if (metric->row->kind == METRIC_WALL_CLOCK)
			value->number = ns_to_s(view->slice->active_ns);
		else
			fill_derived(view, metric, value);
	}
}

static void fill_rows(const struct plan *plan, const struct part_labels *labels,
		      const struct slice *slice, struct metrics *metrics, struct parts *parts)
{
	fill_metrics(&(struct view){ plan, slice, slice_row(slice, 0), false }, metrics);
	for (size_t row = 1; row < slice->n_rows; row++) {
		const struct part_label *label = &labels->items[row - 1];
		struct part *part = parts_add(parts, label->cpu, label->task.tid,
					      label->name[0] ? label->name : NULL);

		fill_metrics(&(struct view){ plan, slice, slice_row(slice, row), true },
			     &part->metrics);
	}
}

static const struct plan_event *sampled_event(const struct plan *plan, size_t metric)
{
	const struct plan_event *event =
		plan->metrics[metric].row ? NULL : &plan->events[plan->metrics[metric].above];

	return event && event->is_sampled && event->status == STATUS_COUNTED ? event : NULL;
}

void render_interval(const struct plan *plan, const struct part_labels *labels,
		     const struct slice *slice, struct interval *into)
{
	*into = (struct interval){ .start_ns = slice->start_ns,
				   .end_ns = slice->end_ns,
				   .ticks = slice->ticks };
	fill_rows(plan, labels, slice, &into->metrics, &into->parts);

	for (size_t i = 0; i < plan->n_metrics; i++) {
		const struct plan_event *event = sampled_event(plan, i);
		struct value *value = &into->metrics.values[i];

		if (event && slice->cells[event->first_cell].lost_samples > 0)
			value_sampling(value)->lost = slice->cells[event->first_cell].lost_samples;
		FOREACH(taken, slice->samples, event ? slice->n_samples : 0) {
			if (taken->event == plan->metrics[i].above) {
				struct sampling *sampling = value_sampling(value);
				*PUSH(sampling->samples, sampling->n_samples) = taken->sample;
			}
		}
	}
}

static void add_sampling(const struct sampling *sampling, struct value *value,
			 struct strv *warnings)
{
	struct sampling *copy = value_sampling(value);

	histogram_merge(&copy->histogram, &sampling->histogram);
	copy->lost = sampling->lost;
	copy->throttled = sampling->throttled;
	if (sampling->lost > 0)
		strv_add_once(
			warnings,
			"some samples were lost, since they came faster than they could be read; use a longer sample period");
	if (sampling->throttled)
		strv_add_once(
			warnings,
			"sampling was throttled by the kernel or by MaxSampleRatePerUser=; use a longer sample period");
}

void render_totals(const struct plan *plan, const struct part_labels *labels,
		   const struct slice *slice, const struct sampling *samplings, struct run *into,
		   struct strv *warnings)
{
	const struct view whole = { plan, slice, slice_row(slice, 0), false };

	fill_rows(plan, labels, slice, &into->metrics, &into->parts);
	for (size_t i = 0; i < plan->n_metrics; i++) {
		const struct plan_metric *metric = &plan->metrics[i];
		struct value *value = &into->metrics.values[i];

		if (samplings && sampled_event(plan, i))
			add_sampling(&samplings[metric->above], value, warnings);
		if (!metric->row && !value->reason && plan->target_kind == TARGET_CPUS &&
		    event_is_clock(&plan->events[metric->above].event))
			value->reason = xstrdup("includes idle time; cpus-utilized does not");
	}

	FOREACH(event, plan->events, plan->n_events)
		if (is_implausible(&whole, event))
			strv_add_once(warnings, REASON_IMPLAUSIBLE);
	if (plan->own_cell != NO_CELL && (whole.row[plan->own_cell].flags & TALLY_OFFSPRING))
		strv_add_once(warnings, WARNING_OFFSPRING);
}
