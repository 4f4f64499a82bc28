#include "client/view/html/page.h"
#include "client/view/html/plot.h"
#include "client/view/html/sections.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define MOST_BARS 16
#define MOST_ROWS 256

char *html_part_name(const struct part *part)
{
	const char *name = part->name ?: "";
	int id = part->thread != NONE ? part->thread : part->pid ?: NONE;
	AUTO_FREE char *task =
		id == NONE ? xstrdup(name)
		: name[0]  ? xasprintf("%s (%d)", name, id)
			   : xasprintf("%s %d", html_sort_noun(html_part_sort(part)), id);

	if (part->is_function && part->group)
		return xasprintf("%s in %s", task, part->group);
	if (part->cpu == NONE)
		return STEAL(task);
	return xasprintf("%s%sCPU %d", task, task[0] ? " on " : "", part->cpu);
}

enum part_sort html_part_sort(const struct part *part)
{
	static const enum part_sort sorts[] = {
		[PART_CPU] = SORT_CPU,         [PART_THREAD] = SORT_THREAD,
		[PART_PROCESS] = SORT_PROCESS, [PART_REGION] = SORT_REGION,
		[PART_NAMED] = SORT_OTHER,
	};

	return part->is_function ? SORT_FUNCTION : sorts[part_kind(part)];
}

const char *html_sort_noun(enum part_sort sort)
{
	static const char *const nouns[] = { "CPU",      "thread", "process",
					     "function", "region", "part" };

	return nouns[sort];
}

const struct value *html_part_activity(const struct part *part)
{
	const struct value *first = NULL, *busy = metrics_find(&part->metrics, "cpus-utilized");

	if (part_kind(part) == PART_CPU && value_is_known(busy))
		return busy;
	FOREACH(value, part->metrics.values, part->metrics.n) {
		/* On a CPU, cpu-clock includes idle time, so it is as blind as wall-clock. */
		if (!value_is_known(value) || value->kind != VALUE_COUNT ||
		    text_after(value->name, "wall-clock") ||
		    (part->cpu != NONE && part->thread == NONE &&
		     text_after(value->name, "cpu-clock")))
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
		AUTO_FREE char *name = html_part_name(part);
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
		AUTO_FREE char *title = html_part_name(part);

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

static void print_sort(FILE *out, const struct run *run, enum part_sort sort)
{
	AUTO_FREE struct ranked *ranks = NULL;
	const struct value *metric = NULL;
	size_t n = 0;

	FOREACH(part, run->parts.items, run->parts.n) {
		if (html_part_sort(part) != sort)
			continue;
		PUSH(ranks, n)->part = part;
		metric = metric ?: html_part_activity(part);
	}
	if (!ranks)
		return;
	FOREACH(rank, ranks, metric ? n : 0)
		rank->value = metrics_find(&rank->part->metrics, metric->name);
	qsort(ranks, n, sizeof(*ranks), by_value);

	/* The others have their pictures in html_profiles. */
	if (metric && (sort <= SORT_THREAD || sort == SORT_OTHER)) {
		page_element(out, "h3", NULL, "Totals of each %s", html_sort_noun(sort));
		print_bars(out, ranks, n, metric);
	}
	page_fold(out, "All metrics of each %s", html_sort_noun(sort));
	print_table(out, ranks, MIN(n, MOST_ROWS));
	if (n > MOST_ROWS)
		page_element(out, "p", "note", "The first %d of %s. The json format has all.",
			     MOST_ROWS, units_plain((double)n).text);
	page_fold_end(out);
}

void html_parts(FILE *out, const struct run *run)
{
	for (enum part_sort sort = SORT_CPU; sort <= SORT_OTHER; sort++)
		print_sort(out, run, sort);
}
