/* An ordered set of items that stay where they are. Set `compare`; the rest starts as zero. */
#pragma once

struct tree {
	int (*compare)(const void *left, const void *right);
	void *root;
};

/* The item that compares equal to `key`, or NULL. */
void *tree_find(const struct tree *tree, const void *key);
/* Add an item that is not there yet, and return it. */
void *tree_insert(struct tree *tree, void *item);
/* Take the item out without freeing it. */
void tree_remove(struct tree *tree, const void *item);
/* In order. */
void tree_visit(const struct tree *tree, void (*visit)(const void *item, void *userdata),
		void *userdata);
void tree_empty(struct tree *tree, void (*free_item)(void *item));
