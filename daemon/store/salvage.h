/* What can still be read of a damaged database goes into the one that takes its place. */
#pragma once

#include "common/base/strv.h"
#include "daemon/store/database.h"

/* Copy from the database in the folder `aside`, and leave a report there. */
void salvage_copy(struct database *into, const char *aside);
/* Append the report of each damaged database that is still kept under the state directory. */
void salvage_reports(const char *directory, struct strv *into);
