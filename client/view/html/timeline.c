#include "client/view/html/page.h"
#include "client/view/html/plot.h"
#include "client/view/html/sections.h"
#include "client/view/html/selection.h"
#include "common/base/alloc.h"

#define MOST_SLICES 250
#define MOST_PLOTS 48

struct timeline {
	const struct slicing *slicing;
	struct selection *selections;
	struct axis y;
};

static int left_of(const struct timeline *line, size_t i)
{
	return canvas_x(&line->slicing->time, slicing_span(line->slicing, i).low);
}

static int right_of(const struct timeline *line, size_t i)
{
	return canvas_x(&line->slicing->time, slicing_span(line->slicing, i).high);
}

/* A band behind all the time that has this status. */
static void draw_shade(FILE *out, const struct timeline *line, enum status status)
{
	fprintf(out, "<path class=\"shade %s\" d=\"", class_of_status(status));
	for (size_t i = 0, n = line->slicing->n; i < n; i++) {
		if (selection_status(&line->selections[i]) != status)
			continue;

		int left = left_of(line, i);
		while (i + 1 < n && selection_status(&line->selections[i + 1]) == status)
			i++;
		fprintf(out, "M%d 0V%dH%dV0z", left, CANVAS, right_of(line, i));
	}
	fputs("\"/>", out);
}

/* What merging would hide: a spike of one interval reaches its full height here. */
static void draw_ranges(FILE *out, const struct timeline *line)
{
	fputs("<path class=\"range\" d=\"", out);
	for (size_t i = 0; i < line->slicing->n; i++) {
		struct extent range = line->selections[i].range;
		int low = canvas_y(&line->y, range.low), high = canvas_y(&line->y, range.high);

		if (low != high)
			fprintf(out, "M%d %dV%dH%dV%dz", left_of(line, i), low, high,
				right_of(line, i), low);
	}
	fputs("\"/>", out);
}

/* Steps, since a value holds for its whole interval and says nothing of the way to the next. */
static void draw_steps(FILE *out, const struct timeline *line, enum status status)
{
	fprintf(out, "<path class=\"line %s\" d=\"", class_of_status(status));
	for (size_t i = 0; i < line->slicing->n; i++) {
		const struct selection *selection = &line->selections[i];
		enum status before = i > 0 && right_of(line, i - 1) == left_of(line, i)
					     ? selection_status(selection - 1)
					     : STATUS_NOT_COUNTED;

		if (selection_status(selection) != status)
			continue;
		if (before != status)
			fprintf(out, "M%d %d", left_of(line, i),
				canvas_y(&line->y,
					 selection_number(selection - (before <= STATUS_PARTIAL))));
		fprintf(out, "V%dH%d", canvas_y(&line->y, selection_number(selection)),
			right_of(line, i));
	}
	fputs("\"/>", out);
}

static void draw_timeline(FILE *out, const struct timeline *line, unsigned used)
{
	plot_begin(out, &line->y);
	plot_canvas_begin(out);
	for (enum status status = STATUS_SCALED; status <= STATUS_NOT_COUNTED; status++)
		if (used & 1U << status)
			draw_shade(out, line, status);
	if (used & KEY_RANGE)
		draw_ranges(out, line);
	for (enum status status = STATUS_COUNTED; status <= STATUS_PARTIAL; status++)
		if (used & 1U << status)
			draw_steps(out, line, status);
	plot_canvas_end(out);
	plot_x_axis(out, &line->slicing->time);
	plot_end(out, "time since the start");
}

static void print_gauge(FILE *out, const struct slicing *slicing, const struct gauge *gauge)
{
	const struct run *run = slicing->run;
	AUTO_FREE struct selection *selections = xcalloc(slicing->n, sizeof(*selections));
	struct extent extent = { .is_set = true };
	unsigned used = slicing->each > 1 ? KEY_RANGE : 0;

	FOREACH(interval, run->intervals, run->n_intervals)
		selection_add(&selections[(interval - run->intervals) / slicing->each], gauge,
			      interval, &interval->metrics);
	FOREACH(selection, selections, slicing->n) {
		extent_add(&extent, selection->range.low);
		extent_add(&extent, selection->range.high);
		used |= 1U << selection_status(selection);
	}

	gauge_begin_figure(out, gauge, slicing->each > 1);
	draw_timeline(out,
		      &(struct timeline){ slicing, selections, axis_around(extent, gauge->unit) },
		      used);
	figure_end(out, used);
}

void html_timeline(FILE *out, const struct run *run)
{
	SCOPED(gauges) struct gauges gauges = gauges_of(run, false);
	struct slicing slicing = slicing_of(run, MOST_SLICES);

	if (gauges.n == 0)
		return;
	page_element(out, "h3", NULL, "Over time");
	if (slicing.each > 1)
		page_element(out, "p", "note",
			     "%s intervals. Each step is the value over %s of them, and the band "
			     "shows their extremes.",
			     units_plain((double)run->n_intervals).text,
			     units_plain((double)slicing.each).text);
	fputs("<div class=\"cards\">", out);
	FOREACH(gauge, gauges.items, MIN(gauges.n, MOST_PLOTS))
		print_gauge(out, &slicing, gauge);
	fputs("</div>", out);
	if (gauges.n > MOST_PLOTS)
		page_element(out, "p", "note", "Only the first %d metrics are drawn.", MOST_PLOTS);
}
