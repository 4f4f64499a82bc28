/* The range of a plot along one direction, with round ticks. */
#pragma once

#include "client/view/layout/units.h"

struct axis {
	double low, high;
	double step;
	double first_tick;  /* in steps from 0 */
	size_t n_ticks;     /* from 1 to 8 */
	struct scale scale; /* of the labels */
};

/* The smallest and largest of some numbers. Zeroed, it has none. */
struct extent {
	double low, high;
	bool is_set;
};

/* Numbers that are not finite are passed over. */
void extent_add(struct extent *extent, double number);

/* An axis that holds the extent and ends on ticks. `unit` is a value's, or "%". */
struct axis axis_around(struct extent extent, const char *unit);
/* One that ends where the extent does. */
struct axis axis_within(struct extent extent, const char *unit);

/* From 0 at the low end to 1 at the high end, and never outside. */
double axis_place(const struct axis *axis, double number);
double axis_tick(const struct axis *axis, size_t i);
/* With its unit, as in "250 ms", "1.5 M" or "+2%". */
struct label axis_label(const struct axis *axis, size_t i);
