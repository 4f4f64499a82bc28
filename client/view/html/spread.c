#include "client/view/html/spread.h"

#include <math.h>

#include "client/view/html/page.h"
#include "client/view/html/plot.h"
#include "client/view/layout/change_text.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

char *html_observations_text(const struct observations *observations)
{
	struct label text = text_of_observations(observations, NULL);

	if (observations->summary.n == 0 || observations->status == STATUS_COUNTED)
		return xstrdup(text.text);
	return xasprintf("%s (%s)", text.text, status_names[observations->status]);
}

enum style html_observations_style(const struct observations *observations)
{
	return observations->summary.n == 0
		       ? STYLE_DIM
		       : style_of_value(&(struct value){ .status = observations->status });
}

void html_add_change(struct grid *grid, const struct change *change)
{
	grid_add_change(grid, change, NULL);

	struct grid_row *row = &grid->rows[grid->n_rows - 1];
	struct grid_cell *cells = &row->cells[row->n - 3], verdict = cells[2];
	memmove(cells + 1, cells, 2 * sizeof(*cells));
	cells[0] = verdict;
}

void html_spread(FILE *out, const char *metric, const struct named_observations *sides, size_t n)
{
	struct extent extent = { 0 };
	const char *unit = "";
	unsigned used = 0;

	FOREACH(lane, sides, n) {
		if (lane->observations->summary.n == 0)
			continue;
		extent_add(&extent, lane->observations->summary.min);
		extent_add(&extent, lane->observations->summary.max);
		unit = lane->observations->unit;
		used |= 1U << lane->observations->status;
	}
	if (!extent.is_set)
		return;

	struct axis x = axis_around(extent, unit);
	figure_begin(out, metric, "a dot for each run, a stroke at the mean");
	FOREACH(lane, sides, n) {
		const struct observations *observations = lane->observations;
		AUTO_FREE char *text = html_observations_text(observations);

		lane_begin(out, &x, lane->name);
		lane_dots(out, &x, observations->numbers, observations->summary.n,
			  class_of_status(observations->status));
		if (observations->summary.n > 0)
			lane_stroke(out, &x, observations->summary.mean, "mean");
		lane_end(out, class_of_style(html_observations_style(observations)), text);
	}
	lanes_axis(out, &x);
	figure_end(out, used);
}

/* Not finite if it cannot be drawn. */
static double measure(const struct change *change, double amount, bool relative)
{
	if (change->verdict == VERDICT_INCOMPARABLE)
		return NAN;
	return relative && amount != 0 ? 100 * change_share(change, amount) : amount;
}

/* An end is infinite if the base may be 0. */
static struct extent interval_of(const struct change *change, bool relative)
{
	double middle = measure(change, change->estimate.difference, relative);

	if (!change_has_interval(change))
		return (struct extent){ middle, middle, true };
	if (relative)
		return (struct extent){ 100 * change->relative.low, 100 * change->relative.high,
					true };
	return (struct extent){ change->estimate.low, change->estimate.high, true };
}

static char *change_text(const struct change *change, bool relative)
{
	double difference = change->estimate.difference;
	bool is_scaled =
		change->base.status == STATUS_SCALED || change->new.status == STATUS_SCALED;

	if (change->verdict == VERDICT_INCOMPARABLE)
		return xasprintf("%s: %s", text_of_verdict(change), change->problem);

	struct label size = (relative ? text_of_share : text_of_amount)(change, difference, NULL);
	bool has_numbers = relative && change_has_interval(change);
	return xasprintf("%s%s%s, %s%s", size.text, has_numbers ? " " : "",
			 has_numbers ? text_of_interval(change, NULL).text : "",
			 text_of_verdict(change), is_scaled ? " (scaled)" : "");
}

void html_changes(FILE *out, const char *title, const struct named_change *changes, size_t n,
		  bool relative)
{
	struct extent extent = { .is_set = true };
	const char *unit = NULL;
	bool has_intervals = false;

	FOREACH(lane, changes, n) {
		struct extent interval = interval_of(lane->change, relative);

		extent_add(&extent,
			   measure(lane->change, lane->change->estimate.difference, relative));
		extent_add(&extent, interval.low);
		extent_add(&extent, interval.high);
		has_intervals |= change_has_interval(lane->change);
		if (lane->change->verdict != VERDICT_INCOMPARABLE)
			unit = relative ? "%" : change_unit(lane->change);
	}
	if (!unit)
		return;
	if (extent.low == extent.high)
		extent = (struct extent){ -1, 1, true };

	/* A round end could be -200%, which suggests a fall by more than everything. */
	struct axis x = axis_around(extent, unit);
	if (relative && x.low < -100 && extent.low >= -100)
		x = axis_within((struct extent){ -100, x.high, true }, unit);
	figure_begin(out, title,
		     has_intervals ? "with 95% intervals"
				   : "no intervals, since a side has a single run");
	FOREACH(lane, changes, n) {
		const struct change *change = lane->change;
		const char *class = class_of_style(style_of_change(change));
		double middle = measure(change, change->estimate.difference, relative);
		AUTO_FREE char *text = change_text(change, relative);

		lane_begin_with(out, &x, lane->name, lane->detail);
		if (isfinite(middle)) {
			lane_whisker(out, &x, interval_of(change, relative), class);
			lane_point(out, &x, middle, class);
		}
		lane_end(out, class, text);
	}
	lanes_axis(out, &x);
	figure_end(out, 0);
}
