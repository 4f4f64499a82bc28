#include <math.h>

#include "client/view/html/page.h"
#include "client/view/html/plot.h"
#include "client/view/html/sections.h"
#include "client/view/html/selection.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define MOST_CPUS 256
#define MOST_THREADS 32
#define MOST_SLICES 125
#define MOST_CELLS 8000 /* in one map */
#define MOST_MAPS 8
#define OPEN_MAPS 2
#define ROW_HEIGHT 16
#define SHADES 10 /* besides that of exactly 0 */

/* One CPU or thread, over all intervals. */
struct member {
	const struct part *part; /* its latest, since a thread can change its name */
	double activity;
	size_t row;
};

struct roster {
	struct member *members; /* in the order of their numbers */
	size_t n, n_rows; /* with more members than rows, the last row is shared by the rest */
};

struct map {
	const struct roster *roster;
	const struct slicing *slicing;
	struct selection *cells;
	struct axis colour;
};

static int compare_ints(int a, int b)
{
	return (a > b) - (a < b);
}

static int compare_parts(const struct part *a, const struct part *b)
{
	if (a->cpu == NONE && a->thread == NONE && b->cpu == NONE && b->thread == NONE)
		return strcmp(a->name ?: "", b->name ?: "");
	return compare_ints(a->thread, b->thread) ?: compare_ints(a->cpu, b->cpu);
}

static int by_identity(const void *left, const void *right)
{
	return compare_parts(((const struct member *)left)->part,
			     ((const struct member *)right)->part);
}

static int by_activity(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return (a->activity < b->activity) - (a->activity > b->activity) ?: by_identity(a, b);
}

static struct member *find_member(const struct roster *roster, const struct part *part)
{
	if (roster->n == 0)
		return NULL;
	return bsearch(&(struct member){ .part = part }, roster->members, roster->n,
		       sizeof(*roster->members), by_identity);
}

static void enrol(struct roster *roster, const struct part *part)
{
	const struct value *activity = html_part_activity(part);
	struct member *member = find_member(roster, part);

	if (!member) {
		/* New threads mostly have the highest ids, so few members move. */
		member = PUSH(roster->members, roster->n);
		for (; member > roster->members && compare_parts(member[-1].part, part) > 0;
		     member--)
			member[0] = member[-1];
		*member = (struct member){ 0 };
	}
	member->part = part;
	member->activity += activity ? activity->number : 0;
}

static size_t count_own_rows(const struct roster *roster)
{
	return roster->n_rows - (roster->n > roster->n_rows);
}

/* Of the parts of one kind. The busiest get rows of their own, in the order of their numbers. */
static void roster_fill(struct roster *roster, const struct run *run, const char *kind)
{
	FOREACH(interval, run->intervals, run->n_intervals)
		FOREACH(part, interval->parts.items, interval->parts.n)
			if (streq(html_part_kind(part), kind))
				enrol(roster, part);
	if (!roster->members)
		return;

	roster->n_rows = MIN(roster->n, streq(kind, "CPU") ? MOST_CPUS : MOST_THREADS);
	qsort(roster->members, roster->n, sizeof(*roster->members), by_activity);
	qsort(roster->members, count_own_rows(roster), sizeof(*roster->members), by_identity);
	for (size_t i = 0; i < roster->n; i++)
		roster->members[i].row = MIN(i, roster->n_rows - 1);
	qsort(roster->members, roster->n, sizeof(*roster->members), by_identity);
}

static void roster_clear(struct roster *roster)
{
	free(roster->members);
}

static double opacity_of(int shade)
{
	return shade == 0 ? 0.06 : 0.08 + 0.92 * shade / SHADES;
}

/* -1 for a gap. */
static int shade_of(const struct map *map, const struct selection *cell)
{
	if (selection_status(cell) > STATUS_PARTIAL)
		return -1;
	/* Rounding must not push a value that is on a boundary over it. */
	return (int)ceil(axis_place(&map->colour, selection_number(cell)) * SHADES * (1 - 1e-9));
}

static int status_of(const struct map *map, const struct selection *cell)
{
	return (int)selection_status(cell);
}

/* A stroke through each stretch of cells that `classify` puts in `class`. Rows are 16 high. */
static void draw_strokes(FILE *out, const struct map *map,
			 int (*classify)(const struct map *, const struct selection *), int class,
			 size_t offset)
{
	const struct slicing *slicing = map->slicing;

	fputs(" d=\"", out);
	for (size_t row = 0; row < map->roster->n_rows; row++) {
		const struct selection *cells = &map->cells[row * slicing->n];

		for (size_t i = 0; i < slicing->n; i++) {
			if (classify(map, &cells[i]) != class)
				continue;

			int left = canvas_x(&slicing->time, slicing_span(slicing, i).low);
			while (i + 1 < slicing->n && classify(map, &cells[i + 1]) == class)
				i++;
			fprintf(out, "M%d %zuH%d", left, row * ROW_HEIGHT + offset,
				canvas_x(&slicing->time, slicing_span(slicing, i).high));
		}
	}
	fputs("\"/>\n", out);
}

