#include "client/view/text/profile.h"

#include <math.h>

#include "client/view/layout/units.h"
#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/text.h"
#include "common/base/tree.h"
#include "common/model/profile.h"

#define MOST_LINES 20
#define LONGEST_TITLE 70
#define FEWEST_ERRORS 3 /* about ten samples */

/* The parts that share a label, added up over the runs. */
struct line {
	struct part label; /* borrows its strings */
	size_t n_parts;
	struct metrics sum;
	double size, variance; /* of the metric that the table is sorted by */
	uint32_t most_samples; /* of any metric in any run */
};

struct lines {
	struct tree by_label;
	struct line **items;
	size_t n, n_runs;
	bool keeps_pids, has_functions, is_sampled, has_errors;
	struct strv columns;
	const char *key; /* the first count among them */
	double total;
};

static void free_line(void *item)
{
	metrics_clear(&((struct line *)item)->sum);
	free(item);
}

static void lines_clear(struct lines *lines)
{
	tree_empty(&lines->by_label, free_line);
	free(lines->items);
	strv_clear(&lines->columns);
}

bool profile_table_shows(const struct part *part)
{
	return part->is_function || part->pid > 0 ||
	       (part->name && !part->group && part->thread == NONE &&
		streq(part->name, PROFILE_UNKNOWN));
}

static int compare_line_labels(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return a->pid - b->pid
		       ?: strcmp(a->name ?: "", b->name ?: "")
			  ?: strcmp(a->group ?: "", b->group ?: "");
}

static int compare_line_sizes(const void *left, const void *right)
{
	const struct line *a = *(struct line *const *)left, *b = *(struct line *const *)right;

	return (a->size < b->size) - (a->size > b->size)
		?: (a->most_samples < b->most_samples) - (a->most_samples > b->most_samples)
		?: compare_line_labels(a, b);
}

static void add_to_line(struct lines *lines, const struct part *part)
{
	struct part label = *part;

	/* Pids differ from run to run. */
	label.pid = lines->keeps_pids ? part->pid : 0;
	struct line *line = tree_find(&lines->by_label, &label);
	if (!line) {
		line = *PUSH(lines->items, lines->n) = NEW(struct line);
		line->label = label;
		tree_insert(&lines->by_label, line);
	}

	const struct value *key = metrics_find(&part->metrics, lines->key);
	if (value_is_known(key)) {
		line->size += key->number;
		line->variance += key->error * key->error;
		lines->total += key->number;
		lines->is_sampled |= key->status == STATUS_SCALED;
		lines->has_errors |= key->error > 0;
	}
	FOREACH(value, part->metrics.values, part->metrics.n)
		line->most_samples = MAX(line->most_samples, value->n_samples);
	line->n_parts++;
	lines->has_functions |= part->is_function;
	metrics_accumulate(&line->sum, &part->metrics);
}

/* In the order of the totals. */
static void choose_columns(struct lines *lines, const struct run *run)
{
	size_t n_processes = 0;

	FOREACH(total, run->metrics.values, run->metrics.n) {
		FOREACH(part, run->parts.items, run->parts.n) {
			if (!profile_table_shows(part) ||
			    !metrics_find(&part->metrics, total->name))
				continue;
			strv_add_once(&lines->columns, "%s", total->name);
			if (!lines->key && total->kind == VALUE_COUNT)
				lines->key = total->name;
			break;
		}
	}
	FOREACH(part, run->parts.items, run->parts.n)
		n_processes += part->pid > 0 && !part->is_function;
	lines->keeps_pids = lines->n_runs == 1 && n_processes < MOST_LINES;
}

static void collect_lines(struct lines *lines, const struct variant *variant)
{
	size_t n_good = 0;

	FOREACH(run, variant->runs, variant->n_runs)
		n_good += variant_run_succeeded(variant, run);
	lines->n_runs = n_good ?: variant->n_runs;
	FOREACH(run, variant->runs, variant->n_runs)
		if (lines->columns.n == 0)
			choose_columns(lines, run);
	if (lines->columns.n == 0)
		return;
	/* With formulas alone there are no shares, and the parts stay in their order. */
	lines->key = lines->key ?: "";

	FOREACH(run, variant->runs, variant->n_runs)
		FOREACH(part, run->parts.items, run->parts.n)
			if (profile_table_shows(part) &&
			    (n_good == 0 || variant_run_succeeded(variant, run)))
				add_to_line(lines, part);
	if (lines->key[0] && lines->n > 1)
		qsort(lines->items, lines->n, sizeof(struct line *), compare_line_sizes);
}

static char *line_title(const struct lines *lines, const struct line *line)
{
	const struct part *label = &line->label;
	struct buffer title = { 0 };
	size_t length = strlen(label->name ?: "");
	bool is_cut = length > LONGEST_TITLE;

	if (label->pid > 0)
		buffer_printf(&title, "%d ", label->pid);
	/* Do not cut inside a character. */
	for (length = MIN(length, LONGEST_TITLE);
	     is_cut && length > 0 && (label->name[length] & 0xc0) == 0x80;)
		length--;
	buffer_printf(&title, "%.*s%s", (int)length, label->name ?: "", is_cut ? "..." : "");
	if (!label->is_function && line->n_parts > lines->n_runs)
		buffer_printf(&title, " (%.4g)", (double)line->n_parts / (double)lines->n_runs);
	return buffer_steal(&title);
}

