/* The tags that --git gives a result. */
#pragma once

#include "common/base/error.h"
#include "common/base/strv.h"

/* Add `commit`, `branch` and, if tracked files have changed, `dirty`. Tags that are set stay. */
int git_add_tags(struct dict *tags, struct error *err);
