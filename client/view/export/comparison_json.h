/* Comparisons and trends as JSON. perfmonctl-compare(1) and perfmonctl-history(1) list the keys. */
#pragma once

#include "client/analysis/comparison.h"
#include "client/analysis/history.h"
#include "client/view/layout/format.h"

int comparison_print_json(struct view *view, const void *report, struct error *err);
int history_print_json(struct view *view, const void *report, struct error *err);
