/* Trends as rows: one for each stored result. */
#pragma once

#include "client/analysis/history.h"
#include "client/view/layout/format.h"

int history_print(struct view *view, const void *report, struct error *err);
int history_print_csv(struct view *view, const void *report, struct error *err);
