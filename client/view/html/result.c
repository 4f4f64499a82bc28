#include <ctype.h>

#include "client/analysis/rows.h"
#include "client/view/html/html.h"
#include "client/view/html/page.h"
#include "client/view/html/sections.h"
#include "client/view/html/spread.h"
#include "client/view/layout/change_text.h"
#include "client/view/layout/units.h"
#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/text.h"

#define PLAIN_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=,./:@"
#define MOST_OPEN_VARIANTS 3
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

static void print_details(FILE *out, const struct run *run, unsigned cpus)
{
	html_latencies(out, run);
	html_timeline(out, run, cpus);
	html_heat_maps(out, run);
	html_parts(out, run);
}

/* `room` is how many more runs the page can take. */
static void print_detailed_runs(FILE *out, const struct variant *variant, unsigned cpus,
				size_t *room)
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
		print_details(out, run, cpus);
		page_fold_end(out);
	}
	if (left_out > 0)
		page_element(out, "p", "note",
			     "The details of %zu more runs are left out. The json format has all.",
			     left_out);
}

/* As a shell reads it back. Only $'...' can spell what a page cannot show. */
static void append_word(struct buffer *line, const char *word, bool is_first)
{
	AUTO_FREE char *shown = text_escape(word);
	bool is_visible = streq(shown, word);

	if (word[0] && !word[strspn(word, PLAIN_IN_SHELL)] && !(is_first && strchr(word, '='))) {
		buffer_puts(line, word);
		return;
	}
	buffer_puts(line, is_visible ? "'" : "$'");
	for (const char *c = word; *c; c++) {
		if (!is_visible && (!isprint((unsigned char)*c) || *c == '\'' || *c == '\\'))
			buffer_printf(line, "\\%03o", (unsigned char)*c);
		else if (*c == '\'')
			buffer_puts(line, "'\\''");
		else
			buffer_putc(line, *c);
	}
	buffer_putc(line, '\'');
}

static void print_invocation(FILE *out, const struct variant *variant)
{
	AUTO_FREE char *parameters = page_tags(&variant->parameters);
	SCOPED(buffer) struct buffer command = { 0 };

	FOREACH(word, variant->command.items, variant->command.n) {
		buffer_puts(&command, command.size ? " " : "");
		append_word(&command, *word, word == variant->command.items);
	}
	if (command.size > 0) {
		fputs("<p class=\"note\">Command: ", out);
		page_element(out, "code", NULL, "%s", command.data);
		fputs("</p>", out);
	}
	if (variant->counted)
		page_element(out, "p", "note", "Counted: %s", variant->counted);
	if (parameters[0])
		page_element(out, "p", "note", "Parameters: %s", parameters);
}

static int print_variant(FILE *out, const struct variant *variant, unsigned cpus, size_t *room,
			 struct error *err)
{
	size_t failed = variant_count_unsuccessful(variant);

	print_invocation(out, variant);
	html_slots(out, variant, NULL);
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
	html_profiles(out, variant);
	if (variant->n_runs == 1)
		print_details(out, variant->runs, cpus);
	else
		print_detailed_runs(out, variant, cpus, room);
	return 0;
}

/* Every variant's runs, and the change of each from its base. */
static void print_metric(FILE *out, const struct comparison *within, const char *metric)
{
	const struct result *result = within->new;
	size_t n = result->n_variants, n_lanes = 0;
	AUTO_FREE struct observations *all = xcalloc(n, sizeof(*all));
	AUTO_FREE struct named_observations *sides = xcalloc(n, sizeof(*sides));
	AUTO_FREE struct named_change *lanes = NULL;
	bool has_one_base = true;

	for (size_t i = 0; i < n; i++) {
		all[i] = observations_of(&result->variants[i], metric);
		sides[i] = (struct named_observations){ result->variants[i].name, &all[i] };
	}
	FOREACH(pair, within->pairs, within->n_pairs) {
		const struct change *change = changes_find(&pair->changes, metric);

		has_one_base &= pair->base == within->pairs->base;
		if (change)
			*PUSH(lanes, n_lanes) = (struct named_change){ pair->label, change, NULL };
	}
	html_spread(out, metric, sides, n);
	if (n_lanes > 0) {
		AUTO_FREE char *title =
			xasprintf("Change in %s from %s", metric,
				  has_one_base ? within->pairs->base->name : "each one's base");

		html_changes(out, title, lanes, n_lanes, true);
	}
	FOREACH(one, all, n)
		observations_clear(one);
}

static bool is_gated(const struct comparison *gate, const char *metric)
{
	FOREACH(pair, gate ? gate->pairs : NULL, gate ? gate->n_pairs : 0)
		FOREACH(judgement, pair->judgements, pair->n_judgements)
			if (judgement->change && streq(judgement->change->metric, metric))
				return true;
	return false;
}

static bool has_number(const struct result *result, const char *metric)
{
	FOREACH(variant, result->variants, result->n_variants)
		FOREACH(run, variant->runs, variant->n_runs)
			if (value_is_known(metrics_find(&run->metrics, metric)))
				return true;
	return false;
}

/* The gated metrics stand open. So do time and the first metric, unless a scan has plotted them. */
static void print_runs(FILE *out, const struct result *result, const struct comparison *gate)
{
	SCOPED(comparison) struct comparison within = { 0 };
	SCOPED(strv) struct strv names = { 0 };

	FOREACH(variant, result->variants, result->n_variants)
		variant_metric_names(variant, &names);
	comparison_within(result, &(struct comparison_rules){ 0 }, &within);

	bool is_scan = html_scan(out, result, &names);
	page_element(out, "h2", NULL, "Runs");
	FOREACH(name, names.items, names.n) {
		bool leads = name == names.items || streq(*name, "wall-clock");
		bool is_folded = !is_gated(gate, *name) && (is_scan || !leads);

		if (!has_number(result, *name))
			continue;
		if (is_folded)
			page_fold(out, "%s", *name);
		print_metric(out, gate && is_gated(gate, *name) ? gate : &within, *name);
		if (is_folded)
			page_fold_end(out);
	}
}

int html_result(struct view *view, const struct result *result, struct error *err)
{
	AUTO_FREE char *title = page_title(result), *ranking = text_of_ranking(result, NULL);
	bool is_folded = result->n_variants > MOST_OPEN_VARIANTS;
	size_t room = MOST_DETAILED_RUNS;
	FILE *out = view->out;

	page_begin(out, "perfmonctl result", title);
	if (view->comparison)
		html_verdict(out, view->comparison);
	if (ranking)
		page_element(out, "p", "bold", "%s", ranking);
	page_facts(out, result);
	page_notices(out, STYLE_DOUBTFUL, &result->warnings);
	if (result->n_variants > 1)
		print_runs(out, result, view->comparison);
	if (is_folded)
		page_element(out, "h2", NULL, "Each variant");
	FOREACH(variant, result->variants, result->n_variants) {
		if (is_folded)
			page_fold(out, "%s%s", variant->name,
				  variant_count_unsuccessful(variant) > 0 ? " (some runs failed)"
									  : "");
		else
			page_element(out, "h2", NULL, "%s",
				     result->n_variants > 1 ? variant->name : "Totals");

		int r = print_variant(out, variant, result->host ? result->host->cpus : 0, &room,
				      err);
		if (r < 0)
			return r;
		if (is_folded)
			page_fold_end(out);
	}
	if (result->n_variants == 1 && result->variants->n_runs > 1)
		print_runs(out, result, NULL);
	page_end(out);
	return 0;
}
