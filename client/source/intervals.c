#include "client/source/intervals.h"

#include <math.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"

/* Fewer intervals than this show nothing of a run's course. */
#define FEWEST_INTERVALS 4

typedef void metrics_operation(struct metrics *to, const struct metrics *other);

static bool is_same_text(const char *a, const char *b)
{
	return streq(a ?: "", b ?: "");
}

/* A thread or a process may change its name. */
static bool is_same_part(const struct part *a, const struct part *b)
{
	return a->cpu == b->cpu && a->thread == b->thread && a->pid == b->pid &&
	       (a->thread != NONE || a->pid ||
		(is_same_text(a->name, b->name) && is_same_text(a->group, b->group)));
}

/* Parts nearly always come in the same order, so the search goes on from the last find. */
static struct part *find_part(const struct parts *parts, const struct part *like, size_t *next)
{
	for (size_t tried = 0; tried < parts->n; tried++) {
		struct part *part = &parts->items[(*next)++ % parts->n];

		if (is_same_part(part, like))
			return part;
	}
	return NULL;
}

static void add_values(struct interval *sum, const struct interval *more, metrics_operation *add)
{
	const size_t n_before = sum->parts.n;
	size_t next = 0;

	add(&sum->metrics, &more->metrics);
	FOREACH(part, more->parts.items, more->parts.n) {
		struct part *kept =
			find_part(&(struct parts){ sum->parts.items, n_before }, part, &next);

		if (!kept) {
			kept = parts_add(&sum->parts, part->cpu, part->thread, part->name);
			kept->pid = part->pid;
			kept->is_function = part->is_function;
			kept->group = xstrdup(part->group);
		}
		add(&kept->metrics, &part->metrics);
	}
	sum->user_only |= more->user_only;
}

void interval_extend(struct interval *sum, const struct interval *next)
{
	if (sum->ticks == 0)
		sum->start_ns = next->start_ns;
	sum->end_ns = MAX(sum->end_ns, next->end_ns);
	sum->ticks += MAX(next->ticks, 1);
	sum->paused_ns += next->paused_ns;
	add_values(sum, next, metrics_accumulate);
}

static void set_kind_of_wall_clock(struct metrics *metrics, enum value_kind kind)
{
	FOREACH(value, metrics->values, metrics->n) {
		struct value *clock = streq(value->name, "wall-clock")
					      ? value
					      : metrics_find(&value->inputs, "wall-clock");

		if (clock)
			clock->kind = kind;
	}
}

/* Elapsed time adds up from one interval to the next, but not across targets. */
static void add_beside(struct metrics *sum, const struct metrics *more)
{
	set_kind_of_wall_clock(sum, VALUE_LEVEL);
	metrics_accumulate(sum, more);
	set_kind_of_wall_clock(sum, VALUE_COUNT);
}

void interval_join(struct interval *sum, const struct interval *beside)
{
	sum->start_ns = sum->ticks == 0 ? beside->start_ns : MAX(sum->start_ns, beside->start_ns);
	sum->end_ns = MAX(sum->end_ns, beside->end_ns);
	sum->ticks = MAX(sum->ticks, MAX(beside->ticks, 1));
	sum->paused_ns = MAX(sum->paused_ns, beside->paused_ns);
	add_values(sum, beside, add_beside);
}

static void subtract_value(struct value *value, const struct value *less)
{
	if (value->kind != VALUE_COUNT || !value_is_known(less))
		return;
	value->number = fmax(value->number - less->number, 0);
	FOREACH(kept, value->readings, value->n_readings)
		FOREACH(earlier, less->readings, less->n_readings)
			if (streq(kept->pmu, earlier->pmu))
				kept->reading = reading_since(&kept->reading, &earlier->reading);
}

static void subtract_metrics(struct metrics *whole, const struct metrics *less)
{
	FOREACH(value, whole->values, whole->n) {
		const struct value *earlier = metrics_find(less, value->name);

		subtract_value(value, earlier);
		FOREACH(input, value->inputs.values, earlier ? value->inputs.n : 0)
			subtract_value(input, metrics_find(&earlier->inputs, input->name));
	}
}

void interval_subtract(struct interval *whole, const struct interval *beginning)
{
	size_t next = 0;

	whole->start_ns = beginning->end_ns;
	whole->ticks = whole->ticks > beginning->ticks ? whole->ticks - beginning->ticks : 1;
	whole->paused_ns -= MIN(whole->paused_ns, beginning->paused_ns);
	subtract_metrics(&whole->metrics, &beginning->metrics);
	FOREACH(part, whole->parts.items, whole->parts.n) {
		const struct part *earlier = find_part(&beginning->parts, part, &next);

		if (earlier)
			subtract_metrics(&part->metrics, &earlier->metrics);
	}
}

void interval_derive(struct interval *interval)
{
	metrics_derive(&interval->metrics);
	FOREACH(part, interval->parts.items, interval->parts.n)
		metrics_derive(&part->metrics);
}

size_t interval_count_values(const struct interval *interval)
{
	size_t n = 0;

	FOREACH(value, interval->metrics.values, interval->metrics.n)
		n += 1 + value->inputs.n;
	return n * (1 + interval->parts.n);
}

