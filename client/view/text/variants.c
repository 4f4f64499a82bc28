#include "client/view/text/variants.h"

#include "client/view/layout/change_text.h"
#include "client/view/layout/notes.h"
#include "client/view/layout/sheet.h"
#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/text.h"

#define LONGEST_ROW_NAME 28
#define SUMMARY_TITLES "mean ± stdev\tmedian\tmin … max\toutliers"

struct page {
	struct sheet sheet;
	const struct result *result;
	const struct scale *time_scale;
	bool numbered; /* rows say #1 and #2, since the names are long or alike */
};

static bool needs_numbers(const struct result *result)
{
	FOREACH(variant, result->variants, result->n_variants) {
		if (strlen(variant->name) > LONGEST_ROW_NAME)
			return true;
		FOREACH(earlier, result->variants, variant - result->variants)
			if (streq(earlier->name, variant->name))
				return true;
	}
	return false;
}

static char *row_name(const struct page *page, const struct variant *variant)
{
	return page->numbered ? xasprintf("#%td", variant - page->result->variants + 1)
			      : xstrdup(variant->name);
}

static char *describe_runs(const struct variant *variant)
{
	size_t good = 0, ignored = 0, timed_out = 0, cut = 0, failed = 0;
	struct buffer text = { 0 };

	FOREACH(run, variant->runs, variant->n_runs) {
		if (variant_run_succeeded(variant, run)) {
			good++;
			ignored += run->end == END_SIGNALED || run->exit_code > 0;
		} else {
			(*(run->end == END_TIMED_OUT     ? &timed_out
			   : run->end == END_INTERRUPTED ? &cut
							 : &failed))++;
		}
	}
	buffer_printf(&text, "%zu run%s", good, good == 1 ? "" : "s");
	if (ignored > 0)
		buffer_printf(&text, ", of which %zu failed", ignored);
	if (timed_out > 0)
		buffer_printf(&text, "; %zu timed out and left out", timed_out);
	if (failed > 0)
		buffer_printf(&text, "; %zu failed and left out", failed);
	if (cut > 0)
		buffer_printf(&text, "; %zu cut short and left out", cut);
	return buffer_steal(&text);
}

static void print_legend(struct page *page)
{
	const struct result *result = page->result;

	FOREACH(variant, result->variants, result->n_variants) {
		AUTO_FREE char *runs = describe_runs(variant);
		AUTO_FREE char *row = row_name(page, variant);

		sheet_note(&page->sheet,
			   variant_count_unsuccessful(variant) ? STYLE_DOUBTFUL : STYLE_BOLD,
			   "%s%s%s (%s)", page->numbered ? row : "", page->numbered ? " " : "",
			   variant->name, runs);
	}
}

static void add_notes(const struct variant *variant, const struct strv *metrics, struct strv *into)
{
	SCOPED(metrics) struct metrics worst = { 0 };

	FOREACH(metric, metrics->items, metrics->n) {
		SCOPED(observations)
		struct observations observations = observations_of(variant, *metric);

		if (observations.present) {
			struct value *value = metrics_add(&worst, *metric, observations.unit, 0);

			value->status = observations.status;
			value->reason = STEAL(observations.reason);
		}
	}
	notes_on_values(&worst, into);
}

static const struct scale *scale_for(const struct page *page, const char *unit)
{
	return streq(unit, "s") ? page->time_scale : NULL;
}

static void add_observations(struct grid *grid, const struct page *page,
			     const struct observations *observations)
{
	const struct scale *scale = scale_for(page, observations->unit);
	const struct summary *summary = &observations->summary;

	grid_add_observations(grid, observations, scale);
	if (summary->n < 2) {
		for (int i = 0; i < 3; i++)
			grid_add(grid, STYLE_PLAIN, "%s", "");
		return;
	}
	grid_add(grid, STYLE_PLAIN, "%s",
		 text_of_number(summary->median, observations->unit, scale).text);
	grid_add(grid, STYLE_PLAIN, "%s",
		 text_of_two(summary->min, "…", summary->max, observations->unit, scale).text);
	grid_add(grid, observations->outliers ? STYLE_DOUBTFUL : STYLE_DIM, "%zu",
		 observations->outliers);
}

