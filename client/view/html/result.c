#include "client/analysis/rows.h"
#include "client/view/html/html.h"
#include "client/view/html/page.h"
#include "client/view/html/sections.h"
#include "client/view/html/spread.h"
#include "client/view/layout/units.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define MOST_DETAILED_RUNS 8 /* on the whole page, besides the first of each variant */

static void add_note(struct grid *grid, enum style style, const char *status, const char *reason)
{
	grid_add(grid, style == STYLE_PLAIN ? STYLE_DIM : style, "%s%s%s", status,
		 status[0] && reason ? "; " : "", reason ?: "");
}

static void print_totals(FILE *out, const struct run *run)
{
	SCOPED(grid) struct grid grid = { .alignment = "lrl" };

	grid_add_header(&grid, "metric\tvalue\tnote");
	FOREACH(value, run->metrics.values, run->metrics.n) {
		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", value->name);
		grid_add(&grid, style_of_value(value), "%s", units_value(value).text);
		add_note(&grid, style_of_value(value), units_status(value).text, value->reason);
	}
	page_table(out, &grid);
}

static void print_summaries(FILE *out, const struct variant *variant)
{
	SCOPED(grid) struct grid grid = { .alignment = "lrrrrl" };
	SCOPED(strv) struct strv names = { 0 };

	variant_metric_names(variant, &names);
	grid_add_header(&grid, "metric\tmean ± stdev\tmedian\tmin\tmax\tnote");
	FOREACH(name, names.items, names.n) {
		SCOPED(observations)
		struct observations observations = observations_of(variant, *name);
		const double numbers[] = { observations.summary.median, observations.summary.min,
					   observations.summary.max };
		AUTO_FREE char *mean = html_observations_text(&observations);
		enum style style = html_observations_style(&observations);

		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", *name);
		grid_add(&grid, style, "%s", mean);
		FOREACH(number, &numbers[0], ARRAY_SIZE(numbers))
			grid_add(&grid, style, "%s",
				 observations.summary.n > 0
					 ? units_number(*number, observations.unit).text
					 : "");
		add_note(&grid, style, "", observations.reason);
	}
	page_table(out, &grid);
}

/* Nothing for the ordinary ways to end. */
static void print_end(FILE *out, const struct run *run)
{
	static const char *const sentences[END_IMPORTED + 1] = {
		[END_RUNNING] = "It is still running.",
		[END_TIMED_OUT] = "It timed out.",
		[END_EXPIRED] = "Its lease expired.",
		[END_INTERRUPTED] = "It was cut short.",
	};

	if (sentences[run->end])
		page_element(out, "p", "notice doubt", "%s", sentences[run->end]);
	else if (run->signal > 0)
		page_element(out, "p", "notice bad", "It was killed by signal %d.", run->signal);
	else if (run->exit_code > 0)
		page_element(out, "p", "notice bad", "It exited with status %d.", run->exit_code);
}

static bool has_details(const struct run *run)
{
	FOREACH(value, run->metrics.values, run->metrics.n)
		if (value->sampling)
			return true;
	return run->n_intervals > 0 || run->parts.n > 0;
}

static void print_details(FILE *out, const struct run *run)
{
	html_latencies(out, run);
	html_timeline(out, run);
	html_heat_maps(out, run);
	html_parts(out, run);
}

/* `room` is how many more runs the page can take. */
static void print_detailed_runs(FILE *out, const struct variant *variant, size_t *room)
{
	size_t shown = 0, left_out = 0;

	FOREACH(run, variant->runs, variant->n_runs) {
		if (!has_details(run))
			continue;
		if (shown > 0 && *room == 0) {
			left_out++;
			continue;
		}
		*room -= shown++ > 0;
		page_fold(out, "Run %td in detail", run - variant->runs + 1);
		print_end(out, run);
		print_details(out, run);
		page_fold_end(out);
	}
	if (left_out > 0)
		page_element(out, "p", "note",
			     "The details of %zu more runs are left out. The json format has all.",
			     left_out);
}

static void print_invocation(FILE *out, const struct variant *variant)
{
	AUTO_FREE char *command = strv_join(&variant->command, " ");
	AUTO_FREE char *parameters = page_tags(&variant->parameters);

	if (command[0] && !streq(command, variant->name))
		page_element(out, "p", "note", "Command: %s", command);
	if (parameters[0])
		page_element(out, "p", "note", "Parameters: %s", parameters);
}

static int print_variant(FILE *out, const struct variant *variant, size_t *room, struct error *err)
{
	size_t failed = variant_count_unsuccessful(variant);

	print_invocation(out, variant);
	if (variant->n_runs == 1) {
		print_end(out, variant->runs);
		print_totals(out, variant->runs);
	} else {
		page_element(out, "p", "note", "%s runs.",
			     units_plain((double)variant->n_runs).text);
		if (failed > 0)
			page_element(
				out, "p", "notice doubt",
				"%zu of them failed, timed out or were cut short, and are left "
				"out of the statistics.",
				failed);
		print_summaries(out, variant);
	}

	if (variant_has_rows(variant))
		return html_rows(out, variant, err);
	if (variant->n_runs == 1)
		print_details(out, variant->runs);
	else
		print_detailed_runs(out, variant, room);
	return 0;
}

/* Every variant's runs, and the change of each later one from the first. */
static void print_metric(FILE *out, const struct result *result, const char *metric)
{
	size_t n = result->n_variants;
	AUTO_FREE struct change *changes = xcalloc(n, sizeof(*changes));
	AUTO_FREE struct named_observations *sides = xcalloc(n, sizeof(*sides));
	AUTO_FREE struct named_change *lanes = xcalloc(n, sizeof(*lanes));
	AUTO_FREE char *title = xasprintf("Change in %s from %s", metric, result->variants->name);

	for (size_t i = 0; i < n; i++) {
		const struct variant *variant = &result->variants[i];

		changes[i] = change_of(metric, observations_of(result->variants, metric),
				       observations_of(variant, metric));
		sides[i] = (struct named_observations){ variant->name, &changes[i].new };
		lanes[i] = (struct named_change){ variant->name, &changes[i] };
	}
	html_spread(out, metric, sides, n);
	html_changes(out, title, lanes + 1, n - 1, true);
	FOREACH(change, changes, n)
		change_clear(change);
}

static void print_runs(FILE *out, const struct result *result)
{
	SCOPED(strv) struct strv names = { 0 };

	FOREACH(variant, result->variants, result->n_variants)
		variant_metric_names(variant, &names);
	page_element(out, "h2", NULL, "Runs");
	FOREACH(name, names.items, names.n)
		print_metric(out, result, *name);
}

int html_result(struct view *view, const struct result *result, struct error *err)
{
	AUTO_FREE char *title = page_title(result);
	size_t room = MOST_DETAILED_RUNS;
	FILE *out = view->out;

	page_begin(out, "perfmonctl result", title);
	page_facts(out, result);
	page_notices(out, STYLE_DOUBTFUL, &result->warnings);
	if (result->n_variants > 1)
		print_runs(out, result);
	FOREACH(variant, result->variants, result->n_variants) {
		page_element(out, "h2", NULL, "%s",
			     result->n_variants > 1 ? variant->name : "Totals");

		int r = print_variant(out, variant, &room, err);
		if (r < 0)
			return r;
	}
	if (result->n_variants == 1 && result->variants->n_runs > 1)
		print_runs(out, result);
	page_end(out);
	return 0;
}
