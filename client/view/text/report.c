#include "client/view/text/report.h"

#include "client/view/layout/digest.h"
#include "client/view/layout/escape.h"
#include "client/view/layout/notes.h"
#include "client/view/text/histogram.h"
#include "client/view/text/profile.h"
#include "client/view/text/regions.h"
#include "client/view/text/rows.h"
#include "client/view/text/topdown.h"
#include "client/view/text/variants.h"
#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/text.h"

#define INDENT 2

struct page {
	const struct view *view;
	bool markdown;
};

char *report_part_title(const struct part *part)
{
	struct buffer title = { 0 };

	if (part->cpu != NONE)
		buffer_printf(&title, "cpu %d", part->cpu);
	if (part->thread != NONE)
		buffer_printf(&title, "%s%d", title.size ? " " : "", part->thread);
	if (part->pid > 0)
		buffer_printf(&title, "%d", part->pid);
	if (part->name)
		buffer_printf(&title, "%s%s", title.size ? " " : "", part->name);
	return buffer_steal(&title);
}

const char *report_mark(const struct value *value)
{
	if (value && value->status == STATUS_SCALED)
		return "~";
	return value && value->status == STATUS_PARTIAL ? "?" : "";
}

static void print_grid(const struct page *page, const struct grid *grid)
{
	fputc('\n', page->view->out);
	if (page->markdown)
		grid_print_markdown(grid, page->view->out);
	else
		grid_print(grid, page->view);
}

static void print_title(const struct page *page, const char *name, const char *detail)
{
	FILE *out = page->view->out;

	if (page->markdown) {
		fputs("### ", out);
		escape_markdown(out, name);
		escape_markdown(out, detail);
	} else {
		style_puts(page->view, STYLE_BOLD, name);
		style_puts(page->view, STYLE_DIM, detail);
	}
	fputc('\n', out);
}

static void print_note(const struct page *page, enum style style, const char *prefix,
		       const char *text)
{
	FILE *out = page->view->out;

	if (page->markdown) {
		fprintf(out, "- %s", prefix);
		escape_markdown(out, text);
	} else {
		fprintf(out, "%*s", INDENT, "");
		style_print(page->view, style, "%s%s", prefix, text);
	}
	fputc('\n', out);
}

/* What a count comes to over the run's time, which makes runs of different lengths comparable. */
static void add_rate(struct grid *grid, const struct value *value, const struct metrics *metrics)
{
	const struct value *wall = metrics_find(metrics, "wall-clock");
	bool has_rate = value_is_known(value) && value_is_known(wall) && wall->number > 0;
	double rate = has_rate ? value->number / wall->number : 0;

	if (has_rate && streq(value->name, "task-clock"))
		grid_add(grid, STYLE_DIM, "%.2f CPUs", rate);
	else if (has_rate && !value->unit[0] && value->kind == VALUE_COUNT)
		grid_add(grid, STYLE_DIM, "%s/s", units_brief(rate, "").text);
	else
		grid_add(grid, STYLE_DIM, "%s", "");
}

static void add_spread(struct grid *grid, const struct value *value, const struct summary *summary)
{
	if (summary->n < 2) {
		for (int i = 0; i < 3; i++)
			grid_add(grid, STYLE_DIM, "-");
		return;
	}
	grid_add(grid, STYLE_PLAIN, "± %s", units_number(summary->stdev, value->unit).text);
	grid_add(grid, STYLE_DIM, "%s", units_number(summary->min, value->unit).text);
	grid_add(grid, STYLE_DIM, "%s", units_number(summary->max, value->unit).text);
}

static bool any_has_status(const struct metrics *metrics)
{
	FOREACH(value, metrics->values, metrics->n)
		if (units_status(value).text[0])
			return true;
	return false;
}

static void print_values(const struct page *page, const struct digest *digest)
{
	bool repeated = digest->n_runs > 1, has_status = any_has_status(&digest->metrics);
	SCOPED(grid)
	struct grid grid = { .alignment = repeated ? "lrrrrl" : "lrrl", .indent = INDENT };

	if (repeated || page->markdown) {
		grid_add_header(&grid,
				repeated ? "metric\tmean\tstdev\tmin\tmax" : "metric\tvalue\trate");
		if (has_status)
			grid_add(&grid, STYLE_BOLD, "status");
	}
	FOREACH(value, digest->metrics.values, digest->metrics.n) {
		/* The notes name the first kind. */
		if (value->status == STATUS_UNSUPPORTED ||
		    topdown_tree_shows(&digest->metrics, value))
			continue;
		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", value->name);
		grid_add(&grid, style_of_value(value) ?: STYLE_BOLD, "%s", units_value(value).text);
		if (repeated)
			add_spread(&grid, value,
				   &digest->summaries[value - digest->metrics.values]);
		else
			add_rate(&grid, value, &digest->metrics);
		if (has_status)
			grid_add(&grid, STYLE_DOUBTFUL, "%s", units_status(value).text);
	}
	if (grid.n_rows > 0)
		print_grid(page, &grid);
	topdown_tree_print(page->view, &digest->metrics, page->markdown);
}

/* Processes, functions and regions have tables of their own. */
static bool is_plain_part(const struct part *part)
{
	return part_kind(part) != PART_REGION && !profile_table_shows(part);
}

