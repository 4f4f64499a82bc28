#include "client/source/import/accumulator.h"

#include "client/analysis/lookup.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#define MAX_PLACES 65536
#define MAX_CELLS 1000000
#define WHOLE 0 /* the number of the place for what perf measures itself */
#define WALL_CLOCK "wall-clock"

struct place {
	int cpu, thread;
	char *name;
	struct cell *round; /* by event */
	struct cell *total; /* raw readings add up here, and are scaled at the end */
	size_t n_cells;
	struct metrics sum; /* numbers from text, which are scaled already, add up here */
	bool in_round, has_total;
};

struct accumulator {
	struct import_job *job;
	const struct catalog *catalog;
	bool from_text;
	size_t run;
	struct lookup index;
	struct place *places;
	size_t n_places, n_cells;
	size_t *active; /* the places of this round; there is room for all */
	size_t n_active;
	struct reading sums[CATALOG_MAX_METRICS]; /* only to see that no sum overflows */
	size_t n_rounds;
	uint64_t time_ns;
	bool guessed, has_number;
};

static void add_place(struct accumulator *a, const struct place_name *name)
{
	size_t n = a->n_places;

	*PUSH(a->active, n) = 0;
	*PUSH(a->places, a->n_places) = (struct place){
		.cpu = name->cpu,
		.thread = name->thread,
		.name = name->name && name->name[0] ? xstrdup(name->name) : NULL,
	};
}

struct accumulator *accumulator_new(struct import_job *job, const struct catalog *catalog,
				    bool from_text)
{
	struct accumulator *a = NEW(struct accumulator);

	*a = (struct accumulator){ .job = job, .catalog = catalog, .from_text = from_text };
	import_add_run(job);
	a->run = job->result->variants[0].n_runs - 1;
	lookup_number(&a->index, "");
	add_place(a, &(struct place_name){ NONE, NONE, NULL });
	return a;
}

void accumulator_free(struct accumulator *a)
{
	if (!a)
		return;
	FOREACH(place, a->places, a->n_places) {
		free(place->name);
		free(place->round);
		free(place->total);
		metrics_clear(&place->sum);
	}
	free(a->places);
	free(a->active);
	lookup_clear(&a->index);
	free(a);
}

ssize_t accumulator_place(struct accumulator *a, const struct place_name *name, struct error *err)
{
	char key[128];

	/* A thread that renames itself stays the same thread. */
	snprintf(key, sizeof(key), "%d %d %s", name->cpu, name->thread,
		 name->thread == NONE && name->name ? name->name : "");

	size_t number = lookup_number(&a->index, key);
	if (number > MAX_PLACES)
		return error_set(err, -E2BIG, "more than %d CPUs or threads", MAX_PLACES);
	if (number == a->n_places)
		add_place(a, name);
	return (ssize_t)number;
}

static bool is_of_whole(const struct accumulator *a, size_t event)
{
	return a->catalog->metrics[a->catalog->metric_of[event]].of_whole;
}

bool accumulator_has(const struct accumulator *a, size_t place, size_t event)
{
	return event < a->places[place].n_cells && a->places[place].round[event].present;
}

static struct cell *grow_cells(struct cell *cells, size_t from, size_t to)
{
	cells = xreallocarray(cells, to, sizeof(*cells));
	memset(cells + from, 0, (to - from) * sizeof(*cells));
	return cells;
}

/* A result's integers have 63 bits. */
static bool add_fits(struct reading *sum, const struct reading *more)
{
	reading_add(sum, more);
	return (more->count | more->enabled_ns | more->running_ns | sum->count | sum->enabled_ns |
		sum->running_ns) <= INT64_MAX;
}

int accumulator_put(struct accumulator *a, size_t number, size_t event, const struct cell *cell,
		    struct error *err)
{
	struct reading most = cell->reading;

	most.count = MAX(most.count, (uint64_t)MIN(cell->printed, 0x1p63));
	if (!add_fits(&a->sums[a->catalog->metric_of[event]], &most))
		return error_set(err, -EBADMSG, "damaged: a count or its time is impossibly large");
	if (is_of_whole(a, event))
		number = WHOLE;

	struct place *place = &a->places[number];
	if (event >= place->n_cells) {
		size_t n = a->catalog->n_events;

		a->n_cells += n - place->n_cells;
		if (a->n_cells > MAX_CELLS)
			return error_set(err, -E2BIG, "more than %d counters", MAX_CELLS);
		place->round = grow_cells(place->round, place->n_cells, n);
		place->total = grow_cells(place->total, place->n_cells, n);
		place->n_cells = n;
	}
	if (!place->in_round)
		a->active[a->n_active++] = number;
	place->in_round = true;
	a->has_number |= number != WHOLE && cell->status == STATUS_COUNTED && !cell->unread;

	/* What is of the whole, perf repeats for each thread. */
	if (!place->round[event].present)
		place->round[event] = *cell;
	else if (number != WHOLE)
		reading_add(&place->round[event].reading, &cell->reading);
	return 0;
}

static void evaluate(struct accumulator *a, const struct place *place, const struct cell *cells,
		     struct metrics *into)
{
	struct cell_row row = { cells, place->n_cells, a->from_text, place->cpu != NONE };

	FOREACH(metric, a->catalog->metrics, a->catalog->n_metrics)
		a->guessed |= cell_row_evaluate(&row, metric, into);
}

