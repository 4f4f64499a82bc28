#include "client/view/text/histogram.h"

#include <inttypes.h>

#include "client/analysis/distribution.h"
#include "client/view/layout/grid.h"
#include "client/view/layout/units.h"
#include "common/base/buffer.h"

#define AXIS_STEP 3 /* octaves from one label to the next */

static bool has_bins(const struct value *value)
{
	return value->sampling && value->sampling->histogram.n > 0;
}

/* One character for each octave. An octave with any sample at all is never blank. */
static void draw_bars(struct buffer *bars, const struct histogram *histogram)
{
	static const char *const heights[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	const size_t top = ARRAY_SIZE(heights) - 1;
	uint64_t counts[HISTOGRAM_OCTAVES], tallest = 1;
	size_t n = histogram_octaves(histogram, counts);

	for (size_t i = 0; i < n; i++)
		tallest = MAX(tallest, counts[i]);
	for (size_t i = 0; i < n; i++) {
		size_t height = (size_t)((double)counts[i] / (double)tallest * (double)top + 0.5);

		buffer_puts(bars, counts[i] ? heights[height] : " ");
	}
}

/* Each label starts under the bar of the octave that starts at its value. */
static void draw_axis(struct buffer *axis, size_t n_octaves)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };

	for (size_t octave = 0; octave < n_octaves; octave += AXIS_STEP) {
		size_t prefix = octave > 0 ? (octave - 1) / 10 : 0;

		if (octave > 0 && axis->size >= octave)
			continue;
		buffer_printf(axis, "%*s%" PRIu64 "%s", (int)(octave - axis->size), "",
			      octave_start(octave) >> (10 * prefix), prefixes[prefix]);
	}
}

static void add_count(struct grid *grid, uint64_t number)
{
	grid_add(grid, STYLE_PLAIN, "%s", units_plain((double)number).text);
}

static void add_row(struct grid *grid, const struct value *value)
{
	const struct histogram *histogram = &value->sampling->histogram;
	struct distribution d = distribution_of(histogram);
	SCOPED(buffer) struct buffer bars = { 0 };

	draw_bars(&bars, histogram);
	grid_add_row(grid);
	grid_add(grid, STYLE_PLAIN, "%s", value->name);
	add_count(grid, d.count);
	grid_add(grid, STYLE_BOLD, "%.2f", d.mean);
	add_count(grid, d.min);
	add_count(grid, d.median);
	add_count(grid, d.max);
	grid_add(grid, STYLE_GOOD, "%s", bars.data);
}

static void print_losses(const struct view *view, const struct value *value)
{
	if (value->sampling->lost > 0) {
		style_print(view, STYLE_DOUBTFUL, "  %s: %s more samples were lost", value->name,
			    units_plain((double)value->sampling->lost).text);
		fputc('\n', view->out);
	}
	if (value->sampling->throttled) {
		style_print(view, STYLE_DOUBTFUL, "  %s: sampling was throttled; raise the period",
			    value->name);
		fputc('\n', view->out);
	}
}

void histograms_print(const struct view *view, const struct metrics *metrics)
{
	SCOPED(grid) struct grid grid = { .alignment = "lrrrrrl", .indent = 2 };
	SCOPED(buffer) struct buffer header = { 0 }, axis = { 0 };
	uint64_t counts[HISTOGRAM_OCTAVES];
	size_t n_octaves = 0;

	FOREACH(value, metrics->values, metrics->n)
		if (has_bins(value))
			n_octaves = MAX(n_octaves,
					histogram_octaves(&value->sampling->histogram, counts));
	if (n_octaves == 0)
		return;

	draw_axis(&axis, n_octaves);
	buffer_printf(&header, "latency in cycles\tsamples\tmean\tmin\tmedian\tmax\t%s", axis.data);
	grid_add_header(&grid, header.data);
	FOREACH(value, metrics->values, metrics->n)
		if (has_bins(value))
			add_row(&grid, value);
	grid_print(&grid, view);
	FOREACH(value, metrics->values, metrics->n)
		if (value->sampling)
			print_losses(view, value);
}
