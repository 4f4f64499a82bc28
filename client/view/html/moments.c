#include "client/view/html/moments.h"

#include <ctype.h>
#include <math.h>

#include "client/view/html/page.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/formula.h"
#include "common/model/metric.h"

#define MAX_CURVES 256
/* An interval with less than this share of the usual time is too short for a rate of its own. */
#define SHORT_SHARE 0.25

enum {
	RANK_BUSY,
	RANK_RATIO,
	RANK_COUNT,
	RANK_IDLE_TOO
};

static bool is_clock(const struct value *value)
{
	return streq(value->unit, "s") &&
	       (text_after(value->name, "task-clock") || text_after(value->name, "cpu-clock"));
}

static struct curve curve_of(const struct value *value, const struct metrics *beside, bool of_parts,
			     unsigned cpus)
{
	struct curve curve = { .first = value };
	bool is_busy = text_after(value->name, "cpus-utilized");

	curve.ceiling = is_busy || is_clock(value) ? cpus : 0;
	curve.rank = text_after(value->name, "cpu-clock")       ? RANK_IDLE_TOO
		     : is_busy || (of_parts && is_clock(value)) ? RANK_BUSY
		     : value->kind == VALUE_COUNT               ? RANK_COUNT
								: RANK_RATIO;
	if (value->kind != VALUE_FORMULA || !value->formula ||
	    formula_parse(value->formula, &curve.formula, &(struct error){ 0 }) < 0)
		return curve;
	formula_names(curve.formula, &curve.inputs);
	FOREACH(name, curve.inputs.items, curve.inputs.n)
		if (!value_input(value, beside, *name))
			formula_free(STEAL(curve.formula));
	return curve;
}

static bool has_curve(const struct curves *curves, const char *name)
{
	FOREACH(curve, curves->items, curves->n)
		if (streq(curve->first->name, name))
			return true;
	return false;
}

static void add_curves(struct curves *curves, const struct metrics *metrics, bool of_parts,
		       unsigned cpus)
{
	FOREACH(value, metrics->values, metrics->n) {
		if (curves->n == MAX_CURVES || !value_is_known(value) ||
		    has_curve(curves, value->name) || text_after(value->name, "wall-clock"))
			continue;

		struct curve curve = curve_of(value, metrics, of_parts, cpus);
		struct curve *at = PUSH(curves->items, curves->n);
		for (; at > curves->items && at[-1].rank > curve.rank; at--)
			at[0] = at[-1];
		*at = curve;
	}
}

struct curves curves_of(const struct run *run, bool of_parts, unsigned cpus)
{
	struct curves curves = { 0 };

	FOREACH(interval, run->intervals, run->n_intervals) {
		if (!of_parts)
			add_curves(&curves, &interval->metrics, false, cpus);
		FOREACH(part, interval->parts.items, of_parts ? interval->parts.n : 0)
			add_curves(&curves, &part->metrics, true, cpus);
	}
	return curves;
}

void curves_clear(struct curves *curves)
{
	FOREACH(curve, curves->items, curves->n) {
		formula_free(curve->formula);
		strv_clear(&curve->inputs);
	}
	free(curves->items);
	*curves = (struct curves){ 0 };
}

static bool is_rate(const struct curve *curve)
{
	return curve->first->kind == VALUE_COUNT;
}

const char *curve_unit(const struct curve *curve)
{
	return is_rate(curve) && streq(curve->first->unit, "s") ? "" : curve->first->unit;
}

struct label curve_text(const struct curve *curve, double number)
{
	bool is_whole = is_rate(curve) && fabs(number) >= 1000;
	struct label label = units_number(is_whole ? round(number) : number, curve_unit(curve));
	const char *suffix = !is_rate(curve) ? "" : streq(curve->first->unit, "s") ? " s/s" : "/s";
	size_t length = strlen(label.text);

	text_copy(label.text + length, sizeof(label.text) - length, suffix);
	return label;
}

void curve_begin_figure(FILE *out, const struct curve *curve, bool merged)
{
	const struct value *value = curve->first;
	const struct metric *metric = metric_find(value->name);
	SCOPED(buffer) struct buffer remark = { 0 };

	if (!is_rate(curve))
		buffer_puts(&remark, metric ? metric->description : "");
	else if (curve->rank == RANK_IDLE_TOO)
		buffer_puts(&remark, "seconds per second; on whole CPUs, idle time counts too");
	else if (is_clock(value))
		buffer_puts(&remark, "seconds per second; 1 is one busy CPU");
	else
		buffer_puts(&remark, streq(value->unit, "s") ? "seconds per second" : "per second");
	if (remark.size > 1 && islower((unsigned char)remark.data[1]))
		remark.data[0] = (char)tolower((unsigned char)remark.data[0]);
	if (curve->ceiling > 0 && !is_rate(curve))
		buffer_printf(&remark, ", up to %.0f", curve->ceiling);
	if (merged && !is_rate(curve) && !curve->formula)
		buffer_printf(&remark, "%s%s", remark.size ? ", " : "",
			      value->kind == VALUE_LEVEL ? "the highest" : "averaged over time");
	if (value->status == STATUS_COUNTED && value->reason)
		buffer_printf(&remark, "%s%s", remark.size ? "; " : "", value->reason);
	figure_begin(out, value->name, remark.data);
}

