/* Intervals as rows of a table whose columns are fixed before its numbers are known. */
#pragma once

#include "client/view/layout/grid.h"

/* A format's `interval`. It keeps its state in view->state. */
int ticker_print(struct view *view, const struct interval *interval, struct error *err);
