#include "client/view/text/listing.h"

#include <pwd.h>

#include "client/view/layout/grid.h"
#include "client/view/layout/notes.h"
#include "common/base/text.h"
#include "common/wire/encode.h"

static int print_grid(const struct view *view, const struct grid *grid)
{
	if (view->format == &format_csv)
		grid_print_csv(grid, view->out);
	else if (view->format == &format_markdown)
		grid_print_markdown(grid, view->out);
	else if (grid->n_rows > 1)
		grid_print(grid, view);
	return 0;
}

static void add_user(struct grid *grid, uid_t uid, bool as_number)
{
	const struct passwd *account = as_number ? NULL : getpwuid(uid);

	if (account)
		grid_add(grid, STYLE_PLAIN, "%s", account->pw_name);
	else
		grid_add(grid, STYLE_PLAIN, "%u", uid);
}

/* In its two largest units, as in "2h 05m". */
static struct label span(uint64_t s)
{
	struct label label;
	unsigned days = s / 86400, hours = s / 3600 % 24, minutes = s / 60 % 60;

	if (days > 0)
		snprintf(label.text, sizeof(label.text), "%ud %02uh", days, hours);
	else if (hours > 0)
		snprintf(label.text, sizeof(label.text), "%uh %02um", hours, minutes);
	else
		snprintf(label.text, sizeof(label.text), "%um %02us", minutes, (unsigned)(s % 60));
	return label;
}

static bool has_other_owners(const struct entries *entries)
{
	uid_t self = geteuid();

	FOREACH(entry, entries->items, entries->n)
		if (entry->owner_uid != self)
			return true;
	return false;
}

static void add_session_cells(struct grid *grid, const struct entry *entry, bool is_csv)
{
	AUTO_FREE char *metrics = strv_join(&entry->metrics, ",");

	grid_add(grid, STYLE_PLAIN, "%s", entry->state ?: "");
	if (entry->lease_s == 0)
		grid_add(grid, STYLE_DIM, "%s", is_csv ? "" : "-");
	else if (is_csv)
		grid_add(grid, STYLE_PLAIN, "%ju",
			 (uintmax_t)(entry->lease_left_s ?: entry->lease_s));
	else
		grid_add(grid, STYLE_PLAIN, "%s left",
			 span(entry->lease_left_s ?: entry->lease_s).text);
	grid_add(grid, STYLE_DIM, "%s", metrics);
}

static int print_entries(const struct view *view, const struct entries *entries, bool are_sessions)
{
	SCOPED(grid) struct grid grid = { 0 };
	bool is_csv = view->format == &format_csv;
	bool shows_owner = is_csv || has_other_owners(entries);
	char header[64];

	snprintf(header, sizeof(header), "id\tcreated%s\ttitle\ttags%s",
		 shows_owner ? "\towner" : "", are_sessions ? "\tstate\tlease\tmetrics" : "");
	grid_add_header(&grid, header);
	FOREACH(entry, entries->items, entries->n) {
		AUTO_FREE char *tags = notes_tags(&entry->tags);

		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", entry->id);
		grid_add(&grid, STYLE_DIM, "%s",
			 is_csv ? entry->created_at : units_date(entry->created_at).text);
		if (shows_owner)
			add_user(&grid, entry->owner_uid, is_csv);
		grid_add(&grid, STYLE_PLAIN, "%s", entry->title);
		grid_add(&grid, STYLE_DIM, "%s", tags);
		if (are_sessions)
			add_session_cells(&grid, entry, is_csv);
	}
	return print_grid(view, &grid);
}

static int print_results(struct view *view, const void *entries, struct error *err)
{
	return print_entries(view, entries, false);
}

static int print_sessions(struct view *view, const void *entries, struct error *err)
{
	return print_entries(view, entries, true);
}

static int print_entries_json(struct view *view, const void *entries, struct error *err)
{
	SCOPED(buffer) struct buffer text = { 0 };

	encode_entries(&(struct json_writer){ .out = &text, .pretty = true }, NULL, entries);
	fprintf(view->out, "%s\n", text.data);
	return 0;
}

static bool is_in_bytes(const char *key)
{
	return text_after(key, "MaxBuffered") || text_after(key, "MaxRingMemory") ||
	       text_after(key, "MaxStored");
}

static void add_amount(struct grid *grid, enum style style, const char *key, double number,
		       bool is_csv)
{
	if (is_csv)
		grid_add(grid, style, "%.0f", number);
	else
		grid_add(grid, style, "%s", units_number(number, is_in_bytes(key) ? "B" : "").text);
}