/* Only cycles and instructions with the same modifiers divide, and no repeat of either. */
static void derive_cpi(struct metrics *metrics)
{
	for (size_t i = 0, n = metrics->n; i < n; i++) {
		const char *suffix = text_after(metrics->values[i].name, "cycles");
		if (!suffix || (suffix[0] && suffix[0] != ':') || strchr(suffix, '#'))
			continue;

		AUTO_FREE char *below = xasprintf("instructions%s", suffix);
		AUTO_FREE char *name = xasprintf("cpi%s", suffix);
		if (metrics_find(metrics, below) && !metrics_find(metrics, name))
			value_derive(metrics_add(metrics, name, NULL, 0), metrics);
	}
}

/* Count the place's values into the whole, and make them a part if it has a name or a number. */
static void publish(const struct place *place, struct metrics *values, struct metrics *whole,
		    struct parts *parts)
{
	metrics_accumulate(whole, values);
	if (place->cpu == NONE && place->thread == NONE && !place->name) {
		metrics_clear(values);
		return;
	}
	derive_cpi(values);
	parts_add(parts, place->cpu, place->thread, place->name)->metrics = *values;
	*values = (struct metrics){ 0 };
}

static void complete(struct metrics *whole, uint64_t elapsed_ns)
{
	derive_cpi(whole);
	if (elapsed_ns > 0 && !metrics_find(whole, WALL_CLOCK))
		metrics_add(whole, WALL_CLOCK, "s", ns_to_s(elapsed_ns));
}

/* By CPU, then by thread, then as they came. */
static int compare_places(const void *left, const void *right, void *places)
{
	const struct place *p = (struct place *)places + *(const size_t *)left;
	const struct place *q = (struct place *)places + *(const size_t *)right;

	if (p->cpu != q->cpu)
		return p->cpu < q->cpu ? -1 : 1;
	if (p->thread != q->thread)
		return p->thread < q->thread ? -1 : 1;
	return (p > q) - (p < q);
}

static void sort_active(struct accumulator *a)
{
	qsort_r(a->active, a->n_active, sizeof(*a->active), compare_places, a->places);
}

static void close_round(struct place *place)
{
	for (size_t i = 0; i < place->n_cells; i++) {
		if (place->round[i].present) {
			place->total[i].present = true;
			place->total[i].status = place->round[i].status;
			reading_add(&place->total[i].reading, &place->round[i].reading);
			place->round[i] = (struct cell){ 0 };
		}
	}
	place->in_round = false;
	place->has_total = true;
}

static int hand_over(struct accumulator *a, struct interval *interval, struct error *err)
{
	const struct import_options *options = a->job->options;
	struct run *run = &a->job->result->variants[0].runs[a->run];

	complete(&interval->metrics, interval->end_ns - interval->start_ns);
	if (options->on_interval)
		return options->on_interval(options->context, a->run, interval, err);
	*PUSH(run->intervals, run->n_intervals) = *interval;
	*interval = (struct interval){ 0 };
	return 0;
}

int accumulator_end_round(struct accumulator *a, uint64_t time_ns, bool is_interval,
			  struct error *err)
{
	SCOPED(interval)
	struct interval interval = { a->time_ns, MAX(time_ns, a->time_ns), .ticks = 1 };
	bool wanted = is_interval && !a->job->options->no_intervals;

	if (time_ns > INT64_MAX)
		return error_set(err, -EBADMSG, "damaged: a round's time is impossibly large");
	if (a->n_active == 0)
		return 0;
	if (wanted)
		sort_active(a);
	FOREACH(number, a->active, a->n_active) {
		struct place *place = &a->places[*number];
		SCOPED(metrics) struct metrics values = { 0 };

		if (wanted || a->from_text)
			evaluate(a, place, place->round, &values);
		if (a->from_text)
			metrics_accumulate(&place->sum, &values);
		if (wanted)
			publish(place, &values, &interval.metrics, &interval.parts);
		close_round(place);
	}
	a->n_active = 0;
	a->n_rounds++;
	a->time_ns = interval.end_ns;
	return wanted ? hand_over(a, &interval, err) : 0;
}

size_t accumulator_rounds(const struct accumulator *a)
{
	return a->n_rounds;
}

void accumulator_finish(struct accumulator *a)
{
	struct run *run = &a->job->result->variants[0].runs[a->run];

	a->n_active = 0;
	for (size_t i = 0; i < a->n_places; i++)
		if (a->places[i].has_total)
			a->active[a->n_active++] = i;
	sort_active(a);
	FOREACH(number, a->active, a->n_active) {
		struct place *place = &a->places[*number];

		if (!a->from_text)
			evaluate(a, place, place->total, &place->sum);
		/* With no number anywhere, counting may have failed rather than the target slept.
		 */
		FOREACH(value, place->sum.values,
			a->has_number || *number == WHOLE ? 0 : place->sum.n)
			value_degrade(value, STATUS_NOT_COUNTED, REASON_UNREAD);
		publish(place, &place->sum, &run->metrics, &run->parts);
	}
	complete(&run->metrics, a->time_ns);
	if (a->guessed)
		import_warn(
			a->job,
			"the counts of the kinds of core were joined as one task's, which their "
			"times suggest; if perf counted CPUs, record again with -A");
}
