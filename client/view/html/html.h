/* Whole pages, warnings included. Each is one file with no outside reference. */
#pragma once

#include "client/analysis/comparison.h"
#include "client/analysis/history.h"
#include "client/view/layout/format.h"

int html_result(struct view *view, const struct result *result, struct error *err);
int html_comparison(struct view *view, const struct comparison *comparison, struct error *err);
int html_history(struct view *view, const struct history *history, struct error *err);
