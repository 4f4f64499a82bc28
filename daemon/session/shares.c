#include "daemon/session/shares.h"

#include <math.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"

/* The hardware's fractions come in steps of 0.4%, so a share may be that far below 0. */
#define ROUNDING 0.005
/* Events that take turns on the counters disagree by a few percent. */
#define SUM_TOLERANCE 0.05

/* The children of one category, or level 1. */
static void degrade_level(struct value **nodes, int parent, const char *reason)
{
	for (int i = 0; i < TOPDOWN_CATEGORIES; i++) {
		bool is_affected = parent < 0 || topdown_categories[i].parent == parent;

		if (!is_affected || !value_is_known(nodes[i]))
			continue;
		nodes[i]->status = STATUS_PARTIAL;
		string_set(&nodes[i]->reason, reason);
	}
}

/* A fault on level 1 also spoils level 2, which is derived from it. */
static void check_level(struct value **nodes, int parent)
{
	AUTO_FREE char *reason = NULL;
	bool is_whole = parent < 0 || value_is_known(nodes[parent]);
	double sum = 0, expected = parent >= 0 && is_whole ? nodes[parent]->number : 1;
	size_t n = 0;

	for (int i = 0; i < TOPDOWN_CATEGORIES; i++) {
		struct value *node = nodes[i];

		if (topdown_categories[i].parent != parent || !node)
			continue;
		is_whole &= value_is_known(node);
		if (!value_is_known(node))
			continue;
		if (node->number >= -ROUNDING && node->number <= 1 + ROUNDING)
			node->number = fmin(fmax(node->number, 0), 1);
		else if (!reason)
			reason = xasprintf("the counts disagree: they make %s %.1f%% of slots",
					   topdown_categories[i].metric, 100 * node->number);
		sum += node->number;
		n++;
	}
	if (!reason && is_whole && n > 0 && fabs(sum - expected) > SUM_TOLERANCE)
		reason = xasprintf(
			"the counts disagree: the shares of this level add up to %.1f%% of slots, not %.1f%%",
			100 * sum, 100 * expected);
	if (reason)
		degrade_level(nodes, parent, reason);
}

static void add_slots(struct value *sum, bool is_first, const struct value *more)
{
	if (!is_first) {
		value_accumulate(sum, more);
		return;
	}
	*sum = (struct value){ .number = more->number,
			       .status = more->status,
			       .reason = xstrdup(more->reason),
			       .is_implausible = more->is_implausible };
}

void shares_add(struct shares *shares, const struct topdown_model *model, struct metrics *terms)
{
	const struct value *slots = metrics_find(terms, TOPDOWN_SLOTS_TERM);
	bool is_idle = value_is_known(slots) && slots->number == 0;
	struct value *nodes[TOPDOWN_CATEGORIES];

	/* Nothing ran on this kind of core, whose shares would only be divisions by zero. */
	if (is_idle && slots->status == STATUS_COUNTED)
		return;
	for (int i = 0; i < TOPDOWN_CATEGORIES; i++)
		nodes[i] = metrics_find(terms, topdown_categories[i].term);
	for (int parent = TOPDOWN_LEVEL_1 - 1; parent >= -1; parent--)
		check_level(nodes, parent);

	add_slots(&shares->slots, shares->n_kinds == 0, slots);
	for (int i = 0; i < TOPDOWN_CATEGORIES; i++) {
		struct value part = { .status = STATUS_UNSUPPORTED,
				      .reason = (char *)REASON_NO_CATEGORY };

		if (nodes[i]) {
			const struct value *from = is_idle ? slots : nodes[i];
			const char *remark =
				topdown_term_of(model, topdown_categories[i].term)->remark;

			part = (struct value){ .number = from->number * slots->number,
					       .status = from->status,
					       .reason = from->reason ?: (char *)remark,
					       .is_implausible = from->is_implausible };
		}
		add_slots(&shares->categories[i], shares->n_kinds == 0, &part);
	}
	shares->n_kinds++;
}

void shares_clear(struct shares *shares)
{
	value_clear(&shares->slots);
	FOREACH(category, shares->categories, TOPDOWN_CATEGORIES)
		value_clear(category);
}
