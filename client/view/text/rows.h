/* The report of a result whose parts are named rows: one for which result_has_rows is true. */
#pragma once

#include "client/analysis/rows.h"
#include "client/view/layout/format.h"

struct rows_layout {
	bool grouped;
	bool stdev;
};

/* A NULL layout means groups and standard deviations. None of them prints the warnings. */
typedef int rows_printer(const struct view *view, const struct result *result,
			 const struct rows_layout *layout, struct error *err);

rows_printer rows_print_table, rows_print_markdown, rows_print_csv;

/* row_table_fill, with a message. */
int rows_lay_out(struct row_table *table, const struct variant *variant, bool grouped,
		 struct error *err);
