/* How much a running total has grown. */
#pragma once

#include "common/model/value.h"

/* A value's readings as one, for a task or for one CPU. Zero if it has none. */
struct reading value_reading(const struct value *value);

/*
 * Append later - earlier to `into`, and give it. `earlier` is NULL at the start. An estimate is
 * scaled anew from the growth of its readings: the difference of two estimates can be negative.
 * A level is copied. So is a formula, with the growth of its inputs: metrics_derive must follow.
 */
struct value *metrics_add_growth(struct metrics *into, const struct value *later,
				 const struct value *earlier);
