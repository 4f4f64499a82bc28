/* From the terms of each kind of core to the slots and the status of each top-down category. */
#pragma once

#include "common/model/value.h"
#include "daemon/pmu/topdown.h"

/* Zeroed, it has no kind of core yet. The values have no names. */
struct shares {
	struct value slots;
	struct value categories[TOPDOWN_CATEGORIES]; /* in slots, so that they add up */
	size_t n_kinds;
};

/* Check one kind's shares, and add them. `terms` has the model's terms that were planned. */
void shares_add(struct shares *shares, const struct topdown_model *model, struct metrics *terms);
void shares_clear(struct shares *shares);
