/* Top-down analysis as a tree with bars. */
#pragma once

#include "client/view/layout/format.h"

/* Whether the tree shows this value, which a table beside it can then leave out. */
bool topdown_tree_shows(const struct metrics *metrics, const struct value *value);
/* Print an empty line, the tree and its verdict; nothing if no share is known. */
void topdown_tree_print(const struct view *view, const struct metrics *metrics, bool markdown);
