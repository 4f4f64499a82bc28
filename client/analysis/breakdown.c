#include "client/analysis/breakdown.h"

#include <math.h>

#include "client/analysis/lookup.h"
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
	const char *group; /* to match by; see merge_lone_binaries */
};

enum row_kind {
	ROWS_OTHER,
	ROWS_PROCESSES,
	ROWS_FUNCTIONS,
	ROWS_REGIONS
};

static const char *const nouns[][2] = {
	[ROWS_OTHER] = { "row", "rows" },
	[ROWS_PROCESSES] = { "process", "processes" },
	[ROWS_FUNCTIONS] = { "function", "functions" },
	[ROWS_REGIONS] = { "region", "regions" },
};

struct shares {
	enum row_kind row_kind;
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

static enum row_kind row_kind_of(const struct part *part)
{
	enum part_kind kind = part_kind(part);

	return kind == PART_REGION    ? ROWS_REGIONS
	       : part->is_function    ? ROWS_FUNCTIONS
	       : kind == PART_PROCESS ? ROWS_PROCESSES
				      : ROWS_OTHER;
}

/* Each kind of part adds up to the whole by itself, so one kind is compared: the finest. */
static enum row_kind finest_kind(const struct variant *variant)
{
	enum row_kind finest = ROWS_OTHER;

