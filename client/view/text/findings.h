/* The report of doctor. */
#pragma once

#include "client/analysis/finding.h"
#include "client/view/layout/format.h"

void findings_print_table(const struct view *view, const struct findings *findings);
void findings_print_json(const struct view *view, const struct findings *findings);
