#include "daemon/session/render.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "daemon/session/shares.h"

/*
 * Some hypervisors offer counters that count next to nothing. The slowest real CPU does a hundred
 * times more than this, and no real program waits so long for each instruction.
 */
#define LEAST_EVENTS_PER_SECOND 1e5
#define SHORTEST_JUDGED_NS (10 * NS_PER_MS)
#define HIGHEST_CPI 1e5
/* An estimate from less of the time than this gets a warning. */
#define LEAST_SOUND_SHARE 0.2
/* Released clients refuse a value with more. */
#define MOST_READINGS 64

#define REASON_WATCHDOG                                                                            \
	REASON_NEVER_SCHEDULED                                                                     \
	"; the NMI watchdog holds one, which sysctl kernel.nmi_watchdog=0 frees"

static const struct {
	enum tally_flags flag;
	const char *reason;
} shortfalls[] = {
	{ TALLY_ESCAPED,
	  "the kernel stopped counting when a setuid, setgid or unreadable program was executed" },
	{ TALLY_MISSED_TASKS, "some threads or processes could not be counted" },
	{ TALLY_CPU_AWAY, "a CPU was offline" },
	{ TALLY_THROTTLED, "it was suspended for a while, since samples came too fast" },
	{ TALLY_OTHER_CORES, "it was counted only on the kind of core that has it" },
	{ TALLY_UNTIMED, "other users of the counters hid how long it ran on each kind of core" },
	{ TALLY_STALE, "a counter could not be read" },
};

/* One row of one slice. */
struct view {
	const struct plan *plan;
	const struct slice *slice;
	const struct tally *row;
	bool is_part;
	bool is_total;     /* of a whole run */
	bool of_each_kind; /* the other kinds of core have events of their own */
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
	unsigned flags = tally->flags & ~(view->of_each_kind ? TALLY_OTHER_CORES : 0);

	if (!(flags & TALLY_OPENED) && !view->of_each_kind)
		value_degrade(value, STATUS_NOT_COUNTED, "its PMU does not count on this CPU");
	if (tally->blind_ns > 0 && has_nothing)
		value_degrade(value, STATUS_NOT_COUNTED,
			      view->plan->has_watchdog ? REASON_WATCHDOG : REASON_NEVER_SCHEDULED);
	if ((tally->flags & TALLY_CPU_AWAY) && has_nothing)
		value_degrade(value, STATUS_NOT_COUNTED, "the CPU was offline");
	FOREACH(shortfall, shortfalls, ARRAY_SIZE(shortfalls))
		if (flags & shortfall->flag)
			value_degrade(value, STATUS_PARTIAL, shortfall->reason);

	/* Threads' time on a CPU is alike enough to stand for one another; a CPU's may be idle. */
	if (tally->blind_ns > 0 && view->plan->target_kind == TARGET_CPUS)
		value_degrade(value, STATUS_PARTIAL, "on some CPUs, " REASON_NEVER_SCHEDULED);
	else if (tally->blind_ns > 0 && tally->seen_ns > 0)
		value->number *= 1 + (double)tally->blind_ns / (double)tally->seen_ns;
	if (tally->blind_ns > 0 || (tally->flags & TALLY_SCALED))
		value_degrade(value, STATUS_SCALED, NULL);
}

static void add_readings(const struct event *event, const struct tally *tallies,
			 struct value *value)
{
	for (size_t i = 0; i < event->n_encodings; i++) {
		const struct pmu *pmu = event->encodings[i].pmu;
		char family[sizeof(pmu->name)];

		if (event->n_encodings > MOST_READINGS)
			text_copy(family, pmu_family_length(event->encodings[0].pmu) + 1,
				  pmu->name);
		value_add_reading(value,
				  event->n_encodings > MOST_READINGS
					  ? family
					  : encoding_pmu_name(&event->encodings[i]),
				  &tallies[i].raw);
	}
}

