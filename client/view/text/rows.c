#include "client/view/text/rows.h"

#include <math.h>

#include "client/view/layout/escape.h"
#include "client/view/layout/grid.h"
#include "client/view/layout/units.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/wire/json_writer.h"

enum medium {
	MEDIUM_TERMINAL,
	MEDIUM_MARKDOWN,
	MEDIUM_CSV,
};

struct sheet {
	struct grid grid;
	struct rows_layout layout;
	enum medium medium;
	const struct row_table *table;
	const char *variant; /* for a column of its own; NULL for none */
};

int rows_lay_out(struct row_table *table, const struct variant *variant, bool grouped,
		 struct error *err)
{
	if (row_table_fill(table, variant, grouped) == 0)
		return 0;
	error_fill(err, ERROR_LOCAL, "", "%s: too many rows and runs for one report",
		   variant->name);
	return error_advise(err, -E2BIG, "use --format json, or fewer runs");
}

static void add_exact(struct sheet *sheet, double number)
{
	SCOPED(buffer) struct buffer text = { 0 };

	if (isfinite(number))
		json_append_number(&text, number);
	grid_add(&sheet->grid, STYLE_PLAIN, "%s", text.data ?: "");
}

static void add_count(struct sheet *sheet, enum style style, double count)
{
	if (sheet->medium == MEDIUM_CSV)
		add_exact(sheet, count);
	else
		grid_add(&sheet->grid, style, "%s", units_plain(count).text);
}

static void add_decimal(struct sheet *sheet, enum style style, double number)
{
	double hundredths = round(100 * number);

	if (sheet->medium == MEDIUM_CSV)
		add_exact(sheet, number);
	else if (number < 1000 || number > 1e13)
		grid_add(&sheet->grid, style, "%.2f", number);
	else
		grid_add(&sheet->grid, style, "%s.%02.0f",
			 units_plain(floor(hundredths / 100)).text, fmod(hundredths, 100));
}

static void add_numbers(struct sheet *sheet, enum style style, const struct row *row)
{
	for (size_t run = 0; run < sheet->table->n_runs; run++) {
		add_count(sheet, style, row->counts[run]);
		add_decimal(sheet, style, row->durations_ns[run] / NS_PER_MS);
	}
	if (sheet->table->n_runs < 2)
		return;
	add_decimal(sheet, style, row->count.mean);
	if (sheet->layout.stdev)
		add_decimal(sheet, style, row->count.stdev);
	add_decimal(sheet, style, row->duration_ns.mean / NS_PER_MS);
	if (sheet->layout.stdev)
		add_decimal(sheet, style, row->duration_ns.stdev / NS_PER_MS);
}

/* In CSV, what V8's own report lacks comes last, so that its columns keep their places. */
static void add_row(struct sheet *sheet, const struct row_group *group, const struct row *row)
{
	enum style style = row == &group->total ? STYLE_BOLD : STYLE_PLAIN;
	bool indented = sheet->layout.grouped && sheet->medium == MEDIUM_TERMINAL;
	enum status status = row_table_status(sheet->table);

	grid_add_row(&sheet->grid);
	if (sheet->layout.grouped && sheet->medium == MEDIUM_MARKDOWN)
		grid_add(&sheet->grid, style, "%s", group->name);
	grid_add(&sheet->grid, style, "%s%s", indented ? "  " : "", row->name);
	add_numbers(sheet, style, row);
	if (sheet->medium != MEDIUM_CSV)
		return;
	if (sheet->layout.grouped)
		grid_add(&sheet->grid, style, "%s", group->name);
	if (status != STATUS_COUNTED)
		grid_add(&sheet->grid, style, "%s", status_names[status]);
	if (sheet->variant)
		grid_add(&sheet->grid, style, "%s", sheet->variant);
}

static void add_run_titles(struct sheet *sheet, size_t run)
{
	enum status status = sheet->table->statuses[run];
	bool marked = status != STATUS_COUNTED && sheet->medium != MEDIUM_CSV;
	char number[24] = "";

	if (sheet->table->n_runs > 1)
		snprintf(number, sizeof(number), " %zu", run + 1);
	grid_add(&sheet->grid, STYLE_BOLD, "Count%s", number);
	grid_add(&sheet->grid, STYLE_BOLD, "Duration%s (ms%s%s)", number, marked ? ", " : "",
		 marked ? status_names[status] : "");
}

static void add_titles(struct sheet *sheet)
{
	bool several = sheet->table->n_runs > 1, csv = sheet->medium == MEDIUM_CSV;
	const struct {
		bool wanted;
		const char *title;
	} later[] = {
		{ several, "Count Mean" },
		{ several && sheet->layout.stdev, "Count Stdev" },
		{ several, "Duration Mean (ms)" },
		{ several && sheet->layout.stdev, "Duration Stdev (ms)" },
		{ csv && sheet->layout.grouped, "Group" },
		{ csv && row_table_status(sheet->table) != STATUS_COUNTED, "Status" },
		{ sheet->variant, "Variant" },
	};

	grid_add_header(&sheet->grid, sheet->layout.grouped && !csv ? "Group\tName" : "Name");
	for (size_t run = 0; run < sheet->table->n_runs; run++)
		add_run_titles(sheet, run);
	FOREACH(column, later, ARRAY_SIZE(later))
		if (column->wanted)
			grid_add(&sheet->grid, STYLE_BOLD, "%s", column->title);
}

