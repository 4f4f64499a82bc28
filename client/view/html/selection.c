#include "client/view/html/selection.h"

#include <ctype.h>

#include "client/view/html/plot.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/metric.h"

#define MAX_GAUGES 256

static void describe_ratio(struct gauge *gauge, const struct metric *metric,
			   const struct metrics *beside)
{
	TEXT_COPY(gauge->meaning, metric->description);
	if (islower(gauge->meaning[1]))
		gauge->meaning[0] = (char)tolower(gauge->meaning[0]);
	if (!metric->below)
		return;
	/* cpi:u divides by instructions:u. */
	snprintf(gauge->below, sizeof(gauge->below), "%s%s", metric->below,
		 gauge->name + strlen(metric->name));
	if (!metrics_find(beside, gauge->below))
		gauge->below[0] = '\0';
}

static struct gauge gauge_of(const struct value *value, const struct metrics *beside)
{
	struct gauge gauge = { .name = value->name, .is_rate = value->kind == VALUE_COUNT };

	gauge.remark = value->status == STATUS_COUNTED ? value->reason : NULL;
	if (!gauge.is_rate) {
		if (metric_find(value->name))
			describe_ratio(&gauge, metric_find(value->name), beside);
	} else if (streq(value->unit, "s")) {
		TEXT_COPY(gauge.meaning, text_after(value->name, "task-clock")
						 ? "seconds per second; 1 is one busy CPU"
						 : "seconds per second");
	} else {
		TEXT_COPY(gauge.unit, value->unit);
		TEXT_COPY(gauge.meaning, "per second");
	}
	return gauge;
}

static bool has_gauge(const struct gauges *gauges, const char *name)
{
	FOREACH(gauge, gauges->items, gauges->n)
		if (streq(gauge->name, name))
			return true;
	return false;
}

static void add_gauges(struct gauges *gauges, const struct metrics *metrics)
{
	FOREACH(value, metrics->values, metrics->n) {
		if (gauges->n == MAX_GAUGES || !value_is_known(value) ||
		    has_gauge(gauges, value->name) || text_after(value->name, "wall-clock"))
			continue;

		struct gauge gauge = gauge_of(value, metrics);
		struct gauge *at = PUSH(gauges->items, gauges->n);
		for (; !gauge.is_rate && at > gauges->items && at[-1].is_rate; at--)
			at[0] = at[-1];
		*at = gauge;
	}
}

struct gauges gauges_of(const struct run *run, bool of_parts)
{
	struct gauges gauges = { 0 };

	FOREACH(interval, run->intervals, run->n_intervals) {
		if (!of_parts)
			add_gauges(&gauges, &interval->metrics);
		FOREACH(part, interval->parts.items, of_parts ? interval->parts.n : 0)
			add_gauges(&gauges, &part->metrics);
	}
	return gauges;
}

void gauges_clear(struct gauges *gauges)
{
	free(gauges->items);
	*gauges = (struct gauges){ 0 };
}

void gauge_begin_figure(FILE *out, const struct gauge *gauge, bool merged)
{
	bool by_time = merged && !gauge->is_rate && !gauge->below[0];
	AUTO_FREE char *remark =
		xasprintf("%s%s%s%s", gauge->meaning, by_time ? ", averaged over time" : "",
			  gauge->remark ? "; " : "", gauge->remark ?: "");

	figure_begin(out, gauge->name, remark);
}

void selection_add(struct selection *selection, const struct gauge *gauge,
		   const struct interval *interval, const struct metrics *metrics)
{
	const struct value *value = metrics_find(metrics, gauge->name);
	const struct value *below = gauge->below[0] ? metrics_find(metrics, gauge->below) : NULL;
	double seconds = ns_to_s(MAX(interval->end_ns, interval->start_ns) - interval->start_ns);
	double weight = !gauge->below[0] ? seconds : value_is_known(below) ? below->number : 0;

	/* An idle interval has no ratio, and takes nothing from that of its neighbours. */
	if (value_is_known(below) && below->number == 0)
		return;
	if (!value_is_known(value)) {
		selection->has_unknown = true;
		return;
	}
	selection->sum += gauge->is_rate ? value->number : value->number * weight;
	selection->status = MAX(selection->status, value->status);
	if (weight > 0) {
		selection->weight += weight;
		extent_add(&selection->range,
			   gauge->is_rate ? value->number / seconds : value->number);
	}
}

enum status selection_status(const struct selection *selection)
{
	if (!selection->range.is_set)
		return STATUS_NOT_COUNTED;
	return selection->has_unknown ? STATUS_PARTIAL : selection->status;
}

double selection_number(const struct selection *selection)
{
	return selection->weight > 0 ? selection->sum / selection->weight : 0;
}

struct slicing slicing_of(const struct run *run, size_t most)
{
	struct slicing slicing = { .run = run, .each = (run->n_intervals + most - 1) / most ?: 1 };
	struct extent time = { 0 };

	slicing.n = (run->n_intervals + slicing.each - 1) / slicing.each;
	FOREACH(interval, run->intervals, run->n_intervals) {
		extent_add(&time, ns_to_s(interval->start_ns));
		extent_add(&time, ns_to_s(interval->end_ns));
	}
	slicing.time = axis_within(time, "s");
	return slicing;
}

struct extent slicing_span(const struct slicing *slicing, size_t i)
{
	const struct run *run = slicing->run;
	size_t last = MIN((i + 1) * slicing->each, run->n_intervals) - 1;

	return (struct extent){ ns_to_s(run->intervals[i * slicing->each].start_ns),
				ns_to_s(run->intervals[last].end_ns), true };
}
