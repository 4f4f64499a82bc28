#include <math.h>

#include "client/view/html/moments.h"
#include "client/view/html/page.h"
#include "client/view/html/plot.h"
#include "client/view/html/sections.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define MOST_CPUS 256
#define MOST_THREADS 32
#define MOST_COLUMNS 125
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

struct members {
	struct member *items; /* in the order of their numbers */
	size_t n, n_rows;     /* with more members than rows, the last row is shared by the rest */
};

struct map {
	const struct members *members;
	const struct columns *columns;
	struct moment *cells;
	struct axis colour;
};

static int compare_ints(int a, int b)
{
	return (a > b) - (a < b);
}

static int compare_parts(const struct part *a, const struct part *b)
{
	if (a->cpu == NONE && a->thread == NONE && b->cpu == NONE && b->thread == NONE)
		return compare_ints(a->pid, b->pid) ?: strcmp(a->name ?: "", b->name ?: "") ?: strcmp(a->group ?: "", b->group ?: "");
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

static struct member *find_member(const struct members *members, const struct part *part)
{
	if (members->n == 0)
		return NULL;
	return bsearch(&(struct member){ .part = part }, members->items, members->n,
		       sizeof(*members->items), by_identity);
}

static void add_member(struct members *members, const struct part *part)
{
	const struct value *activity = html_part_activity(part);
	struct member *member = find_member(members, part);

	if (!member) {
		/* New threads mostly have the highest ids, so few members move. */
		member = PUSH(members->items, members->n);
		for (; member > members->items && compare_parts(member[-1].part, part) > 0;
		     member--)
			member[0] = member[-1];
		*member = (struct member){ 0 };
	}
	member->part = part;
	member->activity += activity ? activity->number : 0;
}

static size_t count_own_rows(const struct members *members)
{
	return members->n_rows - (members->n > members->n_rows);
}

/* Of the parts of one kind. The busiest get rows of their own, in the order of their numbers. */
static void members_fill(struct members *members, const struct run *run, enum part_sort sort)
{
	FOREACH(interval, run->intervals, run->n_intervals)
		FOREACH(part, interval->parts.items, interval->parts.n)
			if (html_part_sort(part) == sort)
				add_member(members, part);
	if (!members->items)
		return;

	members->n_rows = MIN(members->n, sort == SORT_CPU ? MOST_CPUS : MOST_THREADS);
	qsort(members->items, members->n, sizeof(*members->items), by_activity);
	qsort(members->items, count_own_rows(members), sizeof(*members->items), by_identity);
	for (size_t i = 0; i < members->n; i++)
		members->items[i].row = MIN(i, members->n_rows - 1);
	qsort(members->items, members->n, sizeof(*members->items), by_identity);
}

static void members_clear(struct members *members)
{
	free(members->items);
}

static double opacity_of(int shade)
{
	return shade == 0 ? 0.06 : 0.08 + 0.92 * shade / SHADES;
}

/* -1 for a gap. */
static int shade_of(const struct map *map, const struct moment *cell)
{
	if (cell->mark > MARK_PARTIAL)
		return -1;
	/* Rounding must not push a value that is on a boundary over it. */
	return (int)ceil(axis_place(&map->colour, cell->number) * SHADES * (1 - 1e-9));
}

static int mark_of(const struct map *map, const struct moment *cell)
{
	return (int)cell->mark;
}

/* A stroke through each stretch of cells that `classify` puts in `class`. Rows are 16 high. */
static void draw_strokes(FILE *out, const struct map *map,
			 int (*classify)(const struct map *, const struct moment *), int class,
			 size_t offset)
{
	const struct columns *columns = map->columns;

	fputs(" d=\"", out);
	for (size_t row = 0; row < map->members->n_rows; row++) {
		const struct moment *cells = &map->cells[row * columns->n];

		for (size_t i = 0; i < columns->n; i++) {
			if (classify(map, &cells[i]) != class)
				continue;

			int left = canvas_x(&columns->time, columns_span(columns, i).low);
			while (i + 1 < columns->n && classify(map, &cells[i + 1]) == class)
				i++;
			fprintf(out, "M%d %zuH%d", left, row * ROW_HEIGHT + offset,
				canvas_x(&columns->time, columns_span(columns, i).high));
		}
	}
	fputs("\"/>\n", out);
}

static void name_rows(const struct members *members, struct strv *names)
{
	size_t own = count_own_rows(members);

	FOREACH(member, members->items, members->n) {
		AUTO_FREE char *name = member->row < own ? html_part_name(member->part) : NULL;

		if (name)
			strv_add(names, name);
	}
	if (own < members->n) {
		AUTO_FREE char *name = xasprintf("mean of %s others",
						 units_plain((double)(members->n - own)).text);

		strv_add(names, name);
	}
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

static void draw_map(FILE *out, const struct map *map, const struct strv *names, unsigned used)
{
	size_t height = map->members->n_rows * ROW_HEIGHT;

	draw_ramp(out, &map->colour);
	fputs("<div class=\"heat\"><div class=\"names\">", out);
	FOREACH(name, names->items, names->n)
		page_element(out, "div", NULL, "%s", *name);
	fputs("</div>", out);
	fprintf(out,
		"<div><svg height=\"%zu\"><svg class=\"cells\" viewBox=\"0 0 %d %zu\" "
		"preserveAspectRatio=\"none\">",
		height, CANVAS, height);
	for (int shade = 0; shade <= SHADES; shade++) {
		fprintf(out, "<path class=\"data\" stroke-width=\"14\" opacity=\"%.2f\"",
			opacity_of(shade));
		draw_strokes(out, map, shade_of, shade, ROW_HEIGHT / 2);
	}
	for (enum mark mark = MARK_SCALED; mark <= MARK_PAUSED; mark++) {
		bool is_gap = mark >= MARK_UNKNOWN;

		if (!(used & 1U << mark))
			continue;
		fprintf(out, "<path class=\"%s%s\" stroke-width=\"%d\"", class_of_mark(mark),
			mark == MARK_PAUSED ? " shade" : "",
			mark == MARK_PAUSED ? 14
			: is_gap            ? 1
					    : 2);
		draw_strokes(out, map, mark_of, (int)mark, is_gap ? ROW_HEIGHT / 2 : 14);
	}
	plot_canvas_end(out);
	plot_x_axis(out, &map->columns->time);
	plot_end(out, "time since the start");
	fputs("</div>", out);
}

static void print_map(FILE *out, const struct members *members, const struct columns *columns,
		      const struct curve *curve)
{
	const struct run *run = columns->run;
	AUTO_FREE struct moment *cells = xcalloc(members->n_rows * columns->n, sizeof(*cells));
	SCOPED(strv) struct strv names = { 0 };
	struct extent extent = { .is_set = true };
	unsigned used = 0;

	for (size_t i = 0, column = 0; i < run->n_intervals; i++) {
		const struct interval *interval = &run->intervals[i];

		column += i == columns->starts[column + 1];
		for (size_t row = 0; row < members->n_rows; row++)
			cells[row * columns->n + column].has_pause |= interval->paused_ns > 0;
		FOREACH(part, interval->parts.items, interval->parts.n) {
			const struct member *member = find_member(members, part);

			if (member)
				moment_add(&cells[member->row * columns->n + column], curve, run, i,
					   &part->metrics);
		}
	}
	FOREACH(cell, cells, members->n_rows * columns->n) {
		moment_finish(cell, curve, columns);
		extent_add(&extent, cell->number);
		used |= 1U << cell->mark;
	}
	name_rows(members, &names);
	curve_begin_figure(out, curve, columns->each > 1 || members->n > members->n_rows);
	moments_print(out, cells, curve, columns, &names);
	draw_map(out,
		 &(struct map){ members, columns, cells, axis_around(extent, curve_unit(curve)) },
		 &names, used);
	figure_end(out, used & KEY_UNKNOWN ? (used ^ KEY_UNKNOWN) | KEY_STRUCK : used);
}

static void print_maps(FILE *out, const struct run *run, enum part_sort sort)
{
	SCOPED(members) struct members members = { 0 };

	members_fill(&members, run, sort);
	if (members.n_rows == 0)
		return;

	SCOPED(curves) struct curves curves = curves_of(run, true, sort <= SORT_THREAD ? 1 : 0);
	if (curves.n == 0)
		return;

	SCOPED(columns)
	struct columns columns = columns_of(run, MIN(MOST_COLUMNS, MOST_CELLS / members.n_rows));
	page_element(out, "h3", NULL, "Each %s over time", html_sort_noun(sort));
	if (members.n > members.n_rows)
		page_element(out, "p", "note", "The %zu busiest of %s have rows of their own.",
			     members.n_rows - 1, units_plain((double)members.n).text);
	if (columns.each > 1)
		page_element(out, "p", "note", "Each cell is the value over %s intervals.",
			     units_plain((double)columns.each).text);
	for (size_t i = 0; i < MIN(curves.n, MOST_MAPS); i++) {
		if (i >= OPEN_MAPS)
			page_fold(out, "%s", curves.items[i].first->name);
		print_map(out, &members, &columns, &curves.items[i]);
		if (i >= OPEN_MAPS)
			page_fold_end(out);
	}
	if (curves.n > MOST_MAPS)
		page_element(out, "p", "note", "Only the first %d metrics are drawn.", MOST_MAPS);
}

void html_heat_maps(FILE *out, const struct run *run)
{
	for (enum part_sort sort = SORT_CPU; sort <= SORT_OTHER; sort++)
		print_maps(out, run, sort);
}
