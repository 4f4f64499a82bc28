#include "client/view/text/regions.h"

#include "client/view/layout/digest.h"
#include "client/view/layout/grid.h"
#include "client/view/layout/units.h"
#include "client/view/text/report.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define INDENT 2

static void list_regions(const struct variant *variant, struct strv *names, struct strv *columns)
{
	FOREACH(run, variant->runs, variant->n_runs) {
		FOREACH(part, run->parts.items, run->parts.n) {
			if (part_kind(part) != PART_REGION || !part->name ||
			    strv_contains(names, part->name))
				continue;
			strv_add(names, part->name);
			FOREACH(value, part->metrics.values, part->metrics.n)
				if (value->status != STATUS_UNSUPPORTED)
					strv_add_once(columns, "%s", value->name);
		}
	}
}

/* The runs that have the region, each with the region's metrics in place of its own. */
static struct run *runs_of_region(const struct variant *variant, const char *name, size_t *ret_n)
{
	struct run *runs = NULL;
	size_t n = 0;

	FOREACH(run, variant->runs, variant->n_runs) {
		FOREACH(part, run->parts.items, run->parts.n) {
			if (part_kind(part) == PART_REGION && streq(part->name ?: "", name))
				*PUSH(runs, n) = (struct run){ .end = run->end,
							       .exit_code = run->exit_code,
							       .signal = run->signal,
							       .metrics = part->metrics };
		}
	}
	*ret_n = n;
	return runs;
}

static void add_region_row(struct grid *grid, const struct variant *variant, const char *name,
			   const struct strv *columns)
{
	struct variant region = { .ignore_failure = variant->ignore_failure };
	AUTO_FREE struct run *runs = runs_of_region(variant, name, &region.n_runs);
	SCOPED(digest) struct digest digest = { 0 };

	region.runs = runs;
	digest_make(&digest, &region);
	grid_add_row(grid);
	if (digest.n_runs < variant->n_runs)
		grid_add(grid, STYLE_PLAIN, "%s (%zu of %zu runs)", name, digest.n_runs,
			 variant->n_runs);
	else
		grid_add(grid, STYLE_PLAIN, "%s", name);
	FOREACH(column, columns->items, columns->n) {
		const struct value *value = metrics_find(&digest.metrics, *column);

		grid_add(grid, style_of_value(value), "%s%s", report_mark(value),
			 units_value(value).text);
	}
}

void regions_print(const struct view *view, const struct variant *variant, bool markdown)
{
	SCOPED(grid) struct grid grid = { .alignment = "lr", .indent = INDENT };
	SCOPED(strv) struct strv names = { 0 };
	SCOPED(strv) struct strv columns = { 0 };

	list_regions(variant, &names, &columns);
	if (names.n == 0)
		return;

	grid_add_header(&grid, variant->n_runs > 1 ? "region, mean of a run" : "region");
	FOREACH(column, columns.items, columns.n)
		grid_add(&grid, STYLE_BOLD, "%s", *column);
	FOREACH(name, names.items, names.n)
		add_region_row(&grid, variant, *name, &columns);
	fputc('\n', view->out);
	if (markdown)
		grid_print_markdown(&grid, view->out);
	else
		grid_print(&grid, view);
}