static double health_of(const struct status_report *status, const char *key)
{
	const struct value *value = metrics_find(status->health, key);

	return value ? value->number : 0;
}

static void print_health(const struct view *view, const struct status_report *status)
{
	bool stores = health_of(status, "storeOk") > 0;
	bool was_hurt = health_of(status, "storeSetAside") + health_of(status, "storeReplaced") > 0;
	SCOPED(grid) struct grid grid = { 0 };

	grid_add_header(&grid, "daemon");
	grid_add(&grid, STYLE_PLAIN, "%sperfmond on %s, up %s",
		 status->host->is_private ? "a private " : "", status->host->name,
		 span((uint64_t)health_of(status, "uptimeSeconds")).text);
	grid_add_header(&grid, "sessions");
	grid_add(&grid, STYLE_PLAIN, "%.0f running, %.0f started, %.0f requests refused",
		 health_of(status, "sessions"), health_of(status, "sessionsStarted"),
		 health_of(status, "refusals"));
	grid_add_header(&grid, "store");
	grid_add(&grid,
		 !stores    ? STYLE_BAD
		 : was_hurt ? STYLE_DOUBTFUL
			    : STYLE_PLAIN,
		 "%s, %.0f failures%s", stores ? "working" : "failing",
		 health_of(status, "storeFailures"),
		 !stores || was_hurt ? "; see perfmonctl doctor" : "");
	grid_add_header(&grid, "exclusive");
	grid_add(&grid, STYLE_PLAIN, "%ju running or waiting", (uintmax_t)status->turns_waiting);
	print_grid(view, &grid);
	fputs(status->n_rows > 0 ? "\n" : "", view->out);
}

static int print_status(struct view *view, const void *report, struct error *err)
{
	const struct status_report *status = report;
	SCOPED(grid) struct grid grid = { .alignment = "llr" };
	bool is_csv = view->format == &format_csv;

	if (!is_csv)
		print_health(view, status);
	grid_add_header(&grid, "user\tsetting\tused\tlimit");
	FOREACH(row, status->rows, status->n_rows) {
		bool is_near = row->limit && row->used > 0 && row->used >= 0.9 * row->limit->number;

		grid_add_row(&grid);
		if (row->uid == STATUS_ALL_USERS)
			grid_add(&grid, STYLE_PLAIN, "(all)");
		else
			add_user(&grid, (uid_t)row->uid, is_csv);
		grid_add(&grid, STYLE_PLAIN, "%s", row->key);
		add_amount(&grid, is_near ? STYLE_BAD : STYLE_PLAIN, row->key, row->used, is_csv);
		if (row->limit)
			add_amount(&grid, STYLE_DIM, row->key, row->limit->number, is_csv);
		else
			grid_add(&grid, STYLE_DIM, "%s", "");
	}
	return print_grid(view, &grid);
}

static int print_status_json(struct view *view, const void *report, struct error *err)
{
	const struct status_report *status = report;
	SCOPED(buffer) struct buffer text = { 0 };
	struct json_writer w = { .out = &text, .pretty = true };

	jw_object(&w, NULL);
	encode_host(&w, "host", status->host);
	jw_object(&w, "health");
	FOREACH(value, status->health->values, status->health->n)
		jw_double(&w, value->name, value->number);
	jw_end_object(&w);
	jw_uint(&w, "turnsWaiting", status->turns_waiting);
	jw_array(&w, "usage");
	FOREACH(row, status->rows, status->n_rows) {
		jw_object(&w, NULL);
		if (row->uid == STATUS_ALL_USERS)
			jw_string(&w, "uid", NULL);
		else
			jw_uint(&w, "uid", row->uid);
		jw_string(&w, "setting", row->key);
		jw_double(&w, "used", row->used);
		if (row->limit)
			jw_double(&w, "limit", row->limit->number);
		jw_end_object(&w);
	}
	jw_end_array(&w);
	jw_end_object(&w);
	fprintf(view->out, "%s\n", text.data);
	return 0;
}

#define PRINTERS(as_grid, as_json)                                                                 \
	{                                                                                          \
		{ &format_text_table, as_grid }, { &format_markdown, as_grid },                    \
			{ &format_csv, as_grid }, { &format_json, as_json }, { 0 },                \
	}

const struct printer listing_of_results[] = PRINTERS(print_results, print_entries_json);
const struct printer listing_of_sessions[] = PRINTERS(print_sessions, print_entries_json);
const struct printer listing_of_status[] = PRINTERS(print_status, print_status_json);
