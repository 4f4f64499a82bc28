#include "client/view/text/history_table.h"

#include <math.h>

#include "client/view/layout/change_text.h"
#include "client/view/layout/notes.h"
#include "client/view/layout/sheet.h"
#include "common/wire/json_writer.h"

#define BAR_COLUMNS 16
#define FEWEST_FOR_STEPS 4

static void add_tags(struct grid *grid, const struct dict *tags)
{
	AUTO_FREE char *text = notes_tags(tags);

	grid_add(grid, STYLE_DIM, "%s", text);
}

/* It starts at 0, so that its length is honest about the size of a change. */
static void add_bar(struct grid *grid, const struct observations *observations, double largest)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	double share = observations->summary.n > 0 ? observations->summary.mean / largest : 0;
	long length = share > 0 && share <= 1 ? lround(share * BAR_COLUMNS * 8) : 0;
	SCOPED(buffer) struct buffer bar = { 0 };

	for (; length >= 8; length -= 8)
		buffer_puts(&bar, "█");
	buffer_puts(&bar, eighths[length]);
	grid_add(grid, STYLE_DIM, "%s", bar.data);
}

static void add_point(struct grid *grid, const struct trend_point *point, double largest)
{
	const struct change *change = &point->change;

	grid_add_row(grid);
	grid_add(grid, STYLE_PLAIN, "%s", units_date(point->created_at ?: "").text);
	grid_add(grid, STYLE_DIM, "%s", point->id ?: "-");
	grid_add(grid, STYLE_PLAIN, "%zu", change->new.summary.n);
	grid_add_observations(grid, &change->new, NULL);
	add_bar(grid, &change->new, point->flaw ? INFINITY : largest);
	grid_add(grid, style_of_change(change), "%s",
		 change->problem ? ""
				 : text_of_share(change, change->estimate.difference, NULL).text);
	grid_add(grid, style_of_change(change), "%s",
		 point->flaw ? point->flaw : !change->base.present ? ""
		 : !observations_is_sound(&change->new) ? text_of_verdict(change)
						 : change->problem ?: text_of_verdict(change));
	add_tags(grid, &point->tags);
}

static void print_trend(struct sheet *sheet, const struct trend *trend)
{
	SCOPED(grid) struct grid grid = { .alignment = "llrrlrl" };
	SCOPED(change) struct change overall = trend_overall(trend);
	double largest = 0;

	FOREACH(point, trend->points, trend->n_points)
		largest = MAX(largest, point->change.new.summary.mean);
	grid_add_header(&grid, "created\tid\truns\tmean ± stdev\t\tchange\tverdict\ttags");
	FOREACH(point, trend->points, trend->n_points)
		add_point(&grid, point, largest);

	sheet_heading(sheet, "%s of %s", trend->metric, trend->label);
	sheet_table(sheet, &grid);
	if (!overall.problem)
		sheet_note(sheet, style_of_change(&overall), "overall, from %s to %s: %s%s%s, %s",
			   units_number(overall.base.summary.mean, overall.base.unit).text,
			   units_number(overall.new.summary.mean, overall.new.unit).text,
			   text_of_share(&overall, overall.estimate.difference, NULL).text,
			   change_has_interval(&overall) ? " " : "",
			   text_of_interval(&overall, NULL).text, text_of_verdict(&overall));
}

static void print_steps(struct sheet *sheet, const struct trend *trend)
{
	FOREACH(step, trend->steps, trend->n_steps) {
		const struct change *change = &step->change;
		AUTO_FREE char *text = text_of_step(trend, step);
		bool is_better = (change->estimate.difference > 0) == change->new.higher_is_better;

		sheet_note(sheet, is_better ? STYLE_GOOD : STYLE_BAD, "%s of %s %s, from %s",
			   trend->metric, trend->label, text,
			   text_of_two(change->base.summary.mean, "to", change->new.summary.mean,
				       change->new.unit, NULL)
				   .text);
	}
}

int history_print(struct view *view, const void *report, struct error *err)
{
	const struct history *history = report;
	struct sheet sheet = { .view = view, .markdown = view->format == &format_markdown };

	FOREACH(trend, history->trends, history->n_trends)
		print_steps(&sheet, trend);
	if (sheet.place == SHEET_EMPTY && history->n_results >= FEWEST_FOR_STEPS)
		sheet_note(&sheet, STYLE_PLAIN,
			   "no step stands out from the noise in these %zu results",
			   history->n_results);
	FOREACH(trend, history->trends, history->n_trends)
		print_trend(&sheet, trend);
	if (sheet.markdown && history->is_cut)
		sheet_note(&sheet, STYLE_DIM, "older results were left out");
	return 0;
}

static void add_number(struct grid *grid, bool is_known, double number)
{
	SCOPED(buffer) struct buffer text = { 0 };

	if (is_known && isfinite(number))
		json_append_number(&text, number);
	grid_add(grid, STYLE_PLAIN, "%s", text.data ?: "");
}

int history_print_csv(struct view *view, const void *report, struct error *err)
{
	const struct history *history = report;
	SCOPED(grid) struct grid grid = { 0 };

	grid_add_header(
		&grid,
		"metric\tvariant\tid\tcreated\tn\tmean\tstdev\tunit\tstatus\ttags\tparameters\tflaw");
	FOREACH(trend, history->trends, history->n_trends) {
		FOREACH(point, trend->points, trend->n_points) {
			const struct observations *observations = &point->change.new;

			grid_add_row(&grid);
			grid_add(&grid, STYLE_PLAIN, "%s", trend->metric);
			grid_add(&grid, STYLE_PLAIN, "%s", trend->variant);
			grid_add(&grid, STYLE_PLAIN, "%s", point->id ?: "");
			grid_add(&grid, STYLE_PLAIN, "%s", point->created_at ?: "");
			grid_add(&grid, STYLE_PLAIN, "%zu", observations->summary.n);
			add_number(&grid, observations->summary.n > 0, observations->summary.mean);
			add_number(&grid, observations->summary.n > 1, observations->summary.stdev);
			grid_add(&grid, STYLE_PLAIN, "%s", observations->unit);
			grid_add(&grid, STYLE_PLAIN, "%s", status_names[observations->status]);
			add_tags(&grid, &point->tags);
			add_tags(&grid, &trend->parameters);
			grid_add(&grid, STYLE_PLAIN, "%s", point->flaw ?: "");
		}
	}
	grid_print_csv(&grid, view->out);
	return 0;
}
