#include "client/source/import/index.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

struct indexed {
	const char *name; /* in the tree, it lies just behind the struct */
	size_t number;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct indexed *)a)->name, ((const struct indexed *)b)->name);
}

size_t name_index_get(struct name_index *index, const char *name)
{
	struct indexed **found = tfind(&(struct indexed){ name, 0 }, &index->tree, compare_names);

	if (found)
		return (*found)->number;

	size_t size = strlen(name) + 1;
	struct indexed *added = xcalloc(1, sizeof(*added) + size);
	*added = (struct indexed){ memcpy(added + 1, name, size), index->n };
	if (!tsearch(added, &index->tree, compare_names))
		abort();
	return index->n++;
}

void name_index_clear(struct name_index *index)
{
	tdestroy(index->tree, free);
	*index = (struct name_index){ 0 };
}