/* What a reader of a sound number would not expect, or NULL. */
static const char *remark_on(const struct view *view, const struct plan_event *planned)
{
	const struct event *event = &planned->event;
	const struct pmu *pmu = event->encodings[0].pmu;

	if (pmu && pmu->is_uncore && (view->is_part || !view->plan->counts_all_cpus))
		return "it covers the whole package, with the CPUs that were not asked for";
	if (view->is_part && (view->row[planned->first_cell].flags & TALLY_OFFSPRING))
		return "includes threads or processes that it started";
	if (view->is_total && event_is_clock(event) && view->plan->target_kind == TARGET_CPUS &&
	    !planned->is_busy_time)
		return "includes idle time; cpus-utilized does not";
	return view->is_total ? event->remark : NULL;
}

static void fill_event(const struct view *view, const struct plan_event *planned,
		       struct value *value)
{
	const struct event *event = &planned->event;

	TEXT_COPY(value->unit, event->unit);
	if (planned->status != STATUS_COUNTED) {
		value_degrade(value, planned->status, planned->reason);
		return;
	}

	const struct tally *tally = &view->row[planned->first_cell];
	value->number = event_is_clock(event) ? tally->estimate / (double)NS_PER_S
					      : tally->estimate * event->scale;
	add_readings(event, tally, value);
	judge(view, tally, value);
	value->is_implausible = is_implausible(view, planned);
	if (value->is_implausible)
		value_degrade(value, STATUS_PARTIAL, REASON_IMPLAUSIBLE);
	if (!value->reason)
		value->reason = xstrdup(remark_on(view, planned));
}

/* The event's own enabled time is the task's clock, over exactly the same stretch. */
static double counted_seconds(const struct view *view, const struct plan_event *planned)
{
	if (planned->status != STATUS_COUNTED)
		return 0;

	const struct tally *tally = &view->row[planned->first_cell];
	return ns_to_s(tally->seen_ns +
		       (view->plan->target_kind == TARGET_CPUS ? 0 : tally->blind_ns));
}

static bool ratio_is_implausible(const struct view *view, const struct plan_metric *metric,
				 double ratio)
{
	const struct plan_event *above = &view->plan->events[metric->event];

	if (!event_has_all_modes(&above->event))
		return false;
	if (event_is_hardware(&above->event, PERF_COUNT_HW_CPU_CYCLES))
		return ratio > HIGHEST_CPI;
	return event_is_hardware(&above->event, PERF_COUNT_HW_INSTRUCTIONS) &&
	       ratio < 1 / HIGHEST_CPI;
}

/* Add the value, all but the number of one that is derived. */
static struct value *add_value(const struct view *view, const struct plan_metric *metric,
			       struct metrics *into)
{
	struct value *value = PUSH(into->values, into->n);
	const struct metric *row = metric->row;

	value->name = xstrdup(metric->name);
	value->higher_is_better = row ? row->higher_is_better : metric->higher_is_better;
	value->formula = xstrdup(metric->formula_text);
	value->kind = metric->formula ? VALUE_FORMULA : VALUE_COUNT;
	if (metric->unit)
		TEXT_COPY(value->unit, metric->unit);

	switch (metric->source) {
	case SOURCE_EVENT:
		fill_event(view, &view->plan->events[metric->event], value);
		break;
	case SOURCE_WALL_CLOCK:
	case SOURCE_COUNTED_TIME:
		TEXT_COPY(value->unit, "s");
		value->number = metric->source == SOURCE_WALL_CLOCK
					? ns_to_s(view->slice->active_ns)
					: counted_seconds(view, &view->plan->events[metric->event]);
		break;
	case SOURCE_NONE:
		value_degrade(value, STATUS_UNSUPPORTED, metric->reason);
		break;
	case SOURCE_FORMULA:
		FOREACH(input, metric->inputs.items, metric->inputs.n)
			add_value(view, input, &value->inputs);
		break;
	case SOURCE_TOPDOWN:
		break;
	}
	return value;
}

