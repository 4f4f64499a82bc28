/* The named regions of a variant, as a table for people. */
#pragma once

#include "client/view/layout/format.h"

/* Print a blank line and the means over the runs, or nothing if there are no regions. */
void regions_print(const struct view *view, const struct variant *variant, bool markdown);
