/* The report of doctor. */
#pragma once

#include "client/analysis/finding.h"
#include "client/view/layout/format.h"

/* Their report is a struct findings. */
extern const struct printer findings_printers[];
