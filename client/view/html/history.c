#include "client/view/html/html.h"
#include "client/view/html/page.h"
#include "client/view/html/plot.h"
#include "client/view/html/spread.h"
#include "client/view/layout/change_text.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define MOST_DOTS 200 /* with more points, only the doubtful ones get dots */
#define MOST_ROWS 200
#define OPEN_ROWS 25

/* Results are evenly spaced: they stand for changes, which the clock says little about. */
static double place_of(const struct trend *trend, const struct trend_point *point)
{
	return ((double)(point - trend->points) + 0.5) / (double)trend->n_points;
}

/* The line joins neighbours that can be compared; a whisker spans each result's runs. */
static void draw_lines(FILE *out, const struct trend *trend, const struct axis *y)
{
	plot_canvas_begin(out);
	fputs("<path class=\"line dim\" opacity=\".6\" d=\"", out);
	FOREACH(point, trend->points, trend->n_points) {
		const struct summary *summary = &point->change.new.summary;

		if (summary->n > 1)
			fprintf(out, "M%.1f %dV%d", CANVAS * place_of(trend, point),
				canvas_y(y, summary->min), canvas_y(y, summary->max));
	}
	fputs("\"/><path class=\"line data\" d=\"", out);
	FOREACH(point, trend->points, trend->n_points) {
		bool joined = point > trend->points && !point->change.problem &&
			      observations_is_sound(&point[-1].change.new);

		if (point->change.new.summary.n > 0)
			fprintf(out, "%c%.1f %d", joined ? 'L' : 'M',
				CANVAS * place_of(trend, point),
				canvas_y(y, point->change.new.summary.mean));
	}
	fputs("\"/>", out);
	plot_canvas_end(out);
}

static void draw_dot(FILE *out, const struct trend *trend, const struct trend_point *point,
		     const struct axis *y)
{
	const struct observations *observations = &point->change.new;
	AUTO_FREE char *time = page_time(point->created_at), *name = text_of_point(point);
	AUTO_FREE char *text = html_observations_text(observations);
	AUTO_FREE char *title = xasprintf("%s, %s: %s%s%s", name, time, text,
					  point->flaw ? "; " : "", point->flaw ?: "");

	plot_dot(out, place_of(trend, point), axis_place(y, observations->summary.mean),
		 point->flaw ? "partial" : class_of_status(observations->status), title);
}

/* A line before the first result of each new level. Labels take turns in height, to stay apart. */
static void mark_steps(FILE *out, const struct trend *trend)
{
	FOREACH(step, trend->steps, trend->n_steps) {
		double place = 100.0 * (double)step->point / (double)trend->n_points;
		AUTO_FREE char *name = text_of_point(&trend->points[step->point]);

		fprintf(out,
			"<svg x=\"%.1f%%\" class=\"%s\"><line class=\"step\" y2=\"100%%\"/>"
			"<text class=\"label\" x=\"%d\" y=\"%td\" text-anchor=\"%s\">",
			place, class_of_style(style_of_change(&step->change)), place > 70 ? -4 : 4,
			-4 + 14 * ((step - trend->steps) % 3), place > 70 ? "end" : "start");
		page_text(out, "%s", name);
		fputs("</text></svg>", out);
	}
}

static void label_point(FILE *out, const struct trend *trend, const struct trend_point *point,
			const char *anchor)
{
	AUTO_FREE char *time = page_time(point->created_at);

	time[MIN(strlen(time), strlen("2026-12-25 06:30"))] = '\0';
	plot_x_label(out, anchor[0] == 's' ? 0 : 1, anchor, time);
}

