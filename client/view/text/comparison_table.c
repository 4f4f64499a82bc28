#include "client/view/text/comparison_table.h"

#include <math.h>

#include "client/view/layout/change_text.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define MOST_ROWS 20
#define LEAST_SHARE 0.001
#define PART_TITLES "base\tnew\tdifference\tchange\t95% interval\tverdict"

static void add_sides(struct grid *grid, const struct change *change)
{
	grid_add_observations(grid, &change->base, NULL);
	grid_add_observations(grid, &change->new, NULL);
}

static bool has_numbers(const struct change *change)
{
	return change->base.summary.n > 0 || change->new.summary.n > 0;
}

static void print_metrics(struct sheet *sheet, const struct changes *changes)
{
	SCOPED(grid) struct grid grid = { .alignment = "lrrrrl" };
	SCOPED(strv) struct strv unknown = { 0 };

	grid_add_header(&grid, "metric\tbase\tnew\tchange\t95% interval\tverdict");
	FOREACH(change, changes->items, changes->n) {
		if (!has_numbers(change)) {
			strv_add(&unknown, change->metric);
			continue;
		}
		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", change->metric);
		add_sides(&grid, change);
		grid_add_change(&grid, change, NULL);
	}
	if (grid.n_rows > 1)
		sheet_table(sheet, &grid);

	AUTO_FREE char *names = strv_join(&unknown, ", ");
	if (unknown.n > 0)
		sheet_note(sheet, STYLE_DIM, "%s: no numbers on either side", names);
	FOREACH(change, changes->items, changes->n) {
		const char *remark = change_remark(change);
		bool is_one_sided = change->base.present != change->new.present;

		if (remark && has_numbers(change) && !is_one_sided)
			sheet_note(sheet, STYLE_DIM, "%s: %s", change->metric, remark);
	}
}

/* Two runs can agree exactly on a tiny row, and a step of the trace's clock then looks certain. */
static double least_movement(const struct part_changes *parts, const char *metric)
{
	double total = 0;

	FOREACH(part, parts->items, parts->n)
		total += changes_find(&part->changes, metric)->base.summary.mean;
	return total * LEAST_SHARE;
}

static bool has_moved(const struct change *change, double least)
{
	return change->problem || (change->verdict != VERDICT_NO_DIFFERENCE &&
				   fabs(change->estimate.difference) > least);
}

static void add_part(struct grid *grid, const struct part_change *part, const struct change *change,
		     bool is_group)
{
	AUTO_FREE char *cpu = part->cpu != NONE ? xasprintf("CPU %d", part->cpu) : NULL;

	grid_add_row(grid);
	if (is_group)
		grid_add(grid, STYLE_PLAIN, "%s", part->group);
	else
		grid_add(grid, STYLE_PLAIN, "%s%s%s%s%s%s", part->name ?: "",
			 part->name && cpu ? " on " : "", cpu ?: "", part->group ? " (" : "",
			 part->group ?: "", part->group ? ")" : "");
	add_sides(grid, change);
	grid_add(grid, style_of_change(change), "%s",
		 change->problem ? ""
				 : text_of_amount(change, change->estimate.difference, NULL).text);
	grid_add_change(grid, change, NULL);
}

/* Every group, but of the rows only those that moved most. */
static void print_parts(struct sheet *sheet, const struct part_changes *parts, const char *metric,
			bool are_groups)
{
	SCOPED(grid) struct grid grid = { .alignment = "lrrrrrl" };
	double least = least_movement(parts, metric);
	size_t moved = 0;

	if (parts->n == 0)
		return;
	grid_add_header(&grid, are_groups ? "group\t" PART_TITLES : "row\t" PART_TITLES);
	FOREACH(part, parts->items, parts->n) {
		const struct change *change = changes_find(&part->changes, metric);

		if (are_groups || (has_moved(change, least) && moved++ < MOST_ROWS))
			add_part(&grid, part, change, are_groups);
	}

	if (are_groups)
		sheet_heading(sheet, "%s by group", metric);
	else
		sheet_heading(sheet, "%s: %zu of %zu rows moved by over %g%% of the total", metric,
			      moved, parts->n, 100 * LEAST_SHARE);
	if (grid.n_rows > 1)
		sheet_table(sheet, &grid);
	if (moved > MOST_ROWS)
		sheet_note(sheet, STYLE_DIM, "%zu more moved less; --json has every row",
			   moved - MOST_ROWS);
}

static size_t count_runs(const struct variant *variant)
{
	return variant->n_runs - variant_count_unsuccessful(variant);
}

static void print_pair(struct sheet *sheet, const struct pair *pair)
{
	const struct breakdown *breakdown = &pair->breakdown;
	size_t base = count_runs(pair->base), new = count_runs(pair->new);
	bool renamed = !streq(pair->base->name, pair->new->name);

	sheet_heading(sheet, "%s%s%s (%zu → %zu run%s)", pair->base->name, renamed ? " → " : "",
		      renamed ? pair->new->name : "", base, new, new == 1 ? "" : "s");
	print_metrics(sheet, &pair->changes);
	if (breakdown->metric) {
		print_parts(sheet, &breakdown->groups, breakdown->metric, true);
		print_parts(sheet, &breakdown->rows, breakdown->metric, false);
	}
}

char *comparison_describe_judgement(const struct comparison *comparison, const struct pair *pair,
				    const struct judgement *judgement)
{
	AUTO_FREE char *sentence = text_of_judgement(judgement);
	bool is_named = comparison->n_pairs > 1;

	return xasprintf("%s: %s%s%s", outcome_names[judgement->outcome],
			 is_named ? pair->new->name : "", is_named ? ": " : "", sentence);
}

void comparison_print_judgements(struct sheet *sheet, const struct comparison *comparison)
{
	if (!comparison->gated)
		return;
	sheet_heading(sheet, "Gate: %s", outcome_names[comparison->outcome]);
	FOREACH(pair, comparison->pairs, comparison->n_pairs) {
		FOREACH(judgement, pair->judgements, pair->n_judgements) {
			AUTO_FREE char *line =
				comparison_describe_judgement(comparison, pair, judgement);

			sheet_note(sheet, style_of_outcome(judgement->outcome), "%s", line);
		}
	}
}

int comparison_print(struct view *view, const void *report, struct error *err)
{
	const struct comparison *comparison = report;
	struct sheet sheet = { .view = view, .markdown = view->format == &format_markdown };

	FOREACH(pair, comparison->pairs, comparison->n_pairs)
		print_pair(&sheet, pair);
	comparison_print_judgements(&sheet, comparison);
	if (!sheet.markdown)
		return 0;
	FOREACH(problem, comparison->problems.items, comparison->problems.n)
		sheet_note(&sheet, STYLE_BAD, "error: %s", *problem);
	FOREACH(warning, comparison->warnings.items, comparison->warnings.n)
		sheet_note(&sheet, STYLE_DOUBTFUL, "warning: %s", *warning);
	return 0;
}
