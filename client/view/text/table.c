/* The formats for people: a terminal's and a pull request's. */
#include "client/view/text/report.h"
#include "client/view/text/ticker.h"

static int print_table(struct view *view, const struct result *result, struct error *err)
{
	if (view->n_intervals > 0)
		fputc('\n', view->out);
	return report_print(view, result, false, err);
}

static int print_markdown(struct view *view, const struct result *result, struct error *err)
{
	return report_print(view, result, true, err);
}

const struct format format_text_table = {
	.name = "table",
	.summary = "Aligned text; the default",
	.for_people = true,
	.shows_warnings = true,
	.interval = ticker_print,
	.result = print_table,
};

const struct format format_markdown = {
	.name = "markdown",
	.summary = "The totals as Markdown tables",
	.shows_warnings = true,
	.result = print_markdown,
};
