#include "client/view/html/plot.h"

#include "client/view/html/page.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define PLOT_HEIGHT 150
#define LANE_HEIGHT 26
#define CHARACTER_WIDTH 8 /* of a digit in a label, generously */
#define DOT_COLUMNS 200
#define DOT_ROWS 5

const char *class_of_mark(enum mark mark)
{
	static const char *const classes[] = { "data", "scaled", "partial", "unknown", "paused" };

	return classes[mark];
}

const char *class_of_status(enum status status)
{
	return class_of_mark(mark_of_status(status));
}

void figure_begin(FILE *out, const char *title, const char *remark)
{
	fputs("\n<figure><figcaption>", out);
	page_element(out, "b", NULL, "%s", title);
	fputc(' ', out);
	page_element(out, "span", NULL, "%s", remark);
	fputs("</figcaption>", out);
}

void figure_end(FILE *out, unsigned used)
{
	static const struct {
		unsigned bit;
		const char *class, *swatch, *meaning;
	} keys[] = {
		{ KEY_RANGE, "dim", "data range", "lowest to highest interval" },
		{ 1U << STATUS_SCALED, "scaled", "", "scaled from part of the time" },
		{ 1U << STATUS_PARTIAL, "partial", "", "partial: some was not counted" },
		{ KEY_UNKNOWN, "unknown", "shade", "gap: no value" },
		{ 1U << MARK_PAUSED, "paused", "shade", "gap: paused" },
		{ KEY_STRUCK, "unknown", "struck", "no value" },
	};

	fputs("<div class=\"key\">", out);
	FOREACH(key, &keys[0], ARRAY_SIZE(keys))
		if (used & key->bit)
			fprintf(out, "<span class=\"%s\"><i class=\"%s\"></i>%s</span>", key->class,
				key->swatch, key->meaning);
	fputs("</div></figure>\n", out);
}

static double percent(const struct axis *axis, double number)
{
	return 100 * axis_place(axis, number);
}

static const char *class_of_tick(const struct axis *axis, size_t i)
{
	return axis_tick(axis, i) == 0 ? "zero" : "grid";
}

void plot_begin(FILE *out, const struct axis *y)
{
	size_t longest = 6; /* so that most plots of a page line up */

	for (size_t i = 0; i < y->n_ticks; i++)
		longest = MAX(longest, strlen(axis_label(y, i).text));
	fprintf(out, "<div class=\"plot\" style=\"padding-left:%zupx\"><svg height=\"%d\">",
		longest * CHARACTER_WIDTH + 8, PLOT_HEIGHT);
	for (size_t i = 0; i < y->n_ticks; i++) {
		double at = 100 - percent(y, axis_tick(y, i));

		fprintf(out, "<line class=\"%s\" x2=\"100%%\" y1=\"%.1f%%\" y2=\"%.1f%%\"/>",
			class_of_tick(y, i), at, at);
		fprintf(out,
			"<text class=\"y\" x=\"-6\" y=\"%.1f%%\" dy=\"4\" text-anchor=\"end\">",
			at);
		page_text(out, "%s", axis_label(y, i).text);
		fputs("</text>\n", out);
	}
}

void plot_x_label(FILE *out, double place, const char *anchor, const char *text)
{
	fprintf(out,
		"<svg x=\"%.1f%%\" y=\"100%%\"><line class=\"zero\" y2=\"4\"/>"
		"<text class=\"x\" y=\"17\" text-anchor=\"%s\">",
		100 * place, anchor);
	page_text(out, "%s", text);
	fputs("</text></svg>", out);
}

void plot_x_axis(FILE *out, const struct axis *x)
{
	/* Long labels would run into one another on a phone. */
	size_t stride = x->n_ticks * strlen(axis_label(x, x->n_ticks - 1).text) > 40 ? 2 : 1;

	for (size_t i = 0; i < x->n_ticks; i++)
		plot_x_label(out, axis_place(x, axis_tick(x, i)), "middle",
			     i % stride == 0 ? axis_label(x, i).text : "");
}

void plot_end(FILE *out, const char *x_title)
{
	fputs("</svg><svg height=\"38\"><text x=\"50%\" y=\"33\" text-anchor=\"middle\">", out);
	page_text(out, "%s", x_title);
	fputs("</text></svg></div>", out);
}

void plot_dot(FILE *out, double x, double y, const char *class, const char *title)
{
	fprintf(out, "<circle class=\"dot %s\" cx=\"%.1f%%\" cy=\"%.1f%%\" r=\"3\">", class,
		100 * x, 100 - 100 * y);
	page_element(out, "title", NULL, "%s", title);
	fputs("</circle>\n", out);
}

