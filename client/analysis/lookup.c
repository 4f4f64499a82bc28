#include "client/analysis/lookup.h"

#include <search.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"

struct slot {
	const char *key;
	size_t number;
	char text[];
};

static int by_key(const void *a, const void *b)
{
	return strcmp(((const struct slot *)a)->key, ((const struct slot *)b)->key);
}

size_t *lookup_slot(struct lookup *lookup, const char *key)
{
	size_t size = strlen(key) + 1;
	struct slot *slot = xcalloc(1, sizeof(*slot) + size);

	slot->key = memcpy(slot->text, key, size);

	struct slot **found = tsearch(slot, &lookup->root, by_key);
	if (!found)
		abort();
	if (*found != slot)
		free(slot);
	return &(*found)->number; /* NOLINT(clang-analyzer-unix.Malloc): the tree has the slot */
}

void lookup_clear(struct lookup *lookup)
{
	tdestroy(STEAL(lookup->root), free);
}
