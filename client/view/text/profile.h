/* The table of a variant's functions or processes, largest first, averaged over its runs. */
#pragma once

#include "client/view/layout/grid.h"
#include "common/model/result.h"

/* Whether the part belongs in this table, and so in no other. */
bool profile_table_shows(const struct part *part);
/* Print a blank line and the table, if there are such parts, and append what must be said of them.
 */
void profile_table_print(const struct view *view, const struct variant *variant, bool markdown,
			 struct strv *notes);
