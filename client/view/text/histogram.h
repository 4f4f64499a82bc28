/* Sampled events on a terminal. */
#pragma once

#include "client/view/layout/format.h"

/* A row of statistics and a histogram for each value that has bins. Nothing if none has. */
void histograms_print(const struct view *view, const struct metrics *metrics);
