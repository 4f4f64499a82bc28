#include "client/view/text/comparison_table.h"

#include "common/base/alloc.h"
#include "common/base/text.h"

#define MOST_ROWS 20
#define MOST_PASSED 4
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

static void add_amounts(struct grid *grid, const struct change *change)
{
	add_sides(grid, change);
	grid_add(grid, style_of_change(change), "%s",
		 change->problem ? ""
				 : text_of_amount(change, change->estimate.difference, NULL).text);
	grid_add_change(grid, change, NULL);
}

static void add_part(struct grid *grid, const struct part_change *part, const char *metric,
		     bool with_group)
{
	AUTO_FREE char *cpu = part->cpu != NONE ? xasprintf("CPU %d", part->cpu) : NULL;

	grid_add_row(grid);
	with_group &= !!part->group;
	if (!part->name && !cpu)
		grid_add(grid, STYLE_PLAIN, "%s", part->group ?: "");
	else
		grid_add(grid, STYLE_PLAIN, "%s%s%s%s%s%s", part->name ?: "",
			 part->name && cpu ? " on " : "", cpu ?: "", with_group ? " (" : "",
			 with_group ? part->group : "", with_group ? ")" : "");
	add_amounts(grid, changes_find(&part->changes, metric));
}

static void start_parts(struct grid *grid, const char *noun)
{
	AUTO_FREE char *titles = xasprintf("%s\t%s", noun, PART_TITLES);

	grid->alignment = "lrrrrrl";
	grid_add_header(grid, titles);
}

static void print_all_parts(struct sheet *sheet, const struct part_changes *parts,
			    const char *metric, const char *noun)
{
	SCOPED(grid) struct grid grid = { 0 };

	if (parts->n == 0)
		return;
	start_parts(&grid, noun);
	FOREACH(part, parts->items, parts->n)
		add_part(&grid, part, metric, false);
	sheet_heading(sheet, "%s by %s", metric, noun);
	sheet_table(sheet, &grid);
}

static void print_movers(struct sheet *sheet, const struct breakdown *breakdown)
{
	const struct part_changes *parts = &breakdown->rows;
	const char *metric = breakdown->metric;
	SCOPED(grid) struct grid grid = { 0 };
	size_t moved = 0;

	if (parts->n == 0)
		return;
	start_parts(&grid, breakdown->noun);
	FOREACH(part, parts->items, parts->n)
		if ((part->moved || changes_find(&part->changes, metric)->problem) &&
		    moved++ < MOST_ROWS)
			add_part(&grid, part, metric, true);

	sheet_heading(sheet, "%s: %zu of %zu %s moved by over %g%% of the total", metric, moved,
		      parts->n, breakdown->plural, 100 * LEAST_MOVEMENT);
	if (grid.n_rows > 1)
		sheet_table(sheet, &grid);
	if (moved > MOST_ROWS)
		sheet_note(sheet, STYLE_DIM, "%zu more moved less; compare --json has them all",
			   moved - MOST_ROWS);
}

static void print_slots(struct sheet *sheet, const struct pair *pair)
{
	SCOPED(grid) struct grid grid = { 0 };
	AUTO_FREE char *sentence = text_of_slots(pair);

	if (!sentence)
		return;
	start_parts(&grid, "slots");
	FOREACH(change, pair->slots.items, pair->slots.n) {
		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", change->metric);
		add_amounts(&grid, change);
	}
	sheet_table(sheet, &grid);
	sheet_note(sheet, STYLE_BOLD, "%s", sentence);
}

void comparison_print_parts(struct sheet *sheet, const struct pair *pair)
{
	const struct breakdown *breakdown = &pair->breakdown;

	print_slots(sheet, pair);
	print_all_parts(sheet, &pair->regions.rows, pair->regions.metric, pair->regions.noun);
	if (!breakdown->has_functions)
		print_all_parts(sheet, &breakdown->groups, breakdown->metric, "group");
	print_movers(sheet, breakdown);
}

static size_t count_runs(const struct variant *variant)
{
	return variant->n_runs - variant_count_unsuccessful(variant);
}