static void derive(const struct view *view, const struct plan_metric *metric, struct value *value,
		   const struct metrics *siblings)
{
	value_derive_parsed(value, metric->formula, siblings);
	if (metric->reason)
		value_degrade(value, STATUS_PARTIAL, metric->reason);
	if (!metric->row || metric->row->kind != METRIC_RATIO || !value_is_known(value))
		return;
	if (ratio_is_implausible(view, metric, value->number)) {
		value->is_implausible = true;
		value_derive_parsed(value, metric->formula, siblings);
	} else if (view->is_total && !value->reason) {
		value->reason = xstrdup(view->plan->events[metric->event].event.remark);
	}
}

/* A run's totals keep the counts that the shares come from, in `evidence`. */
static void fill_shares(const struct view *whole, const struct plan_tree *tree,
			struct shares *shares, struct metrics *evidence)
{
	struct view view = *whole;

	view.of_each_kind = true;
	FOREACH(kind, tree->kinds, tree->n_kinds) {
		SCOPED(metrics) struct metrics terms = { 0 };

		FOREACH(term, kind->terms.items, kind->terms.n) {
			struct value *value = add_value(&view, term, &terms);

			if (term->source == SOURCE_FORMULA) {
				derive(&view, term, value, &terms);
			} else if (view.is_total) {
				char *name = metrics_unique_name(evidence, term->name);
				struct value *copy = metrics_add_copy(evidence, value);

				free(copy->name);
				copy->name = name;
			}
		}
		shares_add(shares, kind->model, &terms);
	}
	if (tree->lacks_a_kind)
		value_degrade(&shares->slots, STATUS_PARTIAL,
			      "one kind of core has no top-down events that perfmond knows of");
}

static void fill_tree(const struct view *view, size_t tree, struct metrics *into)
{
	SCOPED(shares) struct shares shares = { 0 };
	SCOPED(metrics) struct metrics evidence = { 0 };

	fill_shares(view, &view->plan->trees[tree], &shares, &evidence);
	for (size_t i = 0; i < into->n; i++) {
		const struct plan_metric *metric = &view->plan->metrics[i];
		struct value *value = &into->values[i];

		if (metric->source != SOURCE_TOPDOWN || metric->tree != tree)
			continue;

		const struct value *from =
			metric->category < 0 ? &shares.slots : &shares.categories[metric->category];
		if (metric->category < 0)
			metrics_accumulate(&value->inputs, &evidence);
		else
			value = metrics_add(&value->inputs, TOPDOWN_SLOTS_TERM, NULL, 0);
		value->number = value_is_known(from) ? from->number : 0;
		value->status = from->status;
		value->reason = xstrdup(from->reason);
		value->is_implausible = from->is_implausible;
	}
}

static void fill_metrics(const struct view *view, struct metrics *into)
{
	const struct plan *plan = view->plan;

	FOREACH(metric, plan->metrics, plan->n_metrics)
		add_value(view, metric, into);
	for (size_t tree = 0; tree < plan->n_trees; tree++)
		fill_tree(view, tree, into);
	for (size_t i = 0; i < plan->n_metrics; i++) {
		const struct plan_metric *metric = &plan->metrics[i];
		struct value *value = &into->values[i];

		if (!metric->formula || metric->source == SOURCE_NONE)
			continue;
		derive(view, metric, value, into);
		if (metric->source == SOURCE_TOPDOWN && view->is_total && !value->reason)
			value->reason = xstrdup(value->inputs.values[0].reason);
	}
}

static bool is_idle(const struct tally *row, size_t width)
{
	FOREACH(tally, row, width)
		if (tally->raw.count > 0 || tally->raw.enabled_ns > 0)
			return false;
	return true;
}

static bool have_same_flags(const struct tally *a, const struct tally *b, size_t width)
{
	for (size_t i = 0; i < width; i++)
		if (a[i].flags != b[i].flags)
			return false;
	return true;
}

/* In an interval, idle parts share one set of values, which is then also written only once. */
static void fill_rows(struct view view, const struct part_labels *labels, struct metrics *metrics,
		      struct parts *parts)
{
	const struct tally *idle_row = NULL;
	struct metrics idle_metrics = { 0 };
	size_t width = view.slice->width;
	bool may_share = !view.is_total;

