#include "client/view/text/ticker.h"

#include <math.h>

#include "client/view/layout/escape.h"
#include "client/view/layout/units.h"
#include "client/view/text/report.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#define TIME_WIDTH 9
#define PART_WIDTH 24
#define CPU_WIDTH 7
#define NUMBER_WIDTH 9
#define ROWS_PER_HEADER 25

struct ticker {
	const char *variant_name;
	size_t run_index, rows;
	int part_width; /* 0 if there are no parts */
};

/* The time column stands for wall-clock, and the totals say what is unsupported. */
static bool has_column(const struct value *value)
{
	return value->status != STATUS_UNSUPPORTED && !streq(value->name, "wall-clock");
}

static const char *title_of(const struct value *value)
{
	return text_after(value->name, "topdown.") ?: value->name;
}

/* task-clock is easier to read as the CPUs that it kept busy. */
static bool adds_cpus(const struct metrics *metrics, const struct value *value)
{
	return streq(value->name, "task-clock") && !metrics_find(metrics, "cpus-utilized");
}

static void print_cell(const struct view *view, enum style style, const char *title,
		       const char *text)
{
	int width = MAX((int)escape_width(title), NUMBER_WIDTH);

	fprintf(view->out, "  %*s", MAX(width - (int)escape_width(text), 0), "");
	style_puts(view, style, text);
}

static void print_lead(const struct view *view, const struct ticker *ticker, enum style style,
		       const char *time, const char *part)
{
	style_print(view, style, "%*s", TIME_WIDTH, time);
	if (!ticker->part_width)
		return;

	AUTO_FREE char *safe = text_escape(part);
	style_print(view, style, "  %s", safe);
	fprintf(view->out, "%*s", MAX(ticker->part_width - (int)escape_width(safe), 0), "");
}

static void print_header(const struct view *view, const struct ticker *ticker,
			 const struct metrics *metrics)
{
	print_lead(view, ticker, STYLE_BOLD, "time", "part");
	FOREACH(value, metrics->values, metrics->n) {
		if (!has_column(value))
			continue;
		print_cell(view, STYLE_BOLD, title_of(value), title_of(value));
		if (adds_cpus(metrics, value))
			print_cell(view, STYLE_BOLD, "CPUs", "CPUs");
	}
	fputc('\n', view->out);
}

static void print_value(const struct view *view, const char *title, const struct value *value,
			struct label label)
{
	const char *mark = report_mark(value), *number = value_is_known(value) ? label.text : "-";
	AUTO_FREE char *marked = mark[0] ? xasprintf("%s%s", mark, number) : NULL;

	print_cell(view, style_of_value(value), title, marked ?: number);
}

static struct label brief(const struct value *value)
{
	if (!value_is_known(value) || (!value->unit[0] && fabs(value->number) < 1e6))
		return units_value(value);
	return units_brief(value->number, value->unit);
}

static void print_row(const struct view *view, const struct interval *interval, const char *part,
		      const struct metrics *metrics)
{
	double length_s = ns_to_s(interval->end_ns - interval->start_ns);
	struct label time, cpus = { "-" };

	snprintf(time.text, sizeof(time.text), "%.3f", ns_to_s(interval->end_ns));
	print_lead(view, view->state, STYLE_DIM, time.text, part);
	FOREACH(column, interval->metrics.values, interval->metrics.n) {
		const struct value *value = metrics_find(metrics, column->name);

		if (!has_column(column))
			continue;
		print_value(view, title_of(column), value, brief(value));
		if (!adds_cpus(&interval->metrics, column))
			continue;
		if (value && length_s > 0)
			snprintf(cpus.text, sizeof(cpus.text), "%.2f", value->number / length_s);
		print_value(view, "CPUs", value, cpus);
	}
	fputc('\n', view->out);
}

static int choose_part_width(const struct parts *parts)
{
	if (parts->n == 0)
		return 0;
	return (parts->items[0].cpu != NONE ? CPU_WIDTH : 0) +
	       (parts->items[0].thread != NONE || parts->items[0].name ? PART_WIDTH : 0);
}

int ticker_print(struct view *view, const struct interval *interval, struct error *err)
{
	struct ticker *ticker = view->state ?: (view->state = NEW(struct ticker));
	bool is_new_run =
		ticker->run_index != view->run_index || ticker->variant_name != view->variant_name;

	if (is_new_run && view->n_intervals > 0) {
		fputc('\n', view->out);
		style_print(view, STYLE_DIM, "%s, run %zu", view->variant_name ?: "",
			    view->run_index + 1);
	}
	/* A terminal scrolls the titles away; a file does not. */
	if (view->n_intervals == 0 || is_new_run ||
	    (view->columns && ticker->rows >= ROWS_PER_HEADER)) {
		*ticker = (struct ticker){ .variant_name = view->variant_name,
					   .run_index = view->run_index,
					   .part_width = choose_part_width(&interval->parts) };
		if (view->n_intervals > 0)
			fputc('\n', view->out);
		print_header(view, ticker, &interval->metrics);
	}

	FOREACH(part, interval->parts.items, interval->parts.n) {
		AUTO_FREE char *title = report_part_title(part);
		print_row(view, interval, title, &part->metrics);
	}
	/* A single part is the whole. */
	if (interval->parts.n != 1)
		print_row(view, interval, "all", &interval->metrics);
	ticker->rows += interval->parts.n + 1;
	return 0;
}