static uint64_t middle_ns(const struct interval *interval)
{
	return interval->start_ns + (interval->end_ns - interval->start_ns) / 2;
}

/* Merge the neighbours that have the same number in `groups`. */
static void merge_groups(struct run *run, const uint64_t *groups)
{
	AUTO_FREE struct interval *old = STEAL(run->intervals);
	size_t n = run->n_intervals;

	run->n_intervals = 0;
	for (size_t first = 0, i; first < n; first = i) {
		for (i = first + 1; i < n && groups[i] == groups[first]; i++) {
			interval_extend(&old[first], &old[i]);
			interval_clear(&old[i]);
		}
		if (i > first + 1)
			interval_derive(&old[first]);
		*run_add_interval(run, 0, 0) = old[first];
	}
}

void run_halve_intervals(struct run *run)
{
	AUTO_FREE uint64_t *groups = xcalloc(run->n_intervals, sizeof(*groups));

	for (size_t i = 0; i < run->n_intervals; i++)
		groups[i] = i / 2;
	merge_groups(run, groups);
}

void run_coarsen_intervals(struct run *run, uint64_t origin_ns, uint64_t length_ns)
{
	AUTO_FREE uint64_t *groups = xcalloc(run->n_intervals, sizeof(*groups));

	for (size_t i = 0; i < run->n_intervals; i++)
		groups[i] = (MAX(middle_ns(&run->intervals[i]), origin_ns) - origin_ns) / length_ns;
	merge_groups(run, groups);
}

void run_cut(struct run *run, uint64_t from_ns, uint64_t to_ns)
{
	AUTO_FREE struct interval *old = STEAL(run->intervals);
	struct interval sum = { 0 };
	size_t n = run->n_intervals;

	run->n_intervals = 0;
	FOREACH(interval, old, n) {
		if (middle_ns(interval) < from_ns || middle_ns(interval) >= to_ns) {
			interval_clear(interval);
			continue;
		}
		interval_extend(&sum, interval);
		*run_add_interval(run, 0, 0) = *interval;
	}
	interval_derive(&sum);
	metrics_clear(&run->metrics);
	parts_clear(&run->parts);
	run->metrics = sum.metrics;
	run->parts = sum.parts;
	run->other_work = (struct other_work){ 0 };
}

size_t result_cut(struct result *result, uint64_t from_ns, uint64_t to_ns)
{
	size_t left = 0;

	FOREACH(variant, result->variants, result->n_variants) {
		size_t n = 0;

		FOREACH(run, variant->runs, variant->n_runs) {
			run_cut(run, from_ns, to_ns);
			if (run->n_intervals > 0)
				variant->runs[n++] = *run;
			else
				run_clear(run);
		}
		variant->n_runs = n;
		left += n;
	}
	return left;
}

/* The shortest length that is at least this, and that reads well on a clock. */
static uint64_t round_length(uint64_t ns)
{
	static const unsigned steps_ms[] = {
		1,    2,     5,     10,    20,    50,     100,    200,    500,    1000,   2000,
		5000, 10000, 15000, 30000, 60000, 120000, 300000, 600000, 900000, 1800000
	};
	const uint64_t hour_ns = 3600 * NS_PER_S;

	FOREACH(step, steps_ms, ARRAY_SIZE(steps_ms))
		if (*step * NS_PER_MS >= ns)
			return *step * NS_PER_MS;
	return (ns / hour_ns + 1) * hour_ns;
}

static size_t count_rows(const struct run *run)
{
	size_t rows = 0;

	FOREACH(interval, run->intervals, run->n_intervals)
		rows += 1 + interval->parts.n;
	return rows;
}

static void fit_run(struct run *run, size_t most_rows)
{
	size_t n = most_rows * run->n_intervals / count_rows(run);

	if (n < FEWEST_INTERVALS) {
		FOREACH(interval, run->intervals, run->n_intervals)
			parts_clear(&interval->parts);
		n = most_rows;
	}
	if (n < FEWEST_INTERVALS) {
		FOREACH(interval, run->intervals, run->n_intervals)
			interval_clear(interval);
		run->n_intervals = 0;
	} else if (n < run->n_intervals) {
		uint64_t start_ns = run->intervals[0].start_ns;
		uint64_t end_ns = MAX(run->intervals[run->n_intervals - 1].end_ns, start_ns);
		uint64_t length_ns = round_length((end_ns - start_ns) / n + 1);

		run_coarsen_intervals(run, start_ns - start_ns % length_ns, length_ns);
	}
}

bool result_fit_intervals(struct result *result, size_t most_rows)
{
	size_t rows = 0, n_runs = 0;

	FOREACH(variant, result->variants, result->n_variants) {
		FOREACH(run, variant->runs, variant->n_runs) {
			rows += count_rows(run);
			n_runs += run->n_intervals > 0;
		}
	}
	if (n_runs == 0 || rows <= most_rows)
		return false;
	FOREACH(variant, result->variants, result->n_variants)
		FOREACH(run, variant->runs, variant->n_runs)
			if (run->n_intervals > 0)
				fit_run(run, most_rows / n_runs);
	return true;
}