	fill_metrics(&view, metrics);
	view.is_part = true;
	view.is_total = false;
	for (size_t row = 1; row < view.slice->n_rows; row++) {
		const struct part_label *label = &labels->items[row - 1];
		struct part *part = parts_add(parts, label->cpu, label->task.tid,
					      label->name[0] ? label->name : NULL);

		view.row = slice_row(view.slice, row);
		bool idles = may_share && is_idle(view.row, width);
		if (idles && idle_row && have_same_flags(view.row, idle_row, width)) {
			part->metrics = idle_metrics;
			part->borrows_metrics = true;
			continue;
		}
		fill_metrics(&view, &part->metrics);
		if (idles) {
			idle_row = view.row;
			idle_metrics = part->metrics;
		}
	}
}

static const struct plan_event *sampled_event(const struct plan *plan, size_t metric)
{
	const struct plan_event *event = plan->metrics[metric].source == SOURCE_EVENT
						 ? &plan->events[plan->metrics[metric].event]
						 : NULL;

	return event && event->is_sampled && event->status == STATUS_COUNTED ? event : NULL;
}

void render_interval(const struct plan *plan, const struct part_labels *labels,
		     const struct slice *slice, struct interval *into)
{
	uint64_t length_ns = slice->end_ns - slice->start_ns;

	*into = (struct interval){ .start_ns = slice->start_ns,
				   .end_ns = slice->end_ns,
				   .ticks = slice->ticks,
				   .paused_ns = length_ns - MIN(length_ns, slice->active_ns),
				   .user_only = plan->user_only };
	fill_rows((struct view){ .plan = plan, .slice = slice, .row = slice_row(slice, 0) }, labels,
		  &into->metrics, &into->parts);

	for (size_t i = 0; i < plan->n_metrics; i++) {
		const struct plan_event *event = sampled_event(plan, i);
		struct value *value = &into->metrics.values[i];

		if (event && slice->cells[event->first_cell].lost_samples > 0)
			value_sampling(value)->lost = slice->cells[event->first_cell].lost_samples;
		FOREACH(taken, slice->samples, event ? slice->n_samples : 0) {
			if (taken->event == plan->metrics[i].event) {
				struct sampling *sampling = value_sampling(value);
				*PUSH(sampling->samples, sampling->n_samples) = taken->sample;
			}
		}
	}
	rusage_render(&slice->rusage, &into->metrics);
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

static bool was_seldom_counted(const struct view *view, const struct plan_event *planned)
{
	uint64_t running_ns = 0;

	if (planned->status != STATUS_COUNTED)
		return false;

	const struct tally *first = &view->row[planned->first_cell];
	FOREACH(cell, first, planned->event.n_encodings)
		running_ns += cell->raw.running_ns;
	return (first->flags & TALLY_SCALED) &&
	       (double)running_ns < LEAST_SOUND_SHARE * (double)(first->seen_ns + first->blind_ns);
}

void render_totals(const struct plan *plan, const struct part_labels *labels,
		   const struct slice *slice, const struct sampling *samplings, struct run *into,
		   struct strv *warnings)
{
	const struct view whole = {
		.plan = plan, .slice = slice, .row = slice_row(slice, 0), .is_total = true
	};

	fill_rows(whole, labels, &into->metrics, &into->parts);
	for (size_t i = 0; samplings && i < plan->n_metrics; i++)
		if (sampled_event(plan, i))
			add_sampling(&samplings[plan->metrics[i].event], &into->metrics.values[i],
				     warnings);

	FOREACH(event, plan->events, plan->n_events) {
		if (is_implausible(&whole, event))
			strv_add_once(warnings, REASON_IMPLAUSIBLE);
		if (was_seldom_counted(&whole, event))
			strv_add_once(
				warnings,
				"the events are heavily multiplexed: some were counted for under a fifth of the time, so their estimates are rough; ask for fewer at once");
	}
	if (plan->own_cell != NO_CELL && (whole.row[plan->own_cell].flags & TALLY_OFFSPRING))
		strv_add_once(warnings, WARNING_OFFSPRING);
}
