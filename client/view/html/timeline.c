#include "client/view/html/moments.h"
#include "client/view/html/page.h"
#include "client/view/html/sections.h"
#include "common/base/alloc.h"

#define MOST_COLUMNS 250
#define MOST_PLOTS 48

struct timeline {
	const struct columns *columns;
	const struct curve *curve;
	struct moment *moments;
	struct axis y;
};

static int left_of(const struct timeline *line, size_t i)
{
	return canvas_x(&line->columns->time, columns_span(line->columns, i).low);
}

static int right_of(const struct timeline *line, size_t i)
{
	return canvas_x(&line->columns->time, columns_span(line->columns, i).high);
}

/* A band behind all the time that has this mark. */
static void draw_shade(FILE *out, const struct timeline *line, enum mark mark)
{
	fprintf(out, "<path class=\"shade %s\" d=\"", class_of_mark(mark));
	for (size_t i = 0, n = line->columns->n; i < n; i++) {
		if (line->moments[i].mark != mark)
			continue;

		int left = left_of(line, i);
		while (i + 1 < n && line->moments[i + 1].mark == mark)
			i++;
		fprintf(out, "M%d 0V%dH%dV0z", left, CANVAS, right_of(line, i));
	}
	fputs("\"/>", out);
}

/* What merging would hide: a spike of one interval reaches its full height here. */
static void draw_ranges(FILE *out, const struct timeline *line)
{
	fputs("<path class=\"range\" d=\"", out);
	for (size_t i = 0; i < line->columns->n; i++) {
		struct extent range = line->moments[i].range;
		int low = canvas_y(&line->y, range.low), high = canvas_y(&line->y, range.high);

		if (low - high > 1)
			fprintf(out, "M%d %dV%dH%dV%dz", left_of(line, i), low, high,
				right_of(line, i), low);
	}
	fputs("\"/>", out);
}

/* Steps, since a value holds for its whole interval and says nothing of the way to the next. */
static void draw_steps(FILE *out, const struct timeline *line, enum mark mark)
{
	fprintf(out, "<path class=\"line %s\" d=\"", class_of_mark(mark));
	for (size_t i = 0; i < line->columns->n; i++) {
		const struct moment *moment = &line->moments[i];
		enum mark before = i > 0 && right_of(line, i - 1) == left_of(line, i)
					   ? moment[-1].mark
					   : MARK_UNKNOWN;

		if (moment->mark != mark)
			continue;
		if (before != mark)
			fprintf(out, "M%d %d", left_of(line, i),
				canvas_y(&line->y, (moment - (before <= MARK_PARTIAL))->number));
		fprintf(out, "V%dH%d", canvas_y(&line->y, moment->number), right_of(line, i));
	}
	fputs("\"/>", out);
}

static void draw_peak(FILE *out, const struct timeline *line)
{
	size_t i = moments_peak(line->moments, line->columns->n, true);
	double high = line->moments[i].range.high;

	if (line->moments[i].mark <= MARK_PARTIAL && high != 0)
		plot_label(out, (left_of(line, i) + right_of(line, i)) / (2.0 * CANVAS),
			   axis_place(&line->y, high), curve_text(line->curve, high).text);
}

static void draw_timeline(FILE *out, const struct timeline *line, unsigned used)
{
	plot_begin(out, &line->y);
	plot_canvas_begin(out);
	for (enum mark mark = MARK_SCALED; mark <= MARK_PAUSED; mark++)
		if (used & 1U << mark)
			draw_shade(out, line, mark);
	if (used & KEY_RANGE)
		draw_ranges(out, line);
	for (enum mark mark = MARK_COUNTED; mark <= MARK_PARTIAL; mark++)
		if (used & 1U << mark)
			draw_steps(out, line, mark);
	plot_canvas_end(out);
	draw_peak(out, line);
	plot_x_axis(out, &line->columns->time);
	plot_end(out, "time since the start");
}

static void print_curve(FILE *out, const struct columns *columns, const struct curve *curve)
{
	const struct run *run = columns->run;
	AUTO_FREE struct moment *moments = xcalloc(columns->n, sizeof(*moments));
	struct extent extent = { .is_set = true };
	unsigned used = columns->each > 1 ? KEY_RANGE : 0;

	for (size_t column = 0; column < columns->n; column++) {
		struct moment *moment = &moments[column];

		for (size_t i = columns->starts[column]; i < columns->starts[column + 1]; i++)
			moment_add(moment, curve, run, i, &run->intervals[i].metrics);
		moment_finish(moment, curve, columns);
		extent_add(&extent, moment->range.low);
		extent_add(&extent, moment->range.high);
		used |= 1U << moment->mark;
	}

	curve_begin_figure(out, curve, columns->each > 1);
	moments_print(out, moments, curve, columns, NULL);
	draw_timeline(out,
		      &(struct timeline){ columns, curve, moments,
					  axis_around(extent, curve_unit(curve)) },
		      used);
	figure_end(out, used);
}

void html_timeline(FILE *out, const struct run *run, unsigned cpus)
{
	SCOPED(curves) struct curves curves = curves_of(run, false, cpus);
	SCOPED(columns) struct columns columns = columns_of(run, MOST_COLUMNS);

	if (curves.n == 0)
		return;
	page_element(out, "h3", NULL, "Over time");
	page_element(
		out, "p", "note hint",
		"Point at a plot for its numbers, or reach it with Tab and use the arrow keys.");
	if (columns.each > 1)
		page_element(out, "p", "note",
			     "%s intervals. Each step is the value over %s of them, and the band "
			     "shows their extremes.",
			     units_plain((double)run->n_intervals).text,
			     units_plain((double)columns.each).text);
	else if (columns.n < run->n_intervals)
		page_element(out, "p", "note",
			     "A very short interval is merged with its neighbour.");
	fputs("<div class=\"cards\">", out);
	FOREACH(curve, curves.items, MIN(curves.n, MOST_PLOTS))
		print_curve(out, &columns, curve);
	fputs("</div>", out);
	if (curves.n > MOST_PLOTS)
		page_element(out, "p", "note", "Only the first %d metrics are drawn.", MOST_PLOTS);
}