static void draw_trend(FILE *out, const struct trend *trend)
{
	struct extent extent = { 0 };
	const char *unit = "";
	unsigned used = 0;

	FOREACH(point, trend->points, trend->n_points) {
		const struct observations *observations = &point->change.new;

		if (observations->summary.n == 0)
			continue;
		extent_add(&extent, observations->summary.min);
		extent_add(&extent, observations->summary.max);
		unit = observations->unit;
		used |= 1U << observations->status;
	}
	if (!extent.is_set)
		return;

	struct axis y = axis_around(extent, unit);
	figure_begin(out, trend->metric, "the mean of each result, and the range of its runs");
	plot_begin(out, &y);
	draw_lines(out, trend, &y);
	FOREACH(point, trend->points, trend->n_points)
		if (point->change.new.summary.n > 0 &&
		    (trend->n_points <= MOST_DOTS || point->change.problem ||
		     point->change.new.status != STATUS_COUNTED))
			draw_dot(out, trend, point, &y);
	mark_steps(out, trend);
	label_point(out, trend, trend->points, "start");
	label_point(out, trend, &trend->points[trend->n_points - 1], "end");
	plot_end(out, "results, oldest first (UTC)");
	figure_end(out, used);
}

static void print_points(FILE *out, const struct trend *trend)
{
	SCOPED(grid) struct grid grid = { .alignment = "llrrrlll" };
	size_t n = MIN(trend->n_points, MOST_ROWS);

	grid_add_header(&grid,
			"result\tverdict\tchange\t95% interval\tmean ± stdev\ttime\tid\ttags");
	for (size_t i = 1; i <= n; i++) {
		const struct trend_point *point = &trend->points[trend->n_points - i];
		const struct change *change = &point->change;
		AUTO_FREE char *time = page_time(point->created_at),
			       *tags = page_tags(&point->tags);
		AUTO_FREE char *text = html_observations_text(&change->new),
			       *name = text_of_point(point);

		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", name);
		if (change->problem)
			for (int cell = 0; cell < 3; cell++)
				grid_add(&grid, STYLE_DIM, "%s", cell == 0 ? change->problem : "");
		else
			html_add_change(&grid, change);
		grid_add(&grid, html_observations_style(&change->new), "%s", text);
		grid_add(&grid, STYLE_DIM, "%s", time);
		grid_add(&grid, STYLE_DIM, "%s",
			 point->id && !streq(point->id, name) ? point->id : "");
		grid_add(&grid, STYLE_PLAIN, "%s", tags);
	}
	if (n < trend->n_points)
		page_fold(out, "The newest %zu of %zu results", n, trend->n_points);
	else if (n > OPEN_ROWS)
		page_fold(out, "All %zu results", n);
	page_table(out, &grid);
	if (n > OPEN_ROWS)
		page_fold_end(out);
}

static void print_trend(FILE *out, const struct trend *trend)
{
	SCOPED(change) struct change overall = trend_overall(trend);

	page_element(out, "h2", NULL, "%s of %s", trend->metric, trend->label);
	FOREACH(step, trend->steps, trend->n_steps) {
		AUTO_FREE char *text = text_of_step(trend, step),
			       *line = xasprintf("%s %s", trend->metric, text);

		page_notices(out, style_of_change(&step->change), &(struct strv){ &line, 1 });
	}
	if (!overall.problem)
		page_element(out, "p", class_of_style(style_of_change(&overall)),
			     "From the first comparable result to the last: %s %s (%s)",
			     text_of_share(&overall, overall.estimate.difference, NULL).text,
			     text_of_interval(&overall, NULL).text, text_of_verdict(&overall));
	draw_trend(out, trend);
	print_points(out, trend);
}

int html_history(struct view *view, const struct history *history, struct error *err)
{
	SCOPED(strv) struct strv metrics = { 0 };

	FOREACH(trend, history->trends, history->n_trends)
		strv_add_once(&metrics, "%s", trend->metric);

	AUTO_FREE char *title = strv_join(&metrics, ", ");
	page_begin(view->out, "perfmonctl history", title[0] ? title : "No results");
	if (history->is_cut)
		page_element(
			view->out, "p", "notice doubt",
			"These are the newest %zu results. Older ones are left out; -n takes more.",
			history->n_results);
	FOREACH(trend, history->trends, history->n_trends)
		print_trend(view->out, trend);
	page_end(view->out);
	return 0;
}