/* A quotient of a few samples says nothing, and the table has no room for its error. */
static bool is_thinly_sampled(const struct lines *lines, const struct line *line)
{
	return lines->has_errors && line->size < FEWEST_ERRORS * sqrt(line->variance);
}

static void add_numbers(struct grid *grid, const struct lines *lines, struct line *line)
{
	double percent = lines->total > 0 ? 100 / lines->total : 0;

	if (lines->key[0])
		grid_add(grid, STYLE_BOLD, "%.1f%%", line->size * percent);
	if (lines->has_errors)
		grid_add(grid, STYLE_DIM, "± %.1f", sqrt(line->variance) * percent);
	metrics_derive(&line->sum);
	FOREACH(name, lines->columns.items, lines->columns.n) {
		const struct value *sum = metrics_find(&line->sum, *name);

		if (!value_is_known(sum) ||
		    (sum->kind == VALUE_FORMULA && is_thinly_sampled(lines, line))) {
			grid_add(grid, STYLE_DIM, "-");
			continue;
		}

		double number =
			sum->number / (sum->kind == VALUE_COUNT ? (double)lines->n_runs : 1);
		if (sum->kind == VALUE_COUNT && !sum->unit[0])
			number = round(number);
		grid_add(grid, sum->status == STATUS_PARTIAL ? STYLE_DOUBTFUL : STYLE_PLAIN, "%s%s",
			 sum->status == STATUS_PARTIAL  ? "?"
			 : sum->status == STATUS_SCALED ? "~"
							: "",
			 units_number(number, sum->unit).text);
	}
}

static void add_line(struct grid *grid, const struct lines *lines, struct line *line,
		     struct strv *notes)
{
	AUTO_FREE char *title = line_title(lines, line);
	const struct value *first = line->sum.values;
	const char *group = line->label.group;

	grid_add_row(grid);
	grid_add(grid, STYLE_PLAIN, "%s", title);
	if (lines->has_functions)
		grid_add(grid, STYLE_DIM, "%s", group ?: "");
	add_numbers(grid, lines, line);
	/* The totals' notes have the reasons for what is partial. */
	if (first && first->reason && first->status <= STATUS_SCALED)
		strv_add_once(notes, "%s%s%s: %s", title, group ? " in " : "", group ?: "",
			      first->reason);
}

static void add_other_lines(struct grid *grid, const struct lines *lines, size_t first)
{
	struct line rest = { 0 };

	for (size_t i = first; i < lines->n; i++) {
		rest.size += lines->items[i]->size;
		rest.variance += lines->items[i]->variance;
		metrics_accumulate(&rest.sum, &lines->items[i]->sum);
	}
	grid_add_row(grid);
	grid_add(grid, STYLE_DIM, "%zu more, in --json", lines->n - first);
	if (lines->has_functions)
		grid_add(grid, STYLE_DIM, "%s", "");
	add_numbers(grid, lines, &rest);
	metrics_clear(&rest.sum);
}

/* A function with no share, and one stray sample of another metric, is not worth a line. */
static size_t count_shown(const struct lines *lines)
{
	size_t n = MIN(lines->n, MOST_LINES);

	while (lines->has_functions && lines->has_errors && n > 1 &&
	       lines->items[n - 1]->size == 0 && lines->items[n - 1]->most_samples <= 1)
		n--;
	return n + 1 == lines->n ? lines->n : n;
}

void profile_table_print(const struct view *view, const struct variant *variant, bool markdown,
			 struct strv *notes)
{
	SCOPED(lines) struct lines lines = { .by_label.compare = compare_line_labels };
	SCOPED(grid) struct grid grid = { .indent = 2 };

	collect_lines(&lines, variant);
	if (lines.n == 0)
		return;

	size_t n_shown = count_shown(&lines);
	grid.alignment = lines.has_functions ? "llr" : "lr";
	grid_add_header(&grid, lines.has_functions ? "function\tin" : "process");
	if (lines.key[0])
		grid_add(&grid, STYLE_BOLD, "share");
	if (lines.has_errors)
		grid_add(&grid, STYLE_BOLD, "error");
	FOREACH(name, lines.columns.items, lines.columns.n)
		grid_add(&grid, STYLE_BOLD, "%s", *name);
	for (size_t i = 0; i < n_shown; i++)
		add_line(&grid, &lines, lines.items[i], notes);
	if (n_shown < lines.n)
		add_other_lines(&grid, &lines, n_shown);
	if (lines.is_sampled || !lines.key[0])
		strv_add_once(notes, "~ marks an estimate from samples");

	fputc('\n', view->out);
	if (markdown)
		grid_print_markdown(&grid, view->out);
	else
		grid_print(&grid, view);
}