static void list_part_columns(const struct parts *parts, struct strv *into)
{
	FOREACH(part, parts->items, parts->n)
		FOREACH(value, part->metrics.values, is_plain_part(part) ? part->metrics.n : 0)
			if (value->status != STATUS_UNSUPPORTED &&
			    !streq(value->name, "wall-clock") && !strv_contains(into, value->name))
				strv_add(into, value->name);
}

static void note_on_part(const struct value *value, const char *title, const struct digest *digest,
			 struct strv *notes)
{
	const struct value *whole = value ? metrics_find(&digest->metrics, value->name) : NULL;

	if (report_mark(value)[0])
		strv_add_once(notes, "~ marks a scaled count, and ? a partial one");
	if (value_is_known(value) && value->reason &&
	    !(whole && streq(whole->reason ?: "", value->reason)))
		strv_add_once(notes, "%s: %s", title, value->reason);
}

static void print_parts(const struct page *page, const struct digest *digest, struct strv *notes)
{
	const struct parts *parts = &digest->last->parts;
	SCOPED(grid) struct grid grid = { .alignment = "lr", .indent = INDENT };
	SCOPED(strv) struct strv columns = { 0 };

	list_part_columns(parts, &columns);
	grid_add_header(&grid, digest->n_runs > 1 ? "part, in the last run" : "part");
	FOREACH(name, columns.items, columns.n)
		grid_add(&grid, STYLE_BOLD, "%s", *name);
	FOREACH(part, parts->items, parts->n) {
		if (!is_plain_part(part))
			continue;
		AUTO_FREE char *title = report_part_title(part);

		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", title);
		FOREACH(name, columns.items, columns.n) {
			const struct value *value = metrics_find(&part->metrics, *name);

			grid_add(&grid, style_of_value(value), "%s%s", report_mark(value),
				 units_value(value).text);
			note_on_part(value, title, digest, notes);
		}
	}
	if (columns.n > 0 && grid.n_rows > 2)
		print_grid(page, &grid);
}

static bool any_has_bins(const struct metrics *metrics)
{
	FOREACH(value, metrics->values, metrics->n)
		if (value->sampling && value->sampling->histogram.n > 0)
			return true;
	return false;
}

static void print_variant(const struct page *page, const struct variant *variant,
			  struct strv *failures, struct strv *notes)
{
	SCOPED(digest) struct digest digest = { 0 };
	char detail[32] = "";

	digest_make(&digest, variant);
	if (variant->n_runs != 1)
		snprintf(detail, sizeof(detail), "  (%zu runs)", variant->n_runs);
	print_title(page, variant->name, detail);
	if (!digest.last)
		return;

	notes_on_runs(variant, failures);
	if (variant->counted)
		strv_add_once(notes, "counted: %s, while the command ran", variant->counted);
	notes_on_values(variant, &digest.metrics, notes);
	print_values(page, &digest);
	print_parts(page, &digest, notes);
	profile_table_print(page->view, variant, page->markdown, notes);
	regions_print(page->view, variant, page->markdown);
	if (!page->markdown && any_has_bins(&digest.metrics)) {
		fputc('\n', page->view->out);
		histograms_print(page->view, &digest.metrics);
	}
}

static bool has_part_tables(const struct variant *variant)
{
	FOREACH(run, variant->runs, variant->n_runs)
		FOREACH(part, run->parts.items, run->parts.n)
			if (!is_plain_part(part))
				return true;
	return false;
}

static void print_variants(const struct page *page, const struct result *result, struct strv *notes)
{
	variants_print(page->view, result, page->markdown, NULL);
	FOREACH(variant, result->variants, result->n_variants) {
		if (!has_part_tables(variant))
			continue;
		fputc('\n', page->view->out);
		print_title(page, variant->name, "");
		profile_table_print(page->view, variant, page->markdown, notes);
		regions_print(page->view, variant, page->markdown);
	}
}

static void print_footer(const struct page *page, const struct result *result,
			 const struct strv *failures, const struct strv *notes)
{
	if (failures->n + notes->n + result->user_only + result->warnings.n + result->tags.n > 0)
		fputc('\n', page->view->out);
	FOREACH(line, failures->items, failures->n)
		print_note(page, STYLE_BAD, "", *line);
	if (result->user_only)
		print_note(page, STYLE_DOUBTFUL, "", NOTE_USER_ONLY);
	FOREACH(line, notes->items, notes->n)
		print_note(page, STYLE_DIM, "", *line);
	FOREACH(line, result->warnings.items, result->warnings.n)
		print_note(page, STYLE_DOUBTFUL, "warning: ", *line);
	if (result->tags.n > 0) {
		AUTO_FREE char *tags = notes_tags(&result->tags);
		print_note(page, STYLE_DIM, "tags: ", tags);
	}
}

int report_print(const struct view *view, const struct result *result, bool markdown,
		 struct error *err)
{
	const struct page page = { view, markdown };
	SCOPED(strv) struct strv failures = { 0 };
	SCOPED(strv) struct strv notes = { 0 };
	int r = 0;

	if (result_has_rows(result))
		r = (markdown ? rows_print_markdown : rows_print_table)(view, result, NULL, err);
	else if (result->n_variants > 1)
		print_variants(&page, result, &notes);
	else if (result->n_variants == 1)
		print_variant(&page, result->variants, &failures, &notes);
	print_footer(&page, result, &failures, &notes);
	return r;
}
