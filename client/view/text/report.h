/* A result's totals for people: what the table and markdown formats share. */
#pragma once

#include "client/view/layout/grid.h"

int report_print(const struct view *view, const struct result *result, bool markdown,
		 struct error *err);

/* As in "cpu 3" or "1234 worker". The caller frees it. */
char *report_part_title(const struct part *part);
/* What goes before a number where there is no room for its status: "~", "?" or nothing. */
const char *report_mark(const struct value *value);