static void print_lone_variant(struct page *page, const struct strv *metrics)
{
	SCOPED(grid) struct grid grid = { .alignment = "lr" };

	grid_add_header(&grid, "metric\t" SUMMARY_TITLES);
	FOREACH(metric, metrics->items, metrics->n) {
		SCOPED(observations)
		struct observations observations = observations_of(page->result->variants, *metric);

		if (observations.summary.n == 0)
			continue;
		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", *metric);
		add_observations(&grid, page, &observations);
	}
	if (grid.n_rows > 1)
		sheet_table(&page->sheet, &grid);
}

/* Returns whether any variant has a number; if none has, no rows are added. */
static bool add_metric(struct grid *grid, struct page *page, const char *metric)
{
	const struct result *result = page->result;
	SCOPED(changes) struct changes changes = { 0 };
	bool known = false;

	FOREACH(variant, result->variants, result->n_variants) {
		struct change *change = PUSH(changes.items, changes.n);

		*change = change_of(metric, observations_of(result->variants, metric),
				    observations_of(variant, metric));
		known |= change->new.summary.n > 0;
	}
	if (!known)
		return false;

	if (grid->n_rows > 0)
		grid_add_row(grid);
	AUTO_FREE char *safe = text_escape(metric);
	AUTO_FREE char *titles = xasprintf("%s\t" SUMMARY_TITLES "\tchange\t95%% interval\t%s",
					   safe, page->sheet.markdown ? "verdict" : "");
	grid_add_header(grid, titles);
	for (size_t i = 0; i < changes.n; i++) {
		AUTO_FREE char *name = row_name(page, &result->variants[i]);

		grid_add_row(grid);
		grid_add(grid, STYLE_PLAIN, "%s%s", page->sheet.markdown ? "" : "  ", name);
		add_observations(grid, page, &changes.items[i].new);
		if (i > 0)
			grid_add_change(grid, &changes.items[i],
					scale_for(page, change_unit(&changes.items[i])));
	}
	return true;
}

/* On a terminal the tables are one grid, so that their columns line up. */
static void print_metrics(struct page *page, const struct strv *metrics)
{
	SCOPED(grid) struct grid grid = { 0 };

	FOREACH(metric, metrics->items, metrics->n) {
		grid.alignment = "lrrrrrrl";
		if (add_metric(&grid, page, *metric) && page->sheet.markdown) {
			sheet_table(&page->sheet, &grid);
			grid_clear(&grid);
		}
	}
	if (grid.n_rows > 0)
		sheet_table(&page->sheet, &grid);
}

void variants_print(const struct view *view, const struct result *result, bool markdown,
		    const struct scale *time_scale)
{
	SCOPED(strv) struct strv metrics = { 0 };
	SCOPED(strv) struct strv notes = { 0 };
	struct page page = { .sheet = { .view = view, .markdown = markdown },
			     .result = result,
			     .time_scale = time_scale,
			     .numbered = result->n_variants > 1 && needs_numbers(result) };

	FOREACH(variant, result->variants, result->n_variants)
		variant_metric_names(variant, &metrics);
	print_legend(&page);
	if (result->n_variants == 1)
		print_lone_variant(&page, &metrics);
	else
		print_metrics(&page, &metrics);

	FOREACH(variant, result->variants, result->n_variants)
		add_notes(variant, &metrics, &notes);
	FOREACH(note, notes.items, notes.n)
		sheet_note(&page.sheet, STYLE_DIM, "%s", *note);
	if (result->user_only)
		sheet_note(&page.sheet, STYLE_DOUBTFUL, NOTE_USER_ONLY);
}