void plot_label(FILE *out, double x, double y, const char *text)
{
	fprintf(out,
		"<svg x=\"%.1f%%\" y=\"%.1f%%\"><circle class=\"dot mean\" r=\"2.5\"/>"
		"<text class=\"label\" y=\"-6\" text-anchor=\"%s\">",
		100 * x, 100 - 100 * y,
		x < 0.15   ? "start"
		: x > 0.85 ? "end"
			   : "middle");
	page_text(out, "%s", text);
	fputs("</text></svg>", out);
}

void plot_canvas_begin(FILE *out)
{
	fprintf(out, "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\">", CANVAS, CANVAS);
}

void plot_canvas_end(FILE *out)
{
	fputs("</svg>\n", out);
}

void lane_begin(FILE *out, const struct axis *x, const char *name)
{
	lane_begin_with(out, x, name, NULL);
}

void lane_begin_with(FILE *out, const struct axis *x, const char *name, const char *detail)
{
	fputs("\n<div class=\"lane\"><div class=\"name\">", out);
	page_text(out, "%s", name);
	if (detail && detail[0])
		page_element(out, "span", "dim", "%s", detail);
	fputs("</div>", out);
	fprintf(out, "<div class=\"track\"><svg height=\"%d\">", LANE_HEIGHT);
	for (size_t i = 0; i < x->n_ticks; i++) {
		double at = percent(x, axis_tick(x, i));

		fprintf(out, "<line class=\"%s\" x1=\"%.1f%%\" x2=\"%.1f%%\" y2=\"100%%\"/>",
			class_of_tick(x, i), at, at);
	}
}

void lane_bar(FILE *out, const struct axis *x, double number, enum status status)
{
	double from = percent(x, MIN(number, 0)), to = percent(x, MAX(number, 0));

	fprintf(out, "<rect class=\"bar %s\" x=\"%.2f%%\" width=\"%.2f%%\" y=\"5\" height=\"%d\"/>",
		class_of_status(status), from, to - from, LANE_HEIGHT - 10);
}

void lane_dots(FILE *out, const struct axis *x, const double *numbers, size_t n, const char *class)
{
	bool taken[DOT_COLUMNS + 1][DOT_ROWS] = { 0 };

	for (size_t i = 0; i < n; i++) {
		size_t row = (2 * i + 1) * DOT_ROWS / (2 * n);
		bool *spot = &taken[(size_t)(axis_place(x, numbers[i]) * DOT_COLUMNS)][row];

		if (!*spot)
			fprintf(out,
				"<circle class=\"dot run %s\" cx=\"%.1f%%\" cy=\"%zu\" r=\"3\"/>",
				class, percent(x, numbers[i]), LANE_HEIGHT / 2 - 6 + 3 * row);
		*spot = true;
	}
}

void lane_stroke(FILE *out, const struct axis *x, double number, const char *class)
{
	fprintf(out, "<line class=\"mark %s\" x1=\"%.1f%%\" x2=\"%.1f%%\" y1=\"4\" y2=\"%d\"/>",
		class, percent(x, number), percent(x, number), LANE_HEIGHT - 4);
}

void lane_whisker(FILE *out, const struct axis *x, struct extent range, const char *class)
{
	if (range.low < range.high)
		fprintf(out,
			"<line class=\"mark %s\" x1=\"%.1f%%\" x2=\"%.1f%%\" y1=\"50%%\" "
			"y2=\"50%%\"/>",
			class, percent(x, range.low), percent(x, range.high));
}

void lane_point(FILE *out, const struct axis *x, double number, const char *class)
{
	fprintf(out, "<circle class=\"dot %s\" cx=\"%.1f%%\" cy=\"50%%\" r=\"4\"/>", class,
		percent(x, number));
}

void lane_end(FILE *out, const char *class, const char *number)
{
	AUTO_FREE char *classes = xasprintf("number %s", class);

	fputs("</svg></div>", out);
	page_element(out, "div", classes, "%s", number);
	fputs("</div>", out);
}

void lanes_axis(FILE *out, const struct axis *x)
{
	fputs("\n<div class=\"lane\"><div></div><div class=\"track\" style=\"height:22px\">"
	      "<svg height=\"1\">",
	      out);
	plot_x_axis(out, x);
	fputs("</svg></div></div>", out);
}
