#include "client/analysis/topdown.h"

#include "common/base/alloc.h"
#include "common/base/text.h"

#define RETIRING "topdown.retiring"
#define SPECULATION "topdown.bad-speculation"
#define FRONT_END "topdown.frontend-bound"
#define BACK_END "topdown.backend-bound"
#define CONTENTION "topdown.smt-contention"

/* Intel's method flags a loss from this share of the slots on. */
#define NOTABLE_LOSS 0.15
/* Some of level 1 was left out if its shares add up to less. */
#define WHOLE_LEVEL 0.95
/* The hardware's fractions come in steps of 0.4%. */
#define SHARE_ROUNDING 0.005

const struct topdown_node topdown_nodes[] = {
	{ RETIRING, NULL, "retiring", NULL, NULL },
	{ "topdown.light-operations", RETIRING, "light operations", NULL, NULL },
	{ "topdown.heavy-operations", RETIRING, "heavy operations", NULL, NULL },
	{ SPECULATION, NULL, "bad speculation", "go to work that is thrown away",
	  "look for unpredictable branches with -m branch-miss-rate" },
	{ "topdown.branch-mispredicts", SPECULATION, "branch mispredicts",
	  "go to work after a wrongly predicted branch",
	  "find the branches with --by function -m branch-misses" },
	{ "topdown.machine-clears", SPECULATION, "machine clears", "go to restarting the pipeline",
	  "look for false sharing between threads, and for code that modifies itself" },
	{ FRONT_END, NULL, "front end", "get no instruction to run",
	  "look at the size and layout of the hot code" },
	{ "topdown.fetch-latency", FRONT_END, "fetch latency", "wait for code to be fetched",
	  "look at -m L1-icache-load-misses,iTLB-load-misses, and try profile-guided optimization" },
	{ "topdown.fetch-bandwidth", FRONT_END, "fetch bandwidth",
	  "stay empty because instructions are decoded too slowly",
	  "look for hot loops that are large, badly aligned or full of taken branches" },
	{ BACK_END, NULL, "back end", "wait for data or for an execution unit",
	  "look at cache misses first, with -m cache-miss-rate" },
	{ "topdown.memory-bound", BACK_END, "memory", "wait for loads and stores",
	  "find the accesses with --by function -m cache-misses" },
	{ "topdown.core-bound", BACK_END, "core", "wait for an execution unit or an earlier result",
	  "look for divisions, long chains of dependent operations and loops to vectorize" },
	{ CONTENTION, NULL, "SMT contention", "go to the core's other thread",
	  "measure again with the sibling thread idle" },
};
const size_t topdown_nodes_size = ARRAY_SIZE(topdown_nodes);

const struct topdown_node *topdown_node_of(const char *metric)
{
	FOREACH(node, topdown_nodes, topdown_nodes_size) {
		const char *rest = text_after(metric, node->name);

		if (rest && (!*rest || *rest == ':'))
			return node;
	}
	return NULL;
}

const struct value *topdown_value(const struct metrics *metrics, const struct topdown_node *node)
{
	FOREACH(value, metrics->values, metrics->n)
		if (text_after(value->name, node->name) && topdown_node_of(value->name) == node)
			return value;
	return NULL;
}

bool topdown_is_present(const struct metrics *metrics)
{
	FOREACH(value, metrics->values, metrics->n)
		if (value_is_known(value) && topdown_node_of(value->name))
			return true;
	return false;
}

void topdown_check_shares(struct metrics *metrics)
{
	const struct value *impossible = NULL;

	FOREACH(value, metrics->values, metrics->n) {
		if (!value_is_known(value) || !topdown_node_of(value->name))
			continue;
		if (value->number < -SHARE_ROUNDING || value->number > 1 + SHARE_ROUNDING)
			impossible = value;
		else
			value->number = MIN(MAX(value->number, 0), 1);
	}
	FOREACH(value, metrics->values, impossible ? metrics->n : 0)
		if (topdown_node_of(value->name))
			value_degrade(value, STATUS_PARTIAL,
				      "the counts disagree: a share is not between 0 and 100%");
}

/* The children of one node, or level 1. */
struct level {
	const struct topdown_node *worst; /* the largest known loss */
	double worst_share, sum;
	size_t n_known;
	bool is_doubtful;
};

static struct level survey_level(const struct metrics *metrics, const struct topdown_node *parent)
{
	struct level level = { 0 };

	FOREACH(node, topdown_nodes, topdown_nodes_size) {
		const struct value *value = topdown_value(metrics, node);

		if (!streq(node->parent ?: "", parent ? parent->name : "") ||
		    !value_is_known(value))
			continue;
		level.n_known++;
		level.sum += value->number;
		level.is_doubtful |=
			value->status == STATUS_PARTIAL || value->number < 0 || value->number > 1;
		if (node->meaning && (!level.worst || value->number > level.worst_share)) {
			level.worst = node;
			level.worst_share = value->number;
		}
	}
	return level;
}

/* Whether the slots that no known node accounts for could hide a larger loss. */
static bool may_hide_more(const struct level *level)
{
	return level->sum < WHOLE_LEVEL && 1 - level->sum > level->worst_share;
}

const struct topdown_node *topdown_bottleneck(const struct metrics *metrics)
{
	struct level top = survey_level(metrics, NULL);

	if (top.is_doubtful || may_hide_more(&top) || top.worst_share < NOTABLE_LOSS)
		return NULL;

	struct level below = survey_level(metrics, top.worst);
	return below.n_known == 2 && !below.is_doubtful ? below.worst : top.worst;
}

/* Whether level 2 is worth suggesting: it was not asked for, and this node has one. */
static bool lacks_children(const struct metrics *metrics, const struct topdown_node *node)
{
	const struct topdown_node *next = node + 1;

	return !node->parent && next < topdown_nodes + topdown_nodes_size && next->parent &&
	       !topdown_value(metrics, next);
}

char *topdown_verdict(const struct metrics *metrics)
{
	const struct topdown_node *node = topdown_bottleneck(metrics);
	struct level top = survey_level(metrics, NULL);

	if (!topdown_is_present(metrics))
		return NULL;
	if (node) {
		double percent = 100 * topdown_value(metrics, node)->number;
		const char *advice = lacks_children(metrics, node)
					     ? "-m topdown2 splits that further"
					     : node->advice;

		if (node->parent)
			return xasprintf("Bottleneck: %s (%s), where %.0f%% of slots %s; %s.",
					 top.worst->title, node->title, percent, node->meaning,
					 advice);
		return xasprintf("Bottleneck: %s, where %.0f%% of slots %s; %s.", node->title,
				 percent, node->meaning, advice);
	}
	if (top.is_doubtful)
		return xstrdup("No verdict: some shares are partial, and cannot be relied on.");
	if (may_hide_more(&top))
		return xasprintf(
			"No verdict: %.0f%% of slots are in categories that were not counted.",
			100 * (1 - top.sum));
	return xasprintf(
		"No bottleneck: no category loses %.0f%% of slots; to go faster, run fewer "
		"instructions, which --by function locates.",
		100 * NOTABLE_LOSS);
}