static void print_pair(struct sheet *sheet, const struct pair *pair)
{
	size_t base = count_runs(pair->base), new = count_runs(pair->new);
	bool renamed = !streq(pair->base->name, pair->new->name), is_window = pair->n_bases > 1;

	sheet_heading(sheet, "%s%s%s (%zu%s → %zu run%s)", renamed ? pair->base->name : "",
		      renamed ? " → " : "", pair->label, is_window ? pair->n_bases : base,
		      is_window ? " results" : "", new, new == 1 ? "" : "s");
	print_metrics(sheet, &pair->changes);
	FOREACH(change, pair->changes.items, pair->changes.n)
		if (change->since_step > 0)
			sheet_note(
				sheet, STYLE_DIM,
				"%s: the level shifted in the window, so the base is the last %zu "
				"of %zu results",
				change->metric, change->since_step, change->window);
	comparison_print_parts(sheet, pair);
}

/* The worst first, down to `least`. */
static void print_judgements(struct sheet *sheet, const struct comparison *comparison, int worst,
			     int least)
{
	for (int outcome = worst; outcome >= least; outcome--) {
		FOREACH(pair, comparison->pairs, comparison->n_pairs) {
			FOREACH(judgement, pair->judgements, pair->n_judgements) {
				if ((int)judgement->outcome != outcome)
					continue;

				AUTO_FREE char *line =
					comparison_describe_judgement(comparison, pair, judgement);
				sheet_note(sheet, style_of_outcome(outcome), "%s", line);
			}
		}
	}
}

static void print_outcome(struct sheet *sheet, const struct comparison *comparison,
			  bool with_passed)
{
	AUTO_FREE char *outcome = text_of_outcome(comparison);

	sheet_heading(sheet, "%s", outcome);
	print_judgements(sheet, comparison, OUTCOME_UNJUDGED,
			 with_passed ? OUTCOME_PASSED : OUTCOME_INCONCLUSIVE);
}

void comparison_print_judgements(struct sheet *sheet, const struct comparison *comparison)
{
	if (comparison->gated)
		print_outcome(sheet, comparison,
			      comparison_count(comparison, OUTCOME_PASSED) <= MOST_PASSED);
}

static bool has_passed(const struct pair *pair)
{
	FOREACH(judgement, pair->judgements, pair->n_judgements)
		if (judgement->outcome != OUTCOME_PASSED)
			return false;
	return true;
}

static void print_for_review(struct sheet *sheet, const struct comparison *comparison)
{
	size_t folded = 0;

	if (comparison->gated)
		print_outcome(sheet, comparison, false);
	FOREACH(problem, comparison->problems.items, comparison->problems.n)
		sheet_note(sheet, STYLE_BAD, "error: %s", *problem);
	FOREACH(warning, comparison->warnings.items, comparison->warnings.n)
		sheet_note(sheet, STYLE_DOUBTFUL, "warning: %s", *warning);
	FOREACH(pair, comparison->pairs, comparison->n_pairs) {
		if (comparison->gated && has_passed(pair))
			folded++;
		else
			print_pair(sheet, pair);
	}
	if (folded == 0 && comparison_count(comparison, OUTCOME_PASSED) == 0)
		return;

	AUTO_FREE char *title = folded == 0 ? xstrdup("The limits that were kept")
					    : xasprintf("%zu benchmark%s within the limits", folded,
							folded == 1 ? "" : "s");
	sheet_fold(sheet, title);
	print_judgements(sheet, comparison, OUTCOME_PASSED, OUTCOME_PASSED);
	FOREACH(pair, comparison->pairs, comparison->n_pairs)
		if (has_passed(pair))
			print_pair(sheet, pair);
	sheet_fold_end(sheet);
}

int comparison_print(struct view *view, const void *report, struct error *err)
{
	const struct comparison *comparison = report;
	struct sheet sheet = { .view = view, .markdown = view->format == &format_markdown };

	if (sheet.markdown) {
		print_for_review(&sheet, comparison);
		return 0;
	}
	FOREACH(pair, comparison->pairs, comparison->n_pairs)
		print_pair(&sheet, pair);
	comparison_print_judgements(&sheet, comparison);
	return 0;
}