static void add_title_pair(struct sheet *sheet, enum style style, const char *title)
{
	grid_add(&sheet->grid, style, "%s", title);
	if (sheet->layout.stdev)
		grid_add(&sheet->grid, style, "stdev");
}

/* Two short lines, since a terminal has little width to spare. */
static void add_terminal_titles(struct sheet *sheet, const char *name)
{
	const struct row_table *table = sheet->table;
	struct grid *grid = &sheet->grid;

	if (table->n_runs > 1 || table->statuses[0] != STATUS_COUNTED) {
		grid_add_header(grid, "");
		for (size_t run = 0; run < table->n_runs; run++) {
			enum status status = table->statuses[run];

			grid_add(grid, STYLE_DIM, "run %zu", run + 1);
			grid_add(grid, STYLE_DOUBTFUL, "%s",
				 status == STATUS_COUNTED ? "" : status_names[status]);
		}
		for (int i = 0; table->n_runs > 1 && i < 2; i++)
			add_title_pair(sheet, STYLE_DIM, "mean");
	}
	grid_add_row(grid);
	grid_add(grid, STYLE_BOLD, "%s", name);
	for (size_t run = 0; run < table->n_runs; run++) {
		grid_add(grid, STYLE_BOLD, "count");
		grid_add(grid, STYLE_BOLD, "ms");
	}
	for (int i = 0, each = 1 + sheet->layout.stdev; table->n_runs > 1 && i < 2 * each; i++)
		grid_add(grid, STYLE_BOLD, "%s", i < each ? "count" : "ms");
}

static void fill_sheet(struct sheet *sheet)
{
	if (sheet->medium != MEDIUM_TERMINAL)
		add_titles(sheet);
	FOREACH(group, sheet->table->groups, sheet->table->n_groups) {
		if (sheet->medium == MEDIUM_TERMINAL) {
			if (group != sheet->table->groups)
				grid_add_row(&sheet->grid);
			add_terminal_titles(sheet, sheet->layout.grouped ? group->name : "name");
		}
		FOREACH(row, group->rows, group->n_rows)
			add_row(sheet, group, row);
		add_row(sheet, group, &group->total);
	}
}

static void print_sheet(struct sheet *sheet, const struct view *view, const char *heading)
{
	switch (sheet->medium) {
	case MEDIUM_TERMINAL:
		if (heading) {
			style_puts(view, STYLE_BOLD, heading);
			fputs("\n\n", view->out);
		}
		sheet->grid.alignment = "lr";
		grid_print(&sheet->grid, view);
		break;
	case MEDIUM_MARKDOWN:
		if (heading) {
			fputs("### ", view->out);
			escape_markdown(view->out, heading);
			fputs("\n\n", view->out);
		}
		sheet->grid.alignment = sheet->layout.grouped ? "llr" : "lr";
		grid_print_markdown(&sheet->grid, view->out);
		break;
	case MEDIUM_CSV:
		grid_print_csv(&sheet->grid, view->out);
		break;
	}
}

/* Variants may differ in their number of runs, so each gets a table of its own. */
static int print_rows(const struct view *view, const struct result *result,
		      const struct rows_layout *layout, enum medium medium, struct error *err)
{
	FOREACH(variant, result->variants, result->n_variants) {
		SCOPED(row_table) struct row_table table = { 0 };
		const char *heading = result->n_variants > 1 ? variant->name : NULL;
		struct sheet sheet = {
			.layout = layout ? *layout : (struct rows_layout){ true, true },
			.medium = medium,
			.table = &table,
			.variant = medium == MEDIUM_CSV ? heading : NULL,
		};

		int r = rows_lay_out(&table, variant, sheet.layout.grouped, err);
		if (r < 0)
			return r;
		if (variant != result->variants)
			fputc('\n', view->out);
		fill_sheet(&sheet);
		print_sheet(&sheet, view, heading);
		grid_clear(&sheet.grid);
	}
	return 0;
}

int rows_print_table(const struct view *view, const struct result *result,
		     const struct rows_layout *layout, struct error *err)
{
	return print_rows(view, result, layout, MEDIUM_TERMINAL, err);
}

int rows_print_markdown(const struct view *view, const struct result *result,
			const struct rows_layout *layout, struct error *err)
{
	return print_rows(view, result, layout, MEDIUM_MARKDOWN, err);
}

int rows_print_csv(const struct view *view, const struct result *result,
		   const struct rows_layout *layout, struct error *err)
{
	return print_rows(view, result, layout, MEDIUM_CSV, err);
}
