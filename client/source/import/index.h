/* Numbers names in the order in which they are first seen. Zeroed, it is empty. */
#pragma once

#include <stddef.h>

struct name_index {
	void *tree;
	size_t n;
};

/* The name's number, from 0. A new name gets the next one. */
size_t name_index_get(struct name_index *index, const char *name);
void name_index_clear(struct name_index *index);
