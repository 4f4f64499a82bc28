/* Rows of cells, printed as an aligned table, as Markdown or as CSV. Each escapes the cells. */
#pragma once

#include "client/view/layout/format.h"

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_GOOD,
	STYLE_DOUBTFUL,
	STYLE_BAD,
};

struct grid_cell {
	char *text;
	enum style style;
};

struct grid_row {
	struct grid_cell *cells;
	size_t n;
};

struct grid {
	const char *alignment; /* 'l' or 'r' for each column; the last stands for the rest */
	unsigned indent;
	struct grid_row *rows; /* for Markdown and CSV, the first is the header */
	size_t n_rows;
};

void grid_add_row(struct grid *grid);
/* Add a row of bold cells. Tabs separate the titles. */
void grid_add_header(struct grid *grid, const char *titles);
/* Add a cell to the last row. */
void grid_add(struct grid *grid, enum style style, const char *format, ...) PRINTF_LIKE(3);
void grid_print(const struct grid *grid, const struct view *view);
void grid_print_markdown(const struct grid *grid, FILE *out);
void grid_print_csv(const struct grid *grid, FILE *out);
void grid_clear(struct grid *grid);

/* Print escaped text, in its style if the view has colour. */
void style_puts(const struct view *view, enum style style, const char *text);
void style_print(const struct view *view, enum style style, const char *format, ...) PRINTF_LIKE(3);
/* Plain for counted, doubtful for scaled and partial, dim for unknown and NULL. */
enum style style_of_value(const struct value *value);
