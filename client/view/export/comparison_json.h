/* Comparisons and trends as JSON. perfmonctl-compare(1) and perfmonctl-history(1) list the keys. */
#pragma once

#include "client/analysis/comparison.h"
#include "client/analysis/history.h"
#include "client/view/layout/format.h"

void comparison_print_json(const struct view *view, const struct comparison *comparison);
void history_print_json(const struct view *view, const struct history *history);
