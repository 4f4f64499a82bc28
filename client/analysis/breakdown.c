#include "client/analysis/breakdown.h"

#include <math.h>

#include "common/base/alloc.h"
#include "common/base/text.h"

enum {
	BASE,
	NEW_SIDE,
	SIDES
};

/* One part of one successful run. */
struct share {
	const struct part *part;
	int side;
	size_t run;
};

struct shares {
	struct share *items;
	size_t n;
	size_t runs[SIDES];          /* the successful ones that have parts */
	struct metrics kinds[SIDES]; /* a zero for each metric that the side's parts have */
};

static void shares_clear(struct shares *shares)
{
	free(shares->items);
	FOREACH(kinds, &shares->kinds[0], SIDES)
		metrics_clear(kinds);
}

static void gather(struct shares *shares, const struct variant *variant, int side)
{
	FOREACH(run, variant->runs, variant->n_runs) {
		if (!variant_run_succeeded(variant, run) || run->parts.n == 0)
			continue;
		FOREACH(part, run->parts.items, run->parts.n) {
			*PUSH(shares->items, shares->n) =
				(struct share){ part, side, shares->runs[side] };
			FOREACH(value, part->metrics.values, part->metrics.n)
				if (!metrics_find(&shares->kinds[side], value->name))
					metrics_add(&shares->kinds[side], value->name, value->unit,
						    0)
						->kind = value->kind;
		}
		shares->runs[side]++;
	}
}

static int by_group(const void *a, const void *b)
{
	const struct share *x = a, *y = b;

	return strcmp(x->part->group ?: "", y->part->group ?: "");
}

static int by_row(const void *a, const void *b)
{
	const struct part *x = ((const struct share *)a)->part;
	const struct part *y = ((const struct share *)b)->part;

	return by_group(a, b)
		       ?: strcmp(x->name ?: "", y->name ?: "")
				  ?: (x->cpu > y->cpu) - (x->cpu < y->cpu);
}

/* The sum of these shares in each run of one side. */
static struct observations add_up(const struct shares *all, const struct share *first, size_t n,
				  int side, const char *metric)
{
	struct series series = { .worst = metrics_find(&all->kinds[side], metric) };
	bool seen = false;

	if (!series.worst)
		return observations_of_series(&series);

	AUTO_FREE double *sums = xcalloc(all->runs[side], sizeof(*sums));
	FOREACH(share, first, n) {
		if (share->side != side)
			continue;

		const struct value *value = metrics_find(&share->part->metrics, metric);
		seen = true;
		if (value && value_is_worse(value, series.worst))
			series.worst = value;
		sums[share->run] += value_is_known(value) ? value->number : NAN;
	}
	/* A function that was never called took no time, but nothing is known of an absent CPU. */
	if (!seen && !first->part->name)
		return observations_of_series(&(struct series){ 0 });

	FOREACH(sum, sums, all->runs[side]) {
		if (isnan(*sum))
			series.n_unknown++;
		else
			*PUSH(series.numbers, series.n) = *sum;
	}
	return observations_of_series(&series);
}

static size_t count_alike(const struct shares *all, const struct share *first,
			  int (*order)(const void *, const void *))
{
	size_t n = 1;

	while (first + n < all->items + all->n && order(first, first + n) == 0)
		n++;
	return n;
}

static void add_entries(struct part_changes *into, const struct shares *all,
			const struct strv *metrics, int (*order)(const void *, const void *))
{
	for (size_t at = 0, n; at < all->n; at += n) {
		const struct share *first = &all->items[at];

		n = count_alike(all, first, order);
		if (order == by_group && !first->part->group)
			continue;

		struct part_change *entry = PUSH(into->items, into->n);
		entry->group = xstrdup(first->part->group);
		entry->name = order == by_row ? xstrdup(first->part->name) : NULL;
		entry->cpu = order == by_row ? first->part->cpu : NONE;
		FOREACH(metric, metrics->items, metrics->n)
			*PUSH(entry->changes.items, entry->changes.n) =
				change_of(*metric, add_up(all, first, n, BASE, *metric),
					  add_up(all, first, n, NEW_SIDE, *metric));
	}
}

static double movement(const struct part_change *entry, const char *metric)
{
	const struct change *change = changes_find(&entry->changes, metric);

	return change->verdict == VERDICT_INCOMPARABLE ? -1 : fabs(change->estimate.difference);
}

static int by_movement(const void *a, const void *b, void *metric)
{
	const struct part_change *x = a, *y = b;
	double from_x = movement(x, metric), from_y = movement(y, metric);

	if (from_x != from_y)
		return from_x < from_y ? 1 : -1;
	return strcmp(x->group ?: "", y->group ?: "")
		       ?: strcmp(x->name ?: "", y->name ?: "")
				  ?: (x->cpu > y->cpu) - (x->cpu < y->cpu);
}

static void sort_entries(struct part_changes *entries, const char *metric)
{
	if (entries->n > 0)
		qsort_r(entries->items, entries->n, sizeof(*entries->items), by_movement,
			(void *)metric);
}

static void choose_metrics(struct breakdown *breakdown, const struct shares *shares,
			   const struct strv *only)
{
	struct strv *names = &breakdown->metrics;

	FOREACH(kind, shares->kinds[BASE].values, shares->kinds[BASE].n) {
		if (kind->kind == VALUE_FORMULA || streq(kind->name, "wall-clock") ||
		    !metrics_find(&shares->kinds[NEW_SIDE], kind->name) ||
		    (only->n > 0 && !strv_contains(only, kind->name)))
			continue;
		strv_add(names, kind->name);
		if (!breakdown->metric && streq(kind->unit, "s"))
			breakdown->metric = names->items[names->n - 1];
	}
	if (!breakdown->metric && names->n > 0)
		breakdown->metric = names->items[0];
}

struct breakdown breakdown_of(const struct variant *base, const struct variant *new,
			      const struct strv *only)
{
	SCOPED(shares) struct shares shares = { 0 };
	struct breakdown breakdown = { 0 };

	gather(&shares, base, BASE);
	gather(&shares, new, NEW_SIDE);
	choose_metrics(&breakdown, &shares, only);
	if (!breakdown.metric || shares.n == 0)
		return breakdown;

	qsort(shares.items, shares.n, sizeof(*shares.items), by_row);
	add_entries(&breakdown.groups, &shares, &breakdown.metrics, by_group);
	add_entries(&breakdown.rows, &shares, &breakdown.metrics, by_row);
	sort_entries(&breakdown.groups, breakdown.metric);
	sort_entries(&breakdown.rows, breakdown.metric);
	return breakdown;
}

static void part_changes_clear(struct part_changes *entries)
{
	FOREACH(entry, entries->items, entries->n) {
		free(entry->name);
		free(entry->group);
		changes_clear(&entry->changes);
	}
	free(entries->items);
}

void breakdown_clear(struct breakdown *breakdown)
{
	part_changes_clear(&breakdown->groups);
	part_changes_clear(&breakdown->rows);
	strv_clear(&breakdown->metrics);
	*breakdown = (struct breakdown){ 0 };
}