static void print_names(FILE *out, const struct roster *roster)
{
	size_t own = count_own_rows(roster);

	fputs("<div class=\"names\">", out);
	FOREACH(member, roster->members, roster->n) {
		if (member->row >= own)
			continue;

		const struct part *part = member->part;
		AUTO_FREE char *name = html_part_name(part->cpu, part->thread, part->name);
		page_element(out, "div", NULL, "%s", name);
	}
	if (own < roster->n)
		page_element(out, "div", "dim", "mean of %s others",
			     units_plain((double)(roster->n - own)).text);
	fputs("</div>", out);
}

static void draw_ramp(FILE *out, const struct axis *colour)
{
	fputs("<div class=\"ramp\" style=\"height:32px\"><svg height=\"10\">", out);
	for (int shade = 1; shade <= SHADES; shade++)
		fprintf(out,
			"<rect class=\"bar data\" x=\"%d%%\" width=\"%d%%\" height=\"10\" "
			"opacity=\"%.2f\"/>",
			100 * (shade - 1) / SHADES, 100 / SHADES, opacity_of(shade));
	plot_x_axis(out, colour);
	fputs("</svg></div>", out);
}

static void draw_map(FILE *out, const struct map *map, unsigned used)
{
	size_t height = map->roster->n_rows * ROW_HEIGHT;

	draw_ramp(out, &map->colour);
	fputs("<div class=\"heat\">", out);
	print_names(out, map->roster);
	fprintf(out,
		"<div><svg height=\"%zu\"><svg class=\"cells\" viewBox=\"0 0 %d %zu\" "
		"preserveAspectRatio=\"none\">",
		height, CANVAS, height);
	for (int shade = 0; shade <= SHADES; shade++) {
		fprintf(out, "<path class=\"data\" stroke-width=\"14\" opacity=\"%.2f\"",
			opacity_of(shade));
		draw_strokes(out, map, shade_of, shade, ROW_HEIGHT / 2);
	}
	for (enum status status = STATUS_SCALED; status <= STATUS_NOT_COUNTED; status++) {
		bool is_gap = status == STATUS_NOT_COUNTED;

		if (!(used & 1U << status))
			continue;
		fprintf(out, "<path class=\"%s\" stroke-width=\"%d\"", class_of_status(status),
			is_gap ? 1 : 2);
		draw_strokes(out, map, status_of, (int)status, is_gap ? ROW_HEIGHT / 2 : 14);
	}
	plot_canvas_end(out);
	plot_x_axis(out, &map->slicing->time);
	plot_end(out, "time since the start");
	fputs("</div>", out);
}

static void print_map(FILE *out, const struct roster *roster, const struct slicing *slicing,
		      const struct gauge *gauge)
{
	const struct run *run = slicing->run;
	AUTO_FREE struct selection *cells = xcalloc(roster->n_rows * slicing->n, sizeof(*cells));
	struct extent extent = { .is_set = true };
	unsigned used = 0;

	FOREACH(interval, run->intervals, run->n_intervals) {
		size_t column = (interval - run->intervals) / slicing->each;

		FOREACH(part, interval->parts.items, interval->parts.n) {
			const struct member *member = find_member(roster, part);

			if (member)
				selection_add(&cells[member->row * slicing->n + column], gauge,
					      interval, &part->metrics);
		}
	}
	FOREACH(cell, cells, roster->n_rows * slicing->n) {
		extent_add(&extent, selection_number(cell));
		used |= 1U << selection_status(cell);
	}
	gauge_begin_figure(out, gauge, slicing->each > 1 || roster->n > roster->n_rows);
	draw_map(out, &(struct map){ roster, slicing, cells, axis_around(extent, gauge->unit) },
		 used);
	figure_end(out, used & KEY_UNKNOWN ? (used ^ KEY_UNKNOWN) | KEY_STRUCK : used);
}

static void print_maps(FILE *out, const struct run *run, const struct gauges *gauges,
		       const char *kind)
{
	SCOPED(roster) struct roster roster = { 0 };

	roster_fill(&roster, run, kind);
	if (roster.n_rows == 0)
		return;

	struct slicing slicing = slicing_of(run, MIN(MOST_SLICES, MOST_CELLS / roster.n_rows));
	page_element(out, "h3", NULL, "Each %s over time", kind);
	if (roster.n > roster.n_rows)
		page_element(out, "p", "note", "The %zu busiest of %s have rows of their own.",
			     roster.n_rows - 1, units_plain((double)roster.n).text);
	if (slicing.each > 1)
		page_element(out, "p", "note", "Each cell is the value over %s intervals.",
			     units_plain((double)slicing.each).text);
	for (size_t i = 0; i < MIN(gauges->n, MOST_MAPS); i++) {
		if (i >= OPEN_MAPS)
			page_fold(out, "%s", gauges->items[i].name);
		print_map(out, &roster, &slicing, &gauges->items[i]);
		if (i >= OPEN_MAPS)
			page_fold_end(out);
	}
	if (gauges->n > MOST_MAPS)
		page_element(out, "p", "note", "Only the first %d metrics are drawn.", MOST_MAPS);
}

void html_heat_maps(FILE *out, const struct run *run)
{
	static const char *const kinds[] = { "CPU", "thread", "part" };
	SCOPED(gauges) struct gauges gauges = gauges_of(run, true);

	for (size_t i = 0; gauges.n > 0 && i < ARRAY_SIZE(kinds); i++)
		print_maps(out, run, &gauges, kinds[i]);
}
