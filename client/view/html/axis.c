#include "client/view/html/axis.h"

#include <math.h>
#include <stdio.h>

#include "common/base/macro.h"
#include "common/base/text.h"

#define MOST_STEPS 4 /* before the ends are rounded outwards; more would crowd a phone */
#define SLACK 1e-6   /* of a step, for rounding errors */
/* Beyond these, the arithmetic of ticks would overflow or run out of digits. */
#define LARGEST 1e100
#define FINEST 1e-8

void extent_add(struct extent *extent, double number)
{
	if (!isfinite(number))
		return;
	extent->low = extent->is_set ? MIN(extent->low, number) : number;
	extent->high = extent->is_set ? MAX(extent->high, number) : number;
	extent->is_set = true;
}

static struct scale choose_scale(const char *unit, double magnitude)
{
	static const struct scale counts[] = {
		{ 1e12, "T" }, { 1e9, "G" }, { 1e6, "M" }, { 1e3, "k" }
	};

	if (streq(unit, "s") && magnitude >= 600)
		return magnitude >= 4 * 3600 ? (struct scale){ 3600, "h" }
					     : (struct scale){ 60, "min" };
	FOREACH(scale, &counts[0], ARRAY_SIZE(counts))
		if (!unit[0] && magnitude >= fmax(scale->divisor, 1e4))
			return *scale;
	return units_choose(unit, magnitude);
}

/* The least of 1, 2 and 5 times a power of ten that is not below `least`. */
static double round_step(double least)
{
	double power = pow(10, floor(log10(least))), factor = least / power - SLACK;

	return power * (factor <= 1 ? 1 : factor <= 2 ? 2 : factor <= 5 ? 5 : 10);
}

static struct axis make_axis(struct extent extent, const char *unit, bool ends_on_ticks)
{
	struct axis axis = { .low = fmax(-LARGEST, fmin(extent.low, LARGEST)),
			     .high = fmax(-LARGEST, fmin(extent.high, LARGEST)) };
	double magnitude = fmax(fabs(axis.low), fabs(axis.high));

	if (magnitude < 1 / LARGEST) {
		axis.low = 0;
		axis.high = magnitude = 1;
	} else if (axis.high - axis.low < magnitude * FINEST) {
		axis.low -= magnitude / 20;
		axis.high += magnitude / 20;
	}
	axis.scale = choose_scale(unit, magnitude);
	axis.step = round_step((axis.high - axis.low) / axis.scale.divisor /
			       (ends_on_ticks ? MOST_STEPS : MOST_STEPS + 2)) *
		    axis.scale.divisor;

	double low = axis.low / axis.step, high = axis.high / axis.step;
	double first = ends_on_ticks ? floor(low + SLACK) : ceil(low - SLACK);
	double last = ends_on_ticks ? ceil(high - SLACK) : floor(high + SLACK);
	axis.first_tick = first;
	axis.n_ticks = (size_t)(last - first) + 1;
	if (ends_on_ticks) {
		axis.low = first * axis.step;
		axis.high = last * axis.step;
	}
	return axis;
}

struct axis axis_around(struct extent extent, const char *unit)
{
	return make_axis(extent, unit, true);
}

struct axis axis_within(struct extent extent, const char *unit)
{
	return make_axis(extent, unit, false);
}

double axis_place(const struct axis *axis, double number)
{
	/* fmax turns a NaN into 0. */
	return fmin(fmax((number - axis->low) / (axis->high - axis->low), 0), 1);
}

double axis_tick(const struct axis *axis, size_t i)
{
	return (axis->first_tick + (double)i) * axis->step;
}

struct label axis_label(const struct axis *axis, size_t i)
{
	double number = axis_tick(axis, i) / axis->scale.divisor;
	int decimals = (int)fmax(0, ceil(-log10(axis->step / axis->scale.divisor) - SLACK));
	const char *suffix = axis->scale.suffix;
	bool is_percent = streq(suffix, "%");
	const char *sign = is_percent && number > 0 ? "+" : "";
	const char *space = suffix[0] && !is_percent ? " " : "";
	struct label label = { "0" };

	if (number != 0 && (decimals > 9 || fabs(number) >= 1e9))
		snprintf(label.text, sizeof(label.text), "%s%.10g%s%s", sign, number, space,
			 suffix);
	else if (number != 0)
		snprintf(label.text, sizeof(label.text), "%s%.*f%s%s", sign, decimals, number,
			 space, suffix);
	return label;
}
