/* Trends as rows: one for each stored result. */
#pragma once

#include "client/view/format.h"
#include "common/model/history.h"

void history_print(const struct view *view, const struct history *history, bool markdown);
void history_print_csv(const struct view *view, const struct history *history);
