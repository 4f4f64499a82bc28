#include "client/analysis/rows.h"

#include <errno.h>
#include <math.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#define MAX_CELLS ((size_t)1 << 24)

/* One part of one run. */
struct sighting {
	const struct part *part;
	const char *group;
	size_t run, position;
};

static bool part_is_row(const struct part *part)
{
	const struct value *duration = metrics_find(&part->metrics, ROW_DURATION);

	return part->name && part->cpu == NONE && part->thread == NONE &&
	       value_is_known(metrics_find(&part->metrics, ROW_COUNT)) &&
	       value_is_known(duration) && streq(duration->unit, "s");
}

bool variant_has_rows(const struct variant *variant)
{
	FOREACH(run, variant->runs, variant->n_runs) {
		if (run->parts.n == 0)
			return false;
		FOREACH(part, run->parts.items, run->parts.n)
			if (!part_is_row(part))
				return false;
	}
	return variant->n_runs > 0;
}

bool result_has_rows(const struct result *result)
{
	FOREACH(variant, result->variants, result->n_variants)
		if (!variant_has_rows(variant))
			return false;
	return result->n_variants > 0;
}

static int compare_positions(size_t a, size_t b)
{
	return (a > b) - (a < b);
}

static int compare_identity(const struct sighting *a, const struct sighting *b)
{
	return strcmp(a->group, b->group) ?: strcmp(a->part->name, b->part->name);
}

static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return compare_identity(a, b) ?: compare_positions(a->position, b->position);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->duration_ns.mean != b->duration_ns.mean)
		return a->duration_ns.mean < b->duration_ns.mean ? -1 : 1;
	return compare_positions(a->position, b->position);
}

static int compare_groups(const void *left, const void *right)
{
	const struct row_group *a = left, *b = right;

	return compare_positions(a->total.position, b->total.position);
}

/* Sorted, so that those of one group, and within it those of one row, lie together. */
static struct sighting *collect_sightings(const struct variant *variant, bool grouped,
					  size_t *ret_n)
{
	struct sighting *sightings = NULL;
	size_t n = 0;

	FOREACH(run, variant->runs, variant->n_runs) {
		FOREACH(part, run->parts.items, run->parts.n) {
			const char *group = grouped && part->group ? part->group : ROW_NO_GROUP;
			struct sighting sighting = { part, group, run - variant->runs, n };

			*PUSH(sightings, n) = sighting;
		}
	}
	if (sightings)
		qsort(sightings, n, sizeof(*sightings), compare_sightings);
	*ret_n = n;
	return sightings;
}

static struct row row_new(const char *name, size_t position, size_t n_runs)
{
	return (struct row){ .name = name,
			     .position = position,
			     .counts = xcalloc(n_runs, sizeof(double)),
			     .durations_ns = xcalloc(n_runs, sizeof(double)) };
}

static void row_add(struct row *row, const struct sighting *sighting, enum status *statuses)
{
	const struct value *count = metrics_find(&sighting->part->metrics, ROW_COUNT);
	const struct value *duration = metrics_find(&sighting->part->metrics, ROW_DURATION);

	row->counts[sighting->run] += count->number;
	row->durations_ns[sighting->run] += round(duration->number * NS_PER_S);
	row->position = MIN(row->position, sighting->position);
	statuses[sighting->run] =
		MAX(statuses[sighting->run], MAX(count->status, duration->status));
}

/* The mean is one division of an exact sum, so that equal sums tie. */
static struct summary summarize(const double *numbers, size_t n)
{
	struct summary summary = summary_of(numbers, n);
	double sum = 0;

	FOREACH(number, numbers, n)
		sum += *number;
	summary.mean = sum / (double)n;
	return summary;
}

static void row_summarize(struct row *row, size_t n_runs)
{
	row->count = summarize(row->counts, n_runs);
	row->duration_ns = summarize(row->durations_ns, n_runs);
}

static void sort_table(struct row_table *table)
{
	FOREACH(group, table->groups, table->n_groups) {
		FOREACH(row, group->rows, group->n_rows)
			row_summarize(row, table->n_runs);
		row_summarize(&group->total, table->n_runs);
		if (group->rows)
			qsort(group->rows, group->n_rows, sizeof(*group->rows), compare_rows);
	}
	if (table->groups)
		qsort(table->groups, table->n_groups, sizeof(*table->groups), compare_groups);
}

int row_table_fill(struct row_table *table, const struct variant *variant, bool grouped)
{
	size_t n, cells = 0;
	AUTO_FREE struct sighting *sightings = collect_sightings(variant, grouped, &n);
	struct row_group *group = NULL;
	struct row *row = NULL;

	table->n_runs = variant->n_runs;
	table->statuses = xcalloc(table->n_runs, sizeof(*table->statuses));
	FOREACH(sighting, sightings, n) {
		if (!group || !streq(group->name, sighting->group)) {
			group = PUSH(table->groups, table->n_groups);
			group->name = sighting->group;
			group->total = row_new("Total", sighting->position, table->n_runs);
		}
		if (!row || compare_identity(sighting - 1, sighting) != 0) {
			cells += table->n_runs;
			if (cells > MAX_CELLS)
				return -E2BIG;
			row = PUSH(group->rows, group->n_rows);
			*row = row_new(sighting->part->name, sighting->position, table->n_runs);
		}
		row_add(row, sighting, table->statuses);
		row_add(&group->total, sighting, table->statuses);
	}
	sort_table(table);
	return 0;
}

enum status row_table_status(const struct row_table *table)
{
	enum status worst = STATUS_COUNTED;

	FOREACH(status, table->statuses, table->n_runs)
		worst = MAX(worst, *status);
	return worst;
}

static void row_clear(struct row *row)
{
	free(row->counts);
	free(row->durations_ns);
}

void row_table_clear(struct row_table *table)
{
	FOREACH(group, table->groups, table->n_groups) {
		FOREACH(row, group->rows, group->n_rows)
			row_clear(row);
		row_clear(&group->total);
		free(group->rows);
	}
	free(table->groups);
	free(table->statuses);
	*table = (struct row_table){ 0 };
}
