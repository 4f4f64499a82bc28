/* Numbers by text, for sets too large to search in turn. */
#pragma once

#include <stddef.h>

/* Zeroed, it is empty. */
struct lookup {
	void *root;
};

/* The number under this key, which starts as 0. */
size_t *lookup_slot(struct lookup *lookup, const char *key);
void lookup_clear(struct lookup *lookup);
