#include "client/view/layout/grid.h"

#include <assert.h>
#include <stdarg.h>

#include "client/view/layout/escape.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define GAP 2

static const char *const style_codes[] = {
	[STYLE_BOLD] = "1",      [STYLE_DIM] = "2",    [STYLE_GOOD] = "32",
	[STYLE_DOUBTFUL] = "33", [STYLE_BAD] = "1;31",
};

static char *format_text(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		abort();
	return text;
}

void style_puts(const struct view *view, enum style style, const char *text)
{
	bool styled = view->colour && style != STYLE_PLAIN && text[0];

	if (styled)
		fprintf(view->out, "\033[%sm", style_codes[style]);
	escape_terminal(view->out, text);
	if (styled)
		fputs("\033[0m", view->out);
}

void style_print(const struct view *view, enum style style, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = format_text(format, args);
	va_end(args);
	style_puts(view, style, text);
}

enum style style_of_value(const struct value *value)
{
	if (!value_is_known(value))
		return STYLE_DIM;
	return value->status == STATUS_COUNTED ? STYLE_PLAIN : STYLE_DOUBTFUL;
}

void grid_add_row(struct grid *grid)
{
	PUSH(grid->rows, grid->n_rows)->n = 0;
}

void grid_add_header(struct grid *grid, const char *titles)
{
	AUTO_FREE char *copy = xstrdup(titles);

	grid_add_row(grid);
	for (char *rest = copy; rest;)
		grid_add(grid, STYLE_BOLD, "%s", strsep(&rest, "\t"));
}

void grid_add(struct grid *grid, enum style style, const char *format, ...)
{
	va_list args;

	assert(grid->n_rows > 0);
	va_start(args, format);
	AUTO_FREE char *text = format_text(format, args);
	va_end(args);

	struct grid_row *row = &grid->rows[grid->n_rows - 1];
	*PUSH(row->cells, row->n) = (struct grid_cell){ text_escape(text), style };
}

static size_t count_columns(const struct grid *grid)
{
	size_t n = 0;

	FOREACH(row, grid->rows, grid->n_rows)
		n = MAX(n, row->n);
	return n;
}

static bool is_right_aligned(const struct grid *grid, size_t column)
{
	const char *alignment = grid->alignment ?: "l";

	return alignment[MIN(column, strlen(alignment) - 1)] == 'r';
}

static void print_aligned_row(const struct grid *grid, const struct grid_row *row,
			      const size_t *widths, const struct view *view)
{
	/* Spaces are owed until text follows, so that no line ends in them. */
	size_t owed = grid->indent;

	for (size_t i = 0; i < row->n; i++) {
		const struct grid_cell *cell = &row->cells[i];
		size_t slack = widths[i] - escape_width(cell->text);
		size_t before = is_right_aligned(grid, i) ? slack : 0;

		owed += before;
		if (cell->text[0]) {
			fprintf(view->out, "%*s", (int)owed, "");
			style_puts(view, cell->style, cell->text);
			owed = 0;
		}
		owed += slack - before + (widths[i] > 0 ? GAP : 0);
	}
	fputc('\n', view->out);
}

void grid_print(const struct grid *grid, const struct view *view)
{
	AUTO_FREE size_t *widths = xcalloc(count_columns(grid), sizeof(*widths));

	FOREACH(row, grid->rows, grid->n_rows)
		for (size_t i = 0; i < row->n; i++)
			widths[i] = MAX(widths[i], escape_width(row->cells[i].text));
	FOREACH(row, grid->rows, grid->n_rows)
		print_aligned_row(grid, row, widths, view);
}

void grid_print_markdown(const struct grid *grid, FILE *out)
{
	size_t columns = count_columns(grid);

	FOREACH(row, grid->rows, grid->n_rows) {
		for (size_t i = 0; i < columns; i++) {
			fputs("| ", out);
			escape_markdown(out, i < row->n ? row->cells[i].text : "");
			fputc(' ', out);
		}
		fputs("|\n", out);
		if (row != grid->rows)
			continue;
		for (size_t i = 0; i < columns; i++)
			fputs(is_right_aligned(grid, i) ? "|---:" : "|:---", out);
		fputs("|\n", out);
	}
}

void grid_print_csv(const struct grid *grid, FILE *out)
{
	size_t columns = count_columns(grid);

	FOREACH(row, grid->rows, grid->n_rows) {
		for (size_t i = 0; i < columns; i++) {
			escape_csv(out, i < row->n ? row->cells[i].text : "");
			fputc(i + 1 < columns ? ',' : '\n', out);
		}
	}
}

void grid_clear(struct grid *grid)
{
	FOREACH(row, grid->rows, grid->n_rows) {
		FOREACH(cell, row->cells, row->n)
			free(cell->text);
		free(row->cells);
	}
	free(grid->rows);
	grid->rows = NULL;
	grid->n_rows = 0;
}
