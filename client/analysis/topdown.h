/* The tree of top-down analysis, and what its shares say. */
#pragma once

#include "common/model/value.h"

struct topdown_node {
	const char *name;   /* of its metric */
	const char *parent; /* a node's name; NULL on level 1 */
	const char *title;
	const char *meaning, *advice; /* for the verdict; NULL for slots that do useful work */
};

/* Each node of level 1 is followed by its children. */
extern const struct topdown_node topdown_nodes[];
extern const size_t topdown_nodes_size;

/* The node of a metric, whose name may carry modifiers. NULL for any other metric. */
const struct topdown_node *topdown_node_of(const char *metric);
/* The first value of this node, or NULL. */
const struct value *topdown_value(const struct metrics *metrics, const struct topdown_node *node);
/* Whether any share is known. */
bool topdown_is_present(const struct metrics *metrics);
/* Make the shares that cannot be true partial. The daemon does so for what it sends, but not for a
 * difference between two of its totals. */
void topdown_check_shares(struct metrics *metrics);
/* Where most slots are lost, on level 2 if that is known. NULL if nowhere, or if in doubt. */
const struct topdown_node *topdown_bottleneck(const struct metrics *metrics);
/* One sentence: the bottleneck and the next step, or why none is named. NULL without any share. */
char *topdown_verdict(const struct metrics *metrics);
