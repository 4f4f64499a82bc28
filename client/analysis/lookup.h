/* Numbers by text, for sets too large to search in turn. */
#pragma once

#include <stddef.h>

#include "common/base/tree.h"

/* Zeroed, it is empty. */
struct lookup {
	struct tree tree;
	size_t n; /* how many keys lookup_number has numbered */
};

/* The number under this key, which starts as 0. */
size_t *lookup_slot(struct lookup *lookup, const char *key);
/* For use instead of lookup_slot: numbers the keys from 0, in the order in which they come. */
size_t lookup_number(struct lookup *lookup, const char *key);
void lookup_clear(struct lookup *lookup);
