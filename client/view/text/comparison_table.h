/* A comparison for people. */
#pragma once

#include "client/view/layout/change_text.h"
#include "client/view/layout/sheet.h"

/*
 * A printer. Markdown is for a pull request, far from stderr: it starts with the verdict, has the
 * warnings and problems too, and folds what did not fail.
 */
int comparison_print(struct view *view, const void *report, struct error *err);
/* The verdict, and a line for each gate of each pair; if they are many, for those not passed. */
void comparison_print_judgements(struct sheet *sheet, const struct comparison *comparison);
/* Tables of the slots, the regions, and the parts that moved most. */
void comparison_print_parts(struct sheet *sheet, const struct pair *pair);
