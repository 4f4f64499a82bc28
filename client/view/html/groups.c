#include "client/view/html/page.h"
#include "client/view/html/plot.h"
#include "client/view/html/sections.h"
#include "client/view/text/rows.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#define MOST_GROUP_BARS 64
#define MOST_ROW_BARS 20

struct bar {
	const char *name, *group;
	const struct row *row;
	const struct row_group *whole_group; /* if the row is its total */
};

struct bars {
	struct bar *items;
	size_t n;
};

/* What the bars of one variant share. */
struct whole {
	size_t n_runs;
	double duration_ns; /* the mean */
	enum status status;
};

static int longest_first(const void *left, const void *right)
{
	const struct row *a = ((const struct bar *)left)->row,
			 *b = ((const struct bar *)right)->row;

	return (a->duration_ns.mean < b->duration_ns.mean) -
			       (a->duration_ns.mean > b->duration_ns.mean)
		       ?: (a->position > b->position) - (a->position < b->position);
}

static double share_of(const struct whole *whole, const struct row *row)
{
	return whole->duration_ns > 0 ? 100 * row->duration_ns.mean / whole->duration_ns : 0;
}

static void print_bar(FILE *out, const struct axis *x, const struct bar *bar,
		      const struct whole *whole)
{
	const struct summary *duration = &bar->row->duration_ns;
	AUTO_FREE char *text =
		xasprintf("%s (%.1f%%)", units_number(duration->mean / NS_PER_S, "s").text,
			  share_of(whole, bar->row));

	lane_begin_with(out, x, bar->name, bar->group);
	lane_bar(out, x, duration->mean / NS_PER_S, whole->status);
	lane_whisker(out, x,
		     (struct extent){ duration->min / NS_PER_S, duration->max / NS_PER_S, true },
		     "mean");
	lane_end(out, "", text);
}

static void print_bars(FILE *out, const char *title, struct bars *bars, size_t most,
		       const struct whole *whole)
{
	struct extent extent = { .is_set = true };
	char remark[128] = "";

	if (bars->n == 0)
		return;
	qsort(bars->items, bars->n, sizeof(*bars->items), longest_first);
	FOREACH(bar, bars->items, bars->n)
		extent_add(&extent, bar->row->duration_ns.max / NS_PER_S);
	if (bars->n > most)
		snprintf(remark, sizeof(remark), "the longest %zu of %zu%s", most, bars->n,
			 whole->n_runs > 1 ? "; " : "");
	if (whole->n_runs > 1)
		snprintf(remark + strlen(remark), sizeof(remark) - strlen(remark),
			 "mean of %zu runs, with a line from the lowest to the highest",
			 whole->n_runs);

	struct axis x = axis_around(extent, "s");
	figure_begin(out, title, remark);
	FOREACH(bar, bars->items, MIN(bars->n, most))
		print_bar(out, &x, bar, whole);
	lanes_axis(out, &x);
	figure_end(out, 1U << whole->status);
}

static void add_row(struct grid *grid, enum style style, const struct row *row,
		    const struct whole *whole)
{
	grid_add_row(grid);
	grid_add(grid, style, "%s", row->name);
	grid_add(grid, style, "%s", units_plain(row->count.mean).text);
	grid_add(grid, style, "%.3f", row->duration_ns.mean / NS_PER_MS);
	if (whole->n_runs > 1)
		grid_add(grid, style, "%.3f", row->duration_ns.stdev / NS_PER_MS);
	grid_add(grid, style, "%.1f%%", share_of(whole, row));
}

static void print_group(FILE *out, const struct row_group *group, const struct whole *whole)
{
	SCOPED(grid) struct grid grid = { .alignment = "lr" };

	grid_add_header(&grid, whole->n_runs > 1 ? "name\tmean count\tmean (ms)\tstdev (ms)\tshare"
						 : "name\tcount\ttime (ms)\tshare");
	for (size_t i = group->n_rows; i-- > 0;)
		add_row(&grid, STYLE_PLAIN, &group->rows[i], whole);
	add_row(&grid, STYLE_BOLD, &group->total, whole);
	page_fold(out, "%s: %s in %zu row%s", group->name,
		  units_number(group->total.duration_ns.mean / NS_PER_S, "s").text, group->n_rows,
		  group->n_rows == 1 ? "" : "s");
	page_table(out, &grid);
	page_fold_end(out);
}

int html_rows(FILE *out, const struct variant *variant, struct error *err)
{
	SCOPED(row_table) struct row_table table = { 0 };
	struct whole whole = { .n_runs = variant->n_runs };
	struct bars groups = { 0 }, rows = { 0 };

	int r = rows_lay_out(&table, variant, true, err);
	if (r < 0)
		return r;
	whole.status = row_table_status(&table);
	FOREACH(group, table.groups, table.n_groups) {
		whole.duration_ns += group->total.duration_ns.mean;
		*PUSH(groups.items, groups.n) =
			(struct bar){ group->name, NULL, &group->total, group };
		FOREACH(row, group->rows, group->n_rows)
			*PUSH(rows.items, rows.n) =
				(struct bar){ row->name, group->name, row, NULL };
	}
	print_bars(out, "Time per group", &groups, MOST_GROUP_BARS, &whole);
	print_bars(out, "Time per row", &rows, MOST_ROW_BARS, &whole);
	page_element(out, "h3", NULL, "All rows");
	FOREACH(bar, groups.items, groups.n)
		print_group(out, bar->whole_group, &whole);
	free(groups.items);
	free(rows.items);
	return 0;
}