	FOREACH(run, variant->runs, variant->n_runs)
		FOREACH(part, run->parts.items, run->parts.n)
			if (row_kind_of(part) != ROWS_REGIONS)
				finest = MAX(finest, row_kind_of(part));
	return finest;
}

static void note_metrics(struct metrics *kinds, const struct part *part)
{
	FOREACH(value, part->metrics.values, part->metrics.n) {
		if (value->status == STATUS_UNSUPPORTED || metrics_find(kinds, value->name))
			continue;

		struct value *kind = metrics_add(kinds, value->name, value->unit, 0);
		kind->kind = value->kind;
		kind->higher_is_better = value->higher_is_better;
	}
}

static void gather(struct shares *shares, const struct variant *variant, int side)
{
	FOREACH(run, variant->runs, variant->n_runs) {
		size_t had = shares->n;

		if (!variant_run_succeeded(variant, run))
			continue;
		FOREACH(part, run->parts.items, run->parts.n) {
			if (row_kind_of(part) != shares->row_kind)
				continue;
			*PUSH(shares->items, shares->n) =
				(struct share){ part, side, shares->runs[side], part->group };
			note_metrics(&shares->kinds[side], part);
		}
		shares->runs[side] += shares->n > had;
	}
}

/*
 * Two builds may name their binaries apart, as ./old and ./new. So a function in a binary that only
 * the base has is matched with its namesake in one that only the new side has.
 */
static void merge_lone_binaries(struct shares *shares)
{
	SCOPED(lookup) struct lookup sides = { 0 }, namesakes = { 0 };

	FOREACH(share, shares->items, shares->n)
		*lookup_slot(&sides, share->group ?: "") |= 1U << share->side;
	FOREACH(share, shares->items, shares->n)
		if (*lookup_slot(&sides, share->group ?: "") == 1U << NEW_SIDE)
			*lookup_slot(&namesakes, share->part->name ?: "") =
				share - shares->items + 1;
	FOREACH(share, shares->items, shares->n) {
		size_t place = *lookup_slot(&namesakes, share->part->name ?: "");

		if (place > 0 && *lookup_slot(&sides, share->group ?: "") == 1U << BASE)
			share->group = shares->items[place - 1].group;
	}
}

static int by_group(const void *a, const void *b)
{
	const struct share *x = a, *y = b;

	return strcmp(x->group ?: "", y->group ?: "");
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
	double error = 0;

	if (!series.worst)
		return observations_of_series(&series);

	AUTO_FREE double *sums = xcalloc(all->runs[side], sizeof(*sums));
	FOREACH(share, first, n) {
		if (share->side != side)
			continue;

		const struct value *value = metrics_find(&share->part->metrics, metric);
		seen = true;
		/* A function or process that no sample of this event fell in. */
		if (!value && (all->row_kind == ROWS_FUNCTIONS || all->row_kind == ROWS_PROCESSES))
			continue;
		if (value && value_is_worse(value, series.worst))
			series.worst = value;
		sums[share->run] += value_is_known(value) ? value->number : NAN;
		error = hypot(error, value ? value->error : 0);
	}
	/* A function that was never called took no time, but nothing is known of an absent CPU. */
	if (!seen && (!first->part->name || all->row_kind == ROWS_REGIONS))
		return observations_of_series(&(struct series){ 0 });

	FOREACH(sum, sums, all->runs[side]) {
		if (isnan(*sum))
			series.n_unknown++;
		else
			*PUSH(series.numbers, series.n) = *sum;
	}

	struct observations observations = observations_of_series(&series);
	observations.error = error / (double)all->runs[side];
	return observations;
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
		if (order == by_group && !first->group)
			continue;

		struct part_change *entry = PUSH(into->items, into->n);
		entry->group = xstrdup(first->group);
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

static void choose_metrics(struct breakdown *breakdown, const struct shares *shares,
			   const struct breakdown_rules *rules)
{
	struct strv *names = &breakdown->metrics;
	int best = -1;

	FOREACH(kind, shares->kinds[BASE].values, shares->kinds[BASE].n) {
		bool is_preferred = strv_contains(rules->preferred, kind->name);

		/* Every CPU and thread has the whole's wall time, but a region has its own. */
		if (!rules->of_regions &&
		    (kind->kind == VALUE_FORMULA || streq(kind->name, "wall-clock")))
			continue;
		if (!metrics_find(&shares->kinds[NEW_SIDE], kind->name) ||
		    (rules->only->n > 0 && !strv_contains(rules->only, kind->name) &&
		     !is_preferred))
			continue;
		strv_add(names, kind->name);

		int rank = is_preferred ? 2 : streq(kind->unit, "s");
		if (rank > best) {
			best = rank;
			breakdown->metric = names->items[names->n - 1];
		}
	}
}

static double size_of(const struct change *change)
{
	return fabs(change->base.summary.mean) + fabs(change->new.summary.mean);
}

/*
 * Among hundreds of sampled rows, some always look different. So the rows share one risk: half of
 * it equally, and half by size, since a large row is what a reader wants to know of.
 */
static void share_risk(struct part_changes *entries, size_t metric)
{
	double total = 0;

	FOREACH(entry, entries->items, entries->n)
		total += size_of(&entry->changes.items[metric]);
	FOREACH(entry, entries->items, entries->n) {
		struct change *change = &entry->changes.items[metric];

		if (change->base.error + change->new.error > 0 && total > 0)
			change_judge(change,
				     RISK / 2 * (1 / (double)entries->n + size_of(change) / total));
	}
}

static double least_movement(const struct part_changes *entries, const char *metric)
{
	double total = 0;

	FOREACH(entry, entries->items, entries->n)
		total += changes_find(&entry->changes, metric)->base.summary.mean;
	return total * LEAST_MOVEMENT;
}

static bool has_moved(const struct change *change, double least)
{
	return !change->problem && change->verdict != VERDICT_NO_DIFFERENCE &&
	       fabs(change->estimate.difference) > least;
}

static void finish_entries(struct part_changes *entries, const struct breakdown *breakdown)
{
	double least = least_movement(entries, breakdown->metric);

	for (size_t i = 0; i < breakdown->metrics.n; i++)
		share_risk(entries, i);
	FOREACH(entry, entries->items, entries->n)
		entry->moved = has_moved(changes_find(&entry->changes, breakdown->metric), least);
	if (entries->n > 0)
		qsort_r(entries->items, entries->n, sizeof(*entries->items), by_movement,
			(void *)breakdown->metric);
}

struct breakdown breakdown_of(const struct variant *base, const struct variant *new,
			      const struct breakdown_rules *rules)
{
	enum row_kind kind =
		rules->of_regions ? ROWS_REGIONS : MIN(finest_kind(base), finest_kind(new));
	SCOPED(shares) struct shares shares = { .row_kind = kind };
	struct breakdown breakdown = { .noun = nouns[kind][0],
				       .plural = nouns[kind][1],
				       .has_functions = kind == ROWS_FUNCTIONS };

	gather(&shares, base, BASE);
	gather(&shares, new, NEW_SIDE);
	choose_metrics(&breakdown, &shares, rules);
	if (!breakdown.metric || shares.n == 0)
		return breakdown;

	if (breakdown.has_functions)
		merge_lone_binaries(&shares);
	qsort(shares.items, shares.n, sizeof(*shares.items), by_row);
	if (!rules->of_regions)
		add_entries(&breakdown.groups, &shares, &breakdown.metrics, by_group);
	add_entries(&breakdown.rows, &shares, &breakdown.metrics, by_row);
	finish_entries(&breakdown.groups, &breakdown);
	finish_entries(&breakdown.rows, &breakdown);
	return breakdown;
}

const struct part_change *breakdown_top(const struct breakdown *breakdown, const char *metric,
					bool fell)
{
	const struct part_change *top = NULL;
	double most = 0;

	if (!strv_contains(&breakdown->metrics, metric))
		return NULL;
	FOREACH(row, breakdown->rows.items, breakdown->rows.n) {
		const struct change *change = changes_find(&row->changes, metric);
		double amount = fell ? -change->estimate.difference : change->estimate.difference;

		if (row->name && has_moved(change, 0) && amount > most) {
			top = row;
			most = amount;
		}
	}
	return top;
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
