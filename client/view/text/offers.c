#include "client/view/text/offers.h"

#include "client/view/layout/grid.h"
#include "common/base/text.h"
#include "common/wire/json_writer.h"

#define MOST_REASONS 4

static void write_offers(struct json_writer *w, const struct offers *offers)
{
	jw_array(w, NULL);
	FOREACH(offer, offers->items, offers->n) {
		jw_object(w, NULL);
		jw_string(w, "name", offer->name);
		jw_optional_string(w, "unit", offer->unit);
		jw_string(w, "description", offer->description);
		jw_bool(w, "available", offer->available);
		jw_optional_string(w, "reason", offer->reason);
		jw_optional_string(w, "formula", offer->formula);
		jw_optional_string(w, "groups", offer->groups);
		jw_end_object(w);
	}
	jw_end_array(w);
}

static void add_offer_row(struct grid *grid, const struct offer *offer, bool is_table)
{
	enum style style = offer->available ? STYLE_PLAIN : STYLE_DIM;

	grid_add_row(grid);
	grid_add(grid, style, "%s", offer->name);
	grid_add(grid, style, "%s", offer->unit ?: "");
	if (is_table && !offer->available) {
		grid_add(grid, style, "%s (not available: %s)", offer->description,
			 offer->reason ?: "");
		return;
	}
	grid_add(grid, style, "%s", offer->description);
	if (!is_table) {
		grid_add(grid, style, "%s", offer->available ? "true" : "false");
		grid_add(grid, style, "%s", offer->reason ?: "");
	}
}

static size_t count_left_out(const struct offers *offers, const char *reason)
{
	size_t n = 0;

	FOREACH(offer, offers->items, offers->n)
		n += !offer->available && (!reason || streq(offer->reason ?: "", reason));
	return n;
}

/* The daemon's offers come first, and with them the reasons that matter most. */
static void print_left_out(const struct view *view, const struct offers *offers)
{
	SCOPED(strv) struct strv reasons = { 0 };
	size_t n_others = count_left_out(offers, NULL);

	FOREACH(offer, offers->items, offers->n)
		if (!offer->available && reasons.n < MOST_REASONS)
			strv_add_once(&reasons, "%s", offer->reason ?: "");
	fputs(reasons.n > 0 ? "\n" : "", view->out);
	FOREACH(reason, reasons.items, reasons.n) {
		size_t n = count_left_out(offers, *reason);

		n_others -= n;
		style_print(view, STYLE_DIM, "%zu more, which --all lists, cannot be counted: %s",
			    n, *reason);
		fputc('\n', view->out);
	}
	if (n_others > 0) {
		style_print(view, STYLE_DIM, "%zu more cannot be counted for other reasons",
			    n_others);
		fputc('\n', view->out);
	}
}

static int print_offers_json(struct view *view, const void *report, struct error *err)
{
	const struct offer_list *list = report;
	SCOPED(buffer) struct buffer text = { 0 };

	write_offers(&(struct json_writer){ .out = &text, .pretty = true }, list->offers);
	fprintf(view->out, "%s\n", text.data);
	return 0;
}

static int print_offers_data(struct view *view, const void *report, struct error *err)
{
	const struct offer_list *list = report;
	SCOPED(grid) struct grid grid = { 0 };

	grid_add_header(&grid, "name\tunit\tdescription\tavailable\treason");
	if (list->shows_formulas)
		grid_add(&grid, STYLE_BOLD, "formula");
	FOREACH(offer, list->offers->items, list->offers->n) {
		add_offer_row(&grid, offer, false);
		if (list->shows_formulas)
			grid_add(&grid, STYLE_PLAIN, "%s", offer->formula ?: "");
	}
	if (view->format == &format_csv)
		grid_print_csv(&grid, view->out);
	else
		grid_print_markdown(&grid, view->out);
	return 0;
}

static void add_detail(struct grid *grid, const char *prefix, const char *text)
{
	if (!text)
		return;
	grid_add_row(grid);
	grid_add(grid, STYLE_PLAIN, "%s", "");
	grid_add(grid, STYLE_PLAIN, "%s", "");
	grid_add(grid, STYLE_DIM, "%s%s", prefix, text);
}

static int print_offers_table(struct view *view, const void *report, struct error *err)
{
	const struct offer_list *list = report;
	SCOPED(grid) struct grid grid = { 0 };

	grid_add_header(&grid, "name\tunit\tdescription");
	FOREACH(offer, list->offers->items, list->offers->n) {
		if (!offer->available && !list->shows_all)
			continue;
		add_offer_row(&grid, offer, true);
		if (list->shows_formulas) {
			add_detail(&grid, "= ", offer->formula);
			add_detail(&grid, "in the groups ", offer->groups);
		}
	}
	if (grid.n_rows > 1)
		grid_print(&grid, view);
	if (!list->shows_all)
		print_left_out(view, list->offers);
	if (list->note) {
		fputc('\n', view->out);
		style_print(view, STYLE_DIM, "note: %s", list->note);
		fputc('\n', view->out);
	}
	return 0;
}

const struct printer offer_printers[] = {
	{ &format_text_table, print_offers_table },
	{ &format_markdown, print_offers_data },
	{ &format_csv, print_offers_data },
	{ &format_json, print_offers_json },
	{ 0 },
};
