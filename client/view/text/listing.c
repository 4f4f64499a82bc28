#include "client/view/text/listing.h"

#include <pwd.h>

#include "client/view/layout/grid.h"
#include "client/view/layout/notes.h"
#include "common/base/text.h"
#include "common/wire/encode.h"

int listing_open(struct listing *listing, const char *format, const char *path, struct error *err)
{
	static const char *const names[] = { [LISTING_TABLE] = "table",
					     [LISTING_MARKDOWN] = "markdown",
					     [LISTING_CSV] = "csv",
					     [LISTING_JSON] = "json" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (streq(names[i], format ?: "table")) {
			listing->format = i;
			return output_open(path, stdout, OUTPUT_REPLACE, &listing->output, err);
		}
	}
	error_fill(err, ERROR_LOCAL, "", "a list has no format \"%s\"", format);
	return error_advise(err, -EINVAL, "use table, markdown, csv or json");
}

void listing_clear(struct listing *listing)
{
	output_free(STEAL(listing->output));
}

static void print_grid(const struct listing *listing, const struct grid *grid)
{
	const struct view *view = output_view(listing->output);

	if (listing->format == LISTING_CSV)
		grid_print_csv(grid, view->out);
	else if (listing->format == LISTING_MARKDOWN)
		grid_print_markdown(grid, view->out);
	else if (grid->n_rows > 1)
		grid_print(grid, view);
}

static int commit_json(const struct listing *listing, const struct buffer *text, struct error *err)
{
	fprintf(output_view(listing->output)->out, "%s\n", text->data);
	return output_commit(listing->output, err);
}

static void add_owner(struct grid *grid, uid_t uid, bool as_number)
{
	const struct passwd *account = as_number ? NULL : getpwuid(uid);

	if (account)
		grid_add(grid, STYLE_PLAIN, "%s", account->pw_name);
	else
		grid_add(grid, STYLE_PLAIN, "%u", uid);
}

static bool has_other_owners(const struct entries *entries)
{
	uid_t self = geteuid();

	FOREACH(entry, entries->items, entries->n)
		if (entry->owner_uid != self)
			return true;
	return false;
}

int listing_print_entries(struct listing *listing, const struct entries *entries, struct error *err)
{
	SCOPED(buffer) struct buffer text = { 0 };
	SCOPED(grid) struct grid grid = { 0 };
	bool is_csv = listing->format == LISTING_CSV;
	bool shows_owner = is_csv || has_other_owners(entries);

	if (listing->format == LISTING_JSON) {
		encode_entries(&(struct json_writer){ .out = &text, .pretty = true }, NULL,
			       entries);
		return commit_json(listing, &text, err);
	}

	grid_add_header(&grid, shows_owner ? "id\tcreated\towner\ttitle\ttags"
					   : "id\tcreated\ttitle\ttags");
	FOREACH(entry, entries->items, entries->n) {
		AUTO_FREE char *tags = notes_tags(&entry->tags);

		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", entry->id);
		grid_add(&grid, STYLE_DIM, "%s",
			 is_csv ? entry->created_at : units_date(entry->created_at).text);
		if (shows_owner)
			add_owner(&grid, entry->owner_uid, is_csv);
		grid_add(&grid, STYLE_PLAIN, "%s", entry->title);
		grid_add(&grid, STYLE_DIM, "%s", tags);
	}
	print_grid(listing, &grid);
	return output_commit(listing->output, err);
}

static void encode_offers(struct json_writer *w, const struct offers *offers)
{
	jw_array(w, NULL);
	FOREACH(offer, offers->items, offers->n) {
		jw_object(w, NULL);
		jw_string(w, "name", offer->name);
		jw_optional_string(w, "unit", offer->unit);
		jw_string(w, "description", offer->description);
		jw_bool(w, "available", offer->available);
		jw_optional_string(w, "reason", offer->reason);
		jw_end_object(w);
	}
	jw_end_array(w);
}

static void add_offer(struct grid *grid, const struct offer *offer, bool is_table)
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

static void print_unavailable(const struct view *view, const struct offers *offers)
{
	SCOPED(strv) struct strv reasons = { 0 };

	FOREACH(offer, offers->items, offers->n)
		if (!offer->available)
			strv_add_once(&reasons, "%s", offer->reason ?: "");
	FOREACH(reason, reasons.items, reasons.n) {
		size_t n = 0;

		FOREACH(offer, offers->items, offers->n)
			n += !offer->available && streq(offer->reason ?: "", *reason);
		fputs(reason == reasons.items ? "\n" : "", view->out);
		style_print(view, STYLE_DIM, "%zu more, which --all lists, cannot be counted: %s",
			    n, *reason);
		fputc('\n', view->out);
	}
}

int listing_print_offers(struct listing *listing, const struct offers *offers, bool all,
			 struct error *err)
{
	SCOPED(buffer) struct buffer text = { 0 };
	SCOPED(grid) struct grid grid = { 0 };
	bool is_table = listing->format == LISTING_TABLE;

	if (listing->format == LISTING_JSON) {
		encode_offers(&(struct json_writer){ .out = &text, .pretty = true }, offers);
		return commit_json(listing, &text, err);
	}

	grid_add_header(&grid, is_table ? "name\tunit\tdescription"
					: "name\tunit\tdescription\tavailable\treason");
	FOREACH(offer, offers->items, offers->n)
		if (offer->available || all || !is_table)
			add_offer(&grid, offer, is_table);
	print_grid(listing, &grid);
	if (is_table && !all)
		print_unavailable(output_view(listing->output), offers);
	return output_commit(listing->output, err);
}