static double length_of(const struct interval *interval)
{
	return ns_to_s(MAX(interval->end_ns, interval->start_ns) - interval->start_ns);
}

static double counted_seconds(const struct interval *interval)
{
	return fmax(length_of(interval) - ns_to_s(interval->paused_ns), 0);
}

static bool is_paused(const struct interval *interval)
{
	return interval->paused_ns > 0 && counted_seconds(interval) == 0;
}

/* As the last one is, or one in which a pause began or ended. */
static bool is_short(const struct run *run, size_t i)
{
	const struct interval *self = &run->intervals[i];
	const struct interval *other = i > 0 ? self - 1 : run->n_intervals > 1 ? self + 1 : self;
	double usual = fmax(length_of(self) / (double)MAX(self->ticks, 1),
			    length_of(other) / (double)MAX(other->ticks, 1));

	return !is_paused(self) && counted_seconds(self) < SHORT_SHARE * usual;
}

struct columns columns_of(const struct run *run, size_t most)
{
	struct columns columns = { .run = run, .each = (run->n_intervals + most - 1) / most ?: 1 };
	struct extent time = { 0 };
	size_t filled = 0, n = 0;

	for (size_t i = 0; i < run->n_intervals; i++) {
		const struct interval *interval = &run->intervals[i];
		bool joins = is_short(run, i) && (i == 0 || !is_paused(interval - 1));

		if (i == 0 || (filled >= columns.each && !joins) ||
		    (columns.each == 1 && is_paused(interval))) {
			*PUSH(columns.starts, n) = i;
			filled = 0;
		}
		filled += !is_short(run, i);
		extent_add(&time, ns_to_s(interval->start_ns));
		extent_add(&time, ns_to_s(interval->end_ns));
	}
	columns.n = n;
	*PUSH(columns.starts, n) = run->n_intervals;
	columns.time = axis_within(time, "s");
	return columns;
}

struct extent columns_span(const struct columns *columns, size_t i)
{
	const struct interval *intervals = columns->run->intervals;

	return (struct extent){ ns_to_s(intervals[columns->starts[i]].start_ns),
				ns_to_s(intervals[columns->starts[i + 1] - 1].end_ns), true };
}

void columns_clear(struct columns *columns)
{
	free(STEAL(columns->starts));
}

/* Returns whether they are all there. An idle interval has its inputs, though it has no ratio. */
static bool add_inputs(struct moment *moment, const struct curve *curve, const struct value *value,
		       const struct metrics *siblings)
{
	FOREACH(name, curve->inputs.items, curve->inputs.n) {
		const struct value *input = value_input(value, siblings, *name);

		if (!value_is_known(input) || input->is_implausible)
			return false;
	}
	FOREACH(name, curve->inputs.items, curve->inputs.n) {
		const struct value *input = value_input(value, siblings, *name);
		struct value bare = { .name = *name, .number = input->number, .kind = input->kind };

		metrics_accumulate(&moment->inputs, &(struct metrics){ &bare, 1 });
	}
	return true;
}

/* The kernel keeps a CPU's busy time in steps of 10 ms, which can add up to more than there is. */
static double capped(const struct curve *curve, double number)
{
	return curve->ceiling > 0 ? fmin(number, curve->ceiling) : number;
}

void moment_add(struct moment *moment, const struct curve *curve, const struct run *run, size_t i,
		const struct metrics *metrics)
{
	const struct interval *interval = &run->intervals[i];
	const struct value *value = metrics_find(metrics, curve->first->name);
	double seconds = counted_seconds(interval);

	moment->has_pause |= interval->paused_ns > 0;
	if (is_paused(interval))
		return;

	bool has_inputs = value && curve->formula && add_inputs(moment, curve, value, metrics);
	if (!value_is_known(value)) {
		moment->has_unknown |= !has_inputs;
		return;
	}
	if (curve->first->kind == VALUE_LEVEL)
		moment->sum =
			moment->n_known > 0 ? fmax(moment->sum, value->number) : value->number;
	else
		moment->sum += is_rate(curve) ? value->number : value->number * seconds;
	moment->n_known++;
	moment->seconds += seconds;
	moment->mark = MAX(moment->mark, mark_of_status(value->status));
	if (seconds > 0 && !is_short(run, i))
		extent_add(&moment->range,
			   capped(curve, is_rate(curve) ? value->number / seconds : value->number));
}

