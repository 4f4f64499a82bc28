#include <inttypes.h>

#include "client/analysis/distribution.h"
#include "client/view/html/page.h"
#include "client/view/html/plot.h"
#include "client/view/html/sections.h"
#include "common/base/alloc.h"

#define MOST_LABELS 8
#define FEWEST_BARS 8

static bool has_samples(const struct value *value)
{
	return value->sampling && value->sampling->histogram.n > 0;
}

static struct label octave_label(size_t octave)
{
	static const char *const prefixes[] = { "", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei" };
	size_t prefix = octave > 0 ? (octave - 1) / 10 : 0;
	struct label label;

	snprintf(label.text, sizeof(label.text), "%" PRIu64 "%s",
		 octave_start(octave) >> (10 * prefix), prefixes[prefix]);
	return label;
}

static void draw_bar(FILE *out, const struct axis *y, size_t octave, size_t n_bars, uint64_t count,
		     enum status status)
{
	/* A lone slow sample is what one looks for, so it never shrinks to nothing. */
	double height = MAX(100 * axis_place(y, (double)count), 1), width = 100 / (double)n_bars;
	uint64_t first = octave_start(octave);

	fprintf(out,
		"<rect class=\"bar %s\" x=\"%.2f%%\" width=\"%.2f%%\" y=\"%.2f%%\" "
		"height=\"%.2f%%\"><title>%" PRIu64,
		class_of_status(status), ((double)octave + 0.05) * width, 0.9 * width, 100 - height,
		height, first);
	if (first > 1)
		fprintf(out, " to %" PRIu64, first + (first - 1));
	fprintf(out, " cycles: %" PRIu64 " samples</title></rect>", count);
}

static void print_histogram(FILE *out, const struct value *value, size_t n_bars)
{
	const struct sampling *sampling = value->sampling;
	enum status status =
		sampling->lost > 0 || sampling->throttled ? STATUS_PARTIAL : STATUS_COUNTED;
	size_t stride = (n_bars + MOST_LABELS - 1) / MOST_LABELS;
	uint64_t counts[HISTOGRAM_OCTAVES] = { 0 };
	struct extent extent = { .high = 4, .is_set = true }; /* so that ticks are whole */

	histogram_octaves(&sampling->histogram, counts);
	FOREACH(count, &counts[0], n_bars)
		extent_add(&extent, (double)*count);

	struct axis y = axis_around(extent, "");
	figure_begin(out, value->name, "samples");
	plot_begin(out, &y);
	for (size_t i = 0; i < n_bars; i++) {
		if (counts[i] > 0)
			draw_bar(out, &y, i, n_bars, counts[i], status);
		if (i % stride == 0)
			plot_x_label(out, (double)i / (double)n_bars, "middle",
				     octave_label(i).text);
	}
	plot_end(out, "latency in cycles; each bar spans a doubling");
	figure_end(out, 1U << status);
}

static void add_statistics(struct grid *grid, const struct value *value)
{
	const struct sampling *sampling = value->sampling;
	struct distribution d = distribution_of(&sampling->histogram);
	const double numbers[] = { d.mean, (double)d.min, (double)d.median,
				   (double)histogram_quantile(&sampling->histogram, 0.99),
				   (double)d.max };
	SCOPED(strv) struct strv notes = { 0 };

	grid_add_row(grid);
	grid_add(grid, STYLE_PLAIN, "%s", value->name);
	grid_add(grid, STYLE_PLAIN, "%s", units_plain((double)d.count).text);
	FOREACH(number, &numbers[0], ARRAY_SIZE(numbers))
		grid_add(grid, STYLE_PLAIN, "%s", d.count > 0 ? units_plain(*number).text : "-");
	if (sampling->lost > 0)
		strv_add_once(&notes, "%s more samples were lost",
			      units_plain((double)sampling->lost).text);
	if (d.count > 0 && d.max == 0)
		strv_add(&notes, "all are 0, as on a CPU that reports no latency");
	if (sampling->throttled)
		strv_add(&notes, "sampling was throttled");

	AUTO_FREE char *note = strv_join(&notes, "; ");
	grid_add(grid, STYLE_DOUBTFUL, "%s", note);
}

void html_latencies(FILE *out, const struct run *run)
{
	SCOPED(grid) struct grid grid = { .alignment = "lrrrrrrl" };
	uint64_t counts[HISTOGRAM_OCTAVES];
	size_t n_bars = FEWEST_BARS;

	grid_add_header(&grid, "event\tsamples\tmean\tmin\tmedian\t99%\tmax\tnote");
	FOREACH(value, run->metrics.values, run->metrics.n) {
		if (!value->sampling)
			continue;
		add_statistics(&grid, value);
		n_bars = MAX(n_bars, histogram_octaves(&value->sampling->histogram, counts));
	}
	if (grid.n_rows == 1)
		return;
	page_element(out, "h3", NULL, "Retirement latency, in cycles");
	page_table(out, &grid);
	fputs("<div class=\"cards\">", out);
	FOREACH(value, run->metrics.values, run->metrics.n)
		if (has_samples(value))
			print_histogram(out, value, n_bars);
	fputs("</div>", out);
}
