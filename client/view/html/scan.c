/* A scan over a numeric parameter, as one plot against it for each metric. */
#include <math.h>

#include "client/view/html/page.h"
#include "client/view/html/plot.h"
#include "client/view/html/sections.h"
#include "client/view/html/spread.h"
#include "common/base/alloc.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#define FEWEST_POINTS 3
#define MOST_LINES 6
#define LOGARITHMIC_FROM 50 /* the highest value over the lowest */

struct scan_point {
	const struct variant *variant;
	double x;
	size_t line;
};

struct sweep {
	const char *key;
	struct scan_point *points; /* by line, then by x */
	size_t n, n_lines;
	struct extent range;
};

static void sweep_clear(struct sweep *sweep)
{
	free(sweep->points);
	*sweep = (struct sweep){ 0 };
}

static int by_line_and_x(const void *left, const void *right)
{
	const struct scan_point *a = left, *b = right;

	return (a->line > b->line) - (a->line < b->line) ?: (a->x > b->x) - (a->x < b->x);
}

static bool agree_but_for(const struct dict *a, const struct dict *b, const char *key)
{
	FOREACH(entry, a->items, a->n)
		if (!streq(entry->key, key) && !streq(entry->value, dict_get(b, entry->key) ?: ""))
			return false;
	return true;
}

/* A variant joins the first line that has its other parameters and lacks its x. */
static size_t find_line(const struct sweep *sweep, const struct scan_point *point)
{
	bool is_closed[MOST_LINES + 1] = { 0 };
	size_t line = 0;

	FOREACH(other, sweep->points, sweep->n)
		is_closed[other->line] |= other->x == point->x ||
					  !agree_but_for(&other->variant->parameters,
							 &point->variant->parameters, sweep->key);
	while (is_closed[line])
		line++;
	return line;
}

static bool sweep_fill(struct sweep *sweep, const struct result *result, const char *key)
{
	sweep->key = key;
	FOREACH(variant, result->variants, result->n_variants) {
		struct scan_point point = { .variant = variant };

		if (parse_double(dict_get(&variant->parameters, key) ?: "", &point.x) < 0)
			return false;
		point.line = find_line(sweep, &point);
		if (point.line == MOST_LINES)
			return false;
		sweep->n_lines = MAX(sweep->n_lines, point.line + 1);
		extent_add(&sweep->range, point.x);
		*PUSH(sweep->points, sweep->n) = point;
	}
	if (sweep->points)
		qsort(sweep->points, sweep->n, sizeof(*sweep->points), by_line_and_x);
	return sweep->points && sweep->n >= FEWEST_POINTS * sweep->n_lines;
}

static bool is_logarithmic(const struct sweep *sweep)
{
	return sweep->range.low > 0 && sweep->range.high >= LOGARITHMIC_FROM * sweep->range.low;
}

static double place_of_x(const struct sweep *sweep, double x)
{
	struct extent r = sweep->range;
	double place = is_logarithmic(sweep) ? log(x / r.low) / log(r.high / r.low)
					     : (x - r.low) / (r.high - r.low);

	return 0.03 + 0.94 * fmin(fmax(place, 0), 1);
}

static void label_values(FILE *out, const struct sweep *sweep)
{
	double last = -1;

	FOREACH(point, sweep->points, sweep->n) {
		const char *text = dict_get(&point->variant->parameters, sweep->key);
		double place = place_of_x(sweep, point->x);

		if (place - last < 0.04 + 0.028 * (double)strlen(text))
			continue;
		plot_x_label(out, place, "middle", text);
		last = place;
	}
}

/* A line is called by its first variant, with the parameter in place of what varies. */
static void print_line_name(FILE *out, const struct sweep *sweep, const struct scan_point *first,
			    const struct scan_point *last)
{
	const char *a = first->variant->name, *b = last->variant->name;
	const char *value = dict_get(&first->variant->parameters, sweep->key);
	size_t same = 0;

	while (a[same] && a[same] == b[same])
		same++;

	const char *at = strstr(a + same - MIN(same, strlen(value)), value);
	fprintf(out, "<span><i class=\"c%zu\"></i>", first->line);
	if (at && !streq(a, b))
		page_text(out, "%.*s{%s}%s", (int)(at - a), a, sweep->key, at + strlen(value));
	else
		page_text(out, "%s", a);
	FOREACH(entry, first->variant->parameters.items, first->variant->parameters.n)
		if (!streq(entry->key, sweep->key) && !strstr(a, entry->value))
			page_text(out, ", %s=%s", entry->key, entry->value);
	fputs("</span>", out);
}