void moment_finish(struct moment *moment, const struct curve *curve, const struct columns *columns)
{
	struct value derived = { .kind = VALUE_FORMULA, .status = STATUS_NOT_COUNTED };

	if (moment->inputs.n > 0)
		value_derive_parsed(&derived, curve->formula, &moment->inputs);
	moment->number =
		capped(curve, value_is_known(&derived)            ? derived.number
			      : curve->first->kind == VALUE_LEVEL ? moment->sum
								  : moment->sum / moment->seconds);
	value_clear(&derived);
	metrics_clear(&moment->inputs);

	/* A sliver between two pauses has no neighbour to share a rate with. */
	if (!moment->range.is_set || !isfinite(moment->number)) {
		moment->mark =
			moment->has_pause && !moment->has_unknown ? MARK_PAUSED : MARK_UNKNOWN;
		moment->number = 0;
		return;
	}
	if (moment->has_unknown)
		moment->mark = MARK_PARTIAL;
	if (columns->each == 1)
		moment->range = (struct extent){ 0 };
	extent_add(&moment->range, moment->number);
}

static void print_span(FILE *out, const struct columns *columns, size_t i)
{
	struct extent span = columns_span(columns, i);
	int decimals = (int)fmin(fmax(2 - floor(log10(2 * (span.high - span.low))), 0), 6);

	fprintf(out, "%.*f to %.*f s", decimals, span.low, decimals, span.high);
}

static void print_moment(FILE *out, const struct moment *moment, const struct curve *curve)
{
	static const char *const marks[] = { "", ", scaled", ", partial", "no value", "paused" };

	if (moment->mark <= MARK_PARTIAL && is_rate(curve))
		page_text(out, "%s, or ", units_number(moment->sum, curve->first->unit).text);
	if (moment->mark <= MARK_PARTIAL)
		page_text(out, "%s", curve_text(curve, moment->number).text);
	fputs(marks[moment->mark], out);
	if (moment->mark <= MARK_PARTIAL && moment->has_pause)
		fputs(", partly paused", out);
}

static void print_peak(FILE *out, const struct moment *moments, size_t peak,
		       const struct curve *curve, const struct columns *columns,
		       const struct strv *names)
{
	if (moments[peak].mark > MARK_PARTIAL)
		return;
	fputs("Peak: ", out);
	if (names)
		page_text(out, "%s, ", names->items[peak / columns->n]);
	print_span(out, columns, peak % columns->n);
	fputs(": ", out);
	print_moment(out, &moments[peak], curve);
	if (!names && moments[peak].range.high > moments[peak].number)
		page_text(out, "; %s in one interval",
			  curve_text(curve, moments[peak].range.high).text);
}

size_t moments_peak(const struct moment *moments, size_t n, bool of_intervals)
{
	const struct moment *peak = moments;

	FOREACH(moment, moments, n)
		if (moment->mark <= MARK_PARTIAL &&
		    (peak->mark > MARK_PARTIAL ||
		     (of_intervals ? moment->range.high > peak->range.high
				   : moment->number > peak->number)))
			peak = moment;
	return (size_t)(peak - moments);
}

void moments_print(FILE *out, const struct moment *moments, const struct curve *curve,
		   const struct columns *columns, const struct strv *names)
{
	size_t n_rows = names ? names->n : 1;
	size_t peak = moments_peak(moments, n_rows * columns->n, !names);

	fputs("<div class=\"readout\" aria-live=\"polite\">", out);
	print_peak(out, moments, peak, curve, columns, names);
	fprintf(out, "</div><div class=\"moments\" hidden=\"\" data-peak=\"%zu\"><div>", peak);
	for (size_t i = 0; i < columns->n; i++) {
		struct extent span = columns_span(columns, i);

		fprintf(out, "%s%d\t%d\t", i > 0 ? "\n" : "", canvas_x(&columns->time, span.low),
			canvas_x(&columns->time, span.high));
		print_span(out, columns, i);
	}
	for (size_t i = 0; i < n_rows * columns->n; i++) {
		fputs(i % columns->n == 0 ? "</div><div>" : "\n", out);
		print_moment(out, &moments[i], curve);
	}
	fputs("</div></div>", out);
}
