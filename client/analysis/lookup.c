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
	struct slot **found = tfind(&(struct slot){ .key = key }, &lookup->root, by_key);

	if (found)
		return &(*found)->number;

	size_t size = strlen(key) + 1;
	struct slot *slot = xcalloc(1, sizeof(*slot) + size);
	slot->key = memcpy(slot->text, key, size);
	if (!tsearch(slot, &lookup->root, by_key))
		abort();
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
	tdestroy(lookup->root, free);
	*lookup = (struct lookup){ 0 };
}