static void print_line_names(FILE *out, const struct sweep *sweep)
{
	const struct scan_point *first = sweep->points;

	fputs("<div class=\"key\">", out);
	FOREACH(point, sweep->points, sweep->n) {
		if (point + 1 < sweep->points + sweep->n && point[1].line == point->line)
			continue;
		print_line_name(out, sweep, first, point);
		first = point + 1;
	}
	fputs("</div>", out);
}

static void draw_sweep(FILE *out, const struct sweep *sweep, const struct observations *all,
		       const struct axis *y)
{
	plot_canvas_begin(out);
	for (size_t i = 0; i < sweep->n; i++) {
		const struct scan_point *point = &sweep->points[i];
		double x = CANVAS * place_of_x(sweep, point->x);

		if (all[i].summary.n == 0)
			continue;
		fprintf(out, "<path class=\"line c%zu\" d=\"M%.1f %dV%d", point->line, x,
			canvas_y(y, all[i].summary.min), canvas_y(y, all[i].summary.max));
		if (i > 0 && point[-1].line == point->line && all[i - 1].summary.n > 0)
			fprintf(out, "M%.1f %dL%.1f %d", x, canvas_y(y, all[i].summary.mean),
				CANVAS * place_of_x(sweep, point[-1].x),
				canvas_y(y, all[i - 1].summary.mean));
		fputs("\"/>", out);
	}
	plot_canvas_end(out);
	for (size_t i = 0; i < sweep->n; i++) {
		if (all[i].summary.n == 0)
			continue;

		AUTO_FREE char *text = html_observations_text(&all[i]);
		AUTO_FREE char *title = xasprintf("%s: %s", sweep->points[i].variant->name, text);
		AUTO_FREE char *colour = xasprintf("c%zu", sweep->points[i].line);
		plot_dot(out, place_of_x(sweep, sweep->points[i].x),
			 axis_place(y, all[i].summary.mean),
			 all[i].status == STATUS_COUNTED ? colour : class_of_status(all[i].status),
			 title);
	}
}

static void print_sweep(FILE *out, const struct sweep *sweep, const char *metric)
{
	AUTO_FREE struct observations *all = xcalloc(sweep->n, sizeof(*all));
	struct extent extent = { .is_set = true };
	const char *unit = NULL;
	unsigned used = 0;

	for (size_t i = 0; i < sweep->n; i++) {
		all[i] = observations_of(sweep->points[i].variant, metric);
		if (all[i].summary.n == 0)
			continue;
		extent_add(&extent, all[i].summary.min);
		extent_add(&extent, all[i].summary.max);
		unit = all[i].unit;
		used |= 1U << all[i].status;
	}
	if (unit) {
		AUTO_FREE char *x_title =
			xasprintf("%s%s", sweep->key,
				  is_logarithmic(sweep) ? ", on a logarithmic scale" : "");
		struct axis y = axis_around(extent, unit);

		figure_begin(out, metric, "the mean, and the range of the runs");
		plot_begin(out, &y);
		draw_sweep(out, sweep, all, &y);
		label_values(out, sweep);
		plot_end(out, x_title);
		if (sweep->n_lines > 1)
			print_line_names(out, sweep);
		figure_end(out, used);
	}
	FOREACH(one, all, sweep->n)
		observations_clear(one);
}

bool html_scan(FILE *out, const struct result *result, const struct strv *metrics)
{
	const struct dict *parameters = &result->variants->parameters;

	FOREACH(parameter, parameters->items, parameters->n) {
		SCOPED(sweep) struct sweep sweep = { 0 };

		if (!sweep_fill(&sweep, result, parameter->key))
			continue;
		page_element(out, "h2", NULL, "Against %s", sweep.key);
		fputs("<div class=\"cards\">", out);
		FOREACH(metric, metrics->items, metrics->n)
			print_sweep(out, &sweep, *metric);
		fputs("</div>", out);
		return true;
	}
	return false;
}
