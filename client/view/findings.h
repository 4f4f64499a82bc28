/* The report of doctor. */
#pragma once

#include "client/view/format.h"
#include "common/model/finding.h"

void findings_print_table(const struct view *view, const struct findings *findings);
void findings_print_json(const struct view *view, const struct findings *findings);
