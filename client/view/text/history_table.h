/* Trends as rows: one for each stored result. */
#pragma once

#include "client/analysis/history.h"
#include "client/view/layout/format.h"

void history_print(const struct view *view, const struct history *history, bool markdown);
void history_print_csv(const struct view *view, const struct history *history);
