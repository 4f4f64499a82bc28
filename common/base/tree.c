#include "common/base/tree.h"

#include <search.h>
#include <stdlib.h>

struct visitor {
	void (*visit)(const void *item, void *userdata);
	void *userdata;
};

void *tree_find(const struct tree *tree, const void *key)
{
	void **node = tfind(key, &tree->root, tree->compare);

	return node ? *node : NULL;
}

void *tree_insert(struct tree *tree, void *item)
{
	if (!tsearch(item, &tree->root, tree->compare))
		abort(); /* out of memory, as in alloc.h */
	return item;
}

void tree_remove(struct tree *tree, const void *item)
{
	tdelete(item, &tree->root, tree->compare);
}

static void visit_node(const void *node, VISIT order, void *userdata)
{
	const struct visitor *visitor = userdata;

	if (order == postorder || order == leaf)
		visitor->visit(*(void *const *)node, visitor->userdata);
}

void tree_visit(const struct tree *tree, void (*visit)(const void *item, void *userdata),
		void *userdata)
{
	twalk_r(tree->root, visit_node, &(struct visitor){ visit, userdata });
}

void tree_empty(struct tree *tree, void (*free_item)(void *item))
{
	tdestroy(tree->root, free_item);
	tree->root = NULL;
}
