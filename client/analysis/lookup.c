#include "client/analysis/lookup.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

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
	lookup->tree.compare = by_key;

	struct slot *slot = tree_find(&lookup->tree, &(struct slot){ .key = key });
	if (!slot) {
		size_t size = strlen(key) + 1;

		slot = xcalloc(1, sizeof(*slot) + size);
		slot->key = memcpy(slot->text, key, size);
		tree_insert(&lookup->tree, slot);
	}
	return &slot->number;
}

size_t lookup_number(struct lookup *lookup, const char *key)
{
	size_t *slot = lookup_slot(lookup, key);

	if (*slot == 0)
		*slot = ++lookup->n;
	return *slot - 1;
}

void lookup_clear(struct lookup *lookup)
{
	tree_empty(&lookup->tree, free);
	lookup->n = 0;
}
