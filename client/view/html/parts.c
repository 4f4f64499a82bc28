#include "client/view/html/page.h"
#include "client/view/html/plot.h"
#include "client/view/html/sections.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define MOST_BARS 16
#define MOST_ROWS 256

char *html_part_name(int cpu, int thread, const char *name)
{
	AUTO_FREE char *task = thread == NONE    ? xstrdup(name ?: "")
			       : name && name[0] ? xasprintf("%s (%d)", name, thread)
						 : xasprintf("thread %d", thread);

	if (cpu == NONE)
		return STEAL(task);
	return xasprintf("%s%sCPU %d", task, task[0] ? " on " : "", cpu);
}

const char *html_part_kind(const struct part *part)
{
	return part->thread != NONE ? "thread" : part->cpu != NONE ? "CPU" : "part";
}

const struct value *html_part_activity(const struct part *part)
{
	const struct value *first = NULL;

	FOREACH(value, part->metrics.values, part->metrics.n) {
		/* On a CPU, cpu-clock includes idle time, so it is as blind as wall-clock. */
		if (!value_is_known(value) || value->kind != VALUE_COUNT ||
		    text_after(value->name, "wall-clock") ||
		    (part->thread == NONE && text_after(value->name, "cpu-clock")))
			continue;
		if (streq(value->unit, "s"))
			return value;
		first = first ?: value;
	}
	return first;
}

/* A part, and its value of the metric that all are ranked by. */
struct ranked {
	const struct part *part;
	const struct value *value;
};

static int by_value(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	double x = value_is_known(a->value) ? a->value->number : -1;
	double y = value_is_known(b->value) ? b->value->number : -1;

	return (x < y) - (x > y) ?: (a->part > b->part) - (a->part < b->part);
}

static char *value_text(const struct value *value)
{
	struct label status = units_status(value);

	return xasprintf(status.text[0] ? "%s (%s)" : "%s%s", units_value(value).text, status.text);
}

static void print_bars(FILE *out, const struct ranked *ranks, size_t n, const struct value *metric)
{
	AUTO_FREE char *remark = n > MOST_BARS ? xasprintf("the highest %d of %s", MOST_BARS,
							   units_plain((double)n).text)
					       : xstrdup("highest first");
	struct extent extent = { .is_set = true };
	unsigned used = 0;

	FOREACH(rank, ranks, n)
		if (value_is_known(rank->value))
			extent_add(&extent, rank->value->number);

	struct axis x = axis_around(extent, metric->unit);
	figure_begin(out, metric->name, remark);
	FOREACH(rank, ranks, MIN(n, MOST_BARS)) {
		const struct part *part = rank->part;
		AUTO_FREE char *name = html_part_name(part->cpu, part->thread, part->name);
		AUTO_FREE char *text = value_text(rank->value);

		lane_begin(out, &x, name);
		if (value_is_known(rank->value)) {
			lane_bar(out, &x, rank->value->number, rank->value->status);
			used |= 1U << rank->value->status;
		}
		lane_end(out, class_of_style(style_of_value(rank->value)), text);
	}
	lanes_axis(out, &x);
	figure_end(out, used);
}

static void print_table(FILE *out, const struct ranked *ranks, size_t n)
{
	SCOPED(grid) struct grid grid = { .alignment = "lr" };
	SCOPED(strv) struct strv names = { 0 };

	FOREACH(rank, ranks, n)
		FOREACH(value, rank->part->metrics.values, rank->part->metrics.n)
			if (value->status != STATUS_UNSUPPORTED)
				strv_add_once(&names, "%s", value->name);
	grid_add_header(&grid, "");
	FOREACH(name, names.items, names.n)
		grid_add(&grid, STYLE_BOLD, "%s", *name);
	FOREACH(rank, ranks, n) {
		const struct part *part = rank->part;
		AUTO_FREE char *title = html_part_name(part->cpu, part->thread, part->name);

		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", title);
		FOREACH(name, names.items, names.n) {
			const struct value *value = metrics_find(&part->metrics, *name);
			AUTO_FREE char *text = value_text(value);

			grid_add(&grid, style_of_value(value), "%s", text);
		}
	}
	page_table(out, &grid);
}

void html_parts(FILE *out, const struct run *run)
{
	const struct parts *parts = &run->parts;
	const struct value *metric = NULL;

	if (parts->n == 0)
		return;
	FOREACH(part, parts->items, parts->n)
		metric = metric ?: html_part_activity(part);

	AUTO_FREE struct ranked *ranks = xcalloc(parts->n, sizeof(*ranks));
	FOREACH(part, parts->items, parts->n)
		ranks[part - parts->items] =
			(struct ranked){ part, metric ? metrics_find(&part->metrics, metric->name)
						      : NULL };
	qsort(ranks, parts->n, sizeof(*ranks), by_value);

	page_element(out, "h3", NULL, "Totals of each %s", html_part_kind(parts->items));
	if (metric) {
		print_bars(out, ranks, parts->n, metric);
		page_fold(out, "All metrics");
	}
	print_table(out, ranks, MIN(parts->n, MOST_ROWS));
	if (parts->n > MOST_ROWS)
		page_element(out, "p", "note", "The first %d of %s. The json format has all.",
			     MOST_ROWS, units_plain((double)parts->n).text);
	if (metric)
		page_fold_end(out);
}
