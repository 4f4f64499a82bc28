#include "client/view/text/variants.h"

#include <math.h>

#include "client/view/layout/notes.h"
#include "client/view/text/comparison_table.h"
#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/text.h"

#define LONGEST_ROW_NAME 28
#define SUMMARY_TITLES "mean ± stdev\tmedian\tmin … max\toutliers"
/* For two variants. It leaves room for a gate, and for the lines on standard error. */
#define BRIEF_LINES 16
#define MOST_COLUMNS 4 /* of variants, in the brief lines */
#define BRIEF_MOVERS 3

struct row {
	const struct variant *variant;
	const struct pair *pair; /* NULL for a base */
	const char *name;
	double time;
};

struct page {
	struct sheet sheet;
	const struct result *result;
	const struct variants_layout *layout;
	struct comparison comparison;
	struct strv labels;
	struct strv names; /* the labels, or #1 and #2 if those are long or alike */
	bool numbered;
	struct row *rows; /* in the order of printing */
};

static void page_clear(struct page *page)
{
	comparison_clear(&page->comparison);
	strv_clear(&page->labels);
	strv_clear(&page->names);
	free(page->rows);
}

static bool needs_numbers(const struct strv *labels)
{
	SCOPED(lookup) struct lookup seen = { 0 };

	FOREACH(label, labels->items, labels->n)
		if (strlen(*label) > LONGEST_ROW_NAME || (*lookup_slot(&seen, *label))++ > 0)
			return true;
	return false;
}

static int by_time(const void *a, const void *b)
{
	const struct row *x = a, *y = b;

	return (x->time > y->time) - (x->time < y->time)
		       ?: (x->variant > y->variant) - (x->variant < y->variant);
}

/* Each base, and then the variants that are compared with it. */
static int by_base(const void *a, const void *b)
{
	const struct row *x = a, *y = b;
	const struct variant *from_x = x->pair ? x->pair->base : x->variant;
	const struct variant *from_y = y->pair ? y->pair->base : y->variant;

	return (from_x > from_y) - (from_x < from_y)
		       ?: (x->variant > y->variant) - (x->variant < y->variant);
}

static void make_rows(struct page *page)
{
	const struct result *result = page->result;

	variant_labels(result, &page->labels);
	page->numbered = result->n_variants > 1 && needs_numbers(&page->labels);
	comparison_within(result, &(struct comparison_rules){ 0 }, &page->comparison);
	page->rows = xcalloc(result->n_variants + 1, sizeof(*page->rows));
	for (size_t i = 0; i < result->n_variants; i++) {
		AUTO_FREE char *number = xasprintf("#%zu", i + 1);
		SCOPED(observations)
		struct observations wall = observations_of(&result->variants[i], "wall-clock");

		strv_add(&page->names, page->numbered ? number : page->labels.items[i]);
		page->rows[i] =
			(struct row){ .variant = &result->variants[i],
				      .name = page->names.items[i],
				      .time = wall.summary.n > 0 ? wall.summary.mean : INFINITY };
	}
	FOREACH(pair, page->comparison.pairs, page->comparison.n_pairs)
		page->rows[pair->new - result->variants].pair = pair;
	qsort(page->rows, result->n_variants, sizeof(*page->rows),
	      page->layout->by_time ? by_time : by_base);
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
	if (variant->counted)
		buffer_printf(&text, "; counting %s", variant->counted);
	return buffer_steal(&text);
}

/* Where it would only give the numbers of runs, the first table has those instead. */
static bool needs_legend(const struct page *page)
{
	const struct result *result = page->result;

	FOREACH(variant, result->variants, result->n_variants)
		if (variant_count_unsuccessful(variant) > 0 || variant->counted ||
		    variant->ignore_failure)
			return true;
	return page->numbered || !page->layout->brief || result->n_variants == 1;
}

static void print_legend(struct page *page)
{
	for (size_t i = 0; i < page->labels.n; i++) {
		const struct variant *variant = &page->result->variants[i];
		AUTO_FREE char *runs = describe_runs(variant);

		sheet_note(&page->sheet,
			   variant_count_unsuccessful(variant) ? STYLE_DOUBTFUL : STYLE_BOLD,
			   "%s%s%s (%s)", page->numbered ? page->names.items[i] : "",
			   page->numbered ? " " : "", page->labels.items[i], runs);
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
	notes_on_values(variant, &worst, into);
}

static const struct scale *scale_for(const struct page *page, const char *unit)
{
	return streq(unit, "s") ? page->layout->time_scale : NULL;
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

	size_t outliers = outliers_count(observations->numbers, summary);
	grid_add(grid, outliers ? STYLE_DOUBTFUL : STYLE_DIM, "%zu", outliers);
}

static void print_lone_variant(struct page *page, const struct strv *metrics)
{
	SCOPED(grid) struct grid grid = { .alignment = "lr" };

	grid_add_header(&grid, "metric\t" SUMMARY_TITLES);
	FOREACH(metric, metrics->items, metrics->n) {
		SCOPED(observations)
		struct observations observations = observations_of(page->result->variants, *metric);

		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", *metric);
		add_observations(&grid, page, &observations);
	}
	if (grid.n_rows > 1)
		sheet_table(&page->sheet, &grid);
}

/* NULL for a base, and for a metric that neither side has. */
static const struct change *change_in(const struct row *row, const char *metric)
{
	return row->pair ? changes_find(&row->pair->changes, metric) : NULL;
}

static void add_table(struct grid *grid, const struct page *page, const char *metric,
		      bool with_runs)
{
	AUTO_FREE char *safe = text_escape(metric);
	AUTO_FREE char *titles = xasprintf("%s\t" SUMMARY_TITLES "\tchange\t95%% interval\t%s",
					   safe, page->sheet.markdown ? "verdict" : "");

	if (grid->n_rows > 0 && !page->layout->brief)
		grid_add_row(grid);
	grid_add_header(grid, titles);
	FOREACH(row, page->rows, page->result->n_variants) {
		SCOPED(observations)
		struct observations observations = observations_of(row->variant, metric);
		const struct change *change = change_in(row, metric);
		AUTO_FREE char *runs = with_runs ? describe_runs(row->variant) : NULL;

		grid_add_row(grid);
		grid_add(grid, STYLE_PLAIN, "%s%s%s%s%s", page->sheet.markdown ? "" : "  ",
			 row->name, runs ? " (" : "", runs ?: "", runs ? ")" : "");
		add_observations(grid, page, &observations);
		if (change)
			grid_add_change(grid, change, scale_for(page, change_unit(change)));
	}
}

/* On a terminal the tables are one grid, so that their columns line up. */
static void print_tables(struct page *page, char *const *metrics, size_t n)
{
	SCOPED(grid) struct grid grid = { 0 };

	FOREACH(metric, metrics, n) {
		grid.alignment = "lrrrrrrl";
		add_table(&grid, page, *metric, metric == metrics && !needs_legend(page));
		if (page->sheet.markdown) {
			sheet_table(&page->sheet, &grid);
			grid_clear(&grid);
		}
	}
	if (grid.n_rows > 0)
		sheet_table(&page->sheet, &grid);
}

static void add_means(struct grid *grid, const struct page *page, const char *metric)
{
	bool is_pair = page->result->n_variants == 2 && page->comparison.n_pairs == 1;

	FOREACH(row, page->rows, page->result->n_variants) {
		SCOPED(observations)
		struct observations observations = observations_of(row->variant, metric);

		grid_add_observations(grid, &observations, scale_for(page, observations.unit));
	}
	if (is_pair) {
		const struct change *change =
			changes_find(&page->comparison.pairs->changes, metric);

		grid_add_change(grid, change, scale_for(page, change_unit(change)));
	}
}

/* For more variants than a line has room for: the lowest and the highest. */
static void add_extremes(struct grid *grid, const struct page *page, const char *metric)
{
	for (int sign = -1; sign <= 1; sign += 2) {
		SCOPED(observations) struct observations best = { 0 };
		const char *name = "";

		FOREACH(row, page->rows, page->result->n_variants) {
			struct observations next = observations_of(row->variant, metric);

			if (next.summary.n > 0 &&
			    (best.summary.n == 0 ||
			     sign * next.summary.mean > sign * best.summary.mean)) {
				observations_clear(&best);
				best = next;
				name = row->name;
			} else {
				observations_clear(&next);
			}
		}
		grid_add_observations(grid, &best, scale_for(page, best.unit));
		grid_add(grid, STYLE_DIM, "%s", name);
	}
}

static void print_lines(struct page *page, char *const *metrics, size_t n)
{
	size_t n_variants = page->result->n_variants;
	bool has_columns = n_variants <= MOST_COLUMNS;
	bool is_pair = n_variants == 2 && page->comparison.n_pairs == 1;
	SCOPED(grid)
	struct grid grid = { .alignment = is_pair ? "lrrrrl" : has_columns ? "lr" : "lrlrl" };

	if (n == 0)
		return;
	grid_add_header(&grid, has_columns ? "metric" : "metric\tlowest\tin\thighest\tin");
	FOREACH(row, page->rows, has_columns ? n_variants : 0)
		grid_add(&grid, STYLE_BOLD, "%s", row->name);
	if (is_pair) {
		grid_add(&grid, STYLE_BOLD, "change");
		grid_add(&grid, STYLE_BOLD, "95%% interval");
		grid_add(&grid, STYLE_BOLD, "%s", page->sheet.markdown ? "verdict" : "");
	}
	FOREACH(metric, metrics, n) {
		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", *metric);
		(has_columns ? add_means : add_extremes)(&grid, page, *metric);
	}
	sheet_table(&page->sheet, &grid);
}

/* What moved, in a line for top-down and one for the parts. */
static void add_findings(const struct page *page, const struct row *row, struct strv *into)
{
	const struct breakdown *all[] = { &row->pair->regions, &row->pair->breakdown };
	AUTO_FREE char *slots = text_of_slots(row->pair);

	if (slots)
		strv_add_once(into, "%s: %s", row->name, slots);
	FOREACH(at, &all[0], ARRAY_SIZE(all)) {
		const struct breakdown *breakdown = *at;
		SCOPED(strv) struct strv movers = { 0 };

		FOREACH(part, breakdown->rows.items, breakdown->rows.n) {
			const struct change *change =
				changes_find(&part->changes, breakdown->metric);

			if (part->moved && part->name && movers.n < BRIEF_MOVERS)
				strv_add_once(&movers, "%s %s", part->name,
					      text_of_amount(change, change->estimate.difference,
							     scale_for(page, change_unit(change)))
						      .text);
		}

		AUTO_FREE char *list = strv_join(&movers, ", ");
		if (movers.n > 0)
			strv_add_once(into, "%s: %s moved most in the %s %s", row->name,
				      breakdown->metric,
				      movers.n > 1 ? breakdown->plural : breakdown->noun, list);
		else if (breakdown->rows.n > 0)
			strv_add_once(into, "%s: no %s clearly moved in %s", row->name,
				      breakdown->noun, breakdown->metric);
	}
}

static void print_parts(struct page *page)
{
	FOREACH(row, page->rows, page->result->n_variants) {
		const struct pair *pair = row->pair;

		if (!pair || pair->slots.n + pair->regions.rows.n + pair->breakdown.rows.n == 0)
			continue;
		sheet_heading(&page->sheet, "%s → %s",
			      page->names.items[pair->base - page->result->variants], row->name);
		comparison_print_parts(&page->sheet, pair);
	}
}

static bool has_numbers(const struct result *result, const char *metric)
{
	FOREACH(variant, result->variants, result->n_variants)
		FOREACH(run, variant->runs, variant->n_runs)
			if (variant_run_succeeded(variant, run) &&
			    value_is_known(metrics_find(&run->metrics, metric)))
				return true;
	return false;
}

/* Those of `all` that have numbers, in order of importance. Returns how many were asked for. */
static size_t order_metrics(const struct page *page, const struct strv *all, struct strv *into)
{
	const struct strv *asked = page->layout->asked;

	if (page->layout->brief) {
		if (has_numbers(page->result, "wall-clock"))
			strv_add(into, "wall-clock");
		FOREACH(metric, asked ? asked->items : NULL, asked ? asked->n : 0)
			if (has_numbers(page->result, *metric))
				strv_add_once(into, "%s", *metric);
	}

	size_t n_asked = into->n;
	FOREACH(metric, all->items, all->n)
		if (has_numbers(page->result, *metric))
			strv_add_once(into, "%s", *metric);
	return n_asked;
}

/* With two variants, a metric takes three lines as a table, or else one. Blank lines aside. */
static size_t count_lines(const struct page *page, size_t n_metrics, size_t n_tables,
			  size_t n_notes)
{
	return (needs_legend(page) ? 2 : 0) + 3 * n_tables +
	       (n_tables < n_metrics ? 1 + n_metrics - n_tables : 0) + n_notes + 1;
}

/* Returns how many metrics get a table. Blank lines go first, and then tables. */
static size_t fit(struct page *page, size_t n_metrics, size_t n_asked, size_t n_notes)
{
	size_t tables = MIN(MAX(n_asked, 1), n_metrics);
	size_t blanks = needs_legend(page) + (tables < n_metrics) + (n_notes > 0) + 1;

	if (!page->layout->brief || page->result->n_variants == 1)
		return n_metrics;
	page->sheet.is_dense = page->result->n_variants == 2 &&
			       count_lines(page, n_metrics, tables, n_notes) + blanks > BRIEF_LINES;
	while (tables > 1 && count_lines(page, n_metrics, tables, n_notes) > BRIEF_LINES)
		tables--;
	return tables;
}

void variants_print_as(const struct view *view, const struct result *result,
		       const struct variants_layout *layout)
{
	SCOPED(strv) struct strv all = { 0 }, metrics = { 0 }, notes = { 0 };
	SCOPED(page)
	struct page page = { .sheet = { .view = view, .markdown = layout->markdown },
			     .result = result,
			     .layout = layout };

	make_rows(&page);
	FOREACH(variant, result->variants, result->n_variants)
		variant_metric_names(variant, &all);
	FOREACH(variant, result->variants, result->n_variants)
		add_notes(variant, &all, &notes);

	size_t n_remarks = notes.n, n_asked = order_metrics(&page, &all, &metrics);
	FOREACH(row, page.rows, result->n_variants)
		if (row->pair && layout->brief)
			add_findings(&page, row, &notes);

	size_t tables = fit(&page, metrics.n, n_asked, notes.n + result->user_only);
	if (needs_legend(&page) || metrics.n == 0)
		print_legend(&page);
	if (result->n_variants == 1) {
		print_lone_variant(&page, &metrics);
	} else if (metrics.n > 0) {
		print_tables(&page, metrics.items, tables);
		print_lines(&page, metrics.items + tables, metrics.n - tables);
	}
	if (!layout->brief)
		print_parts(&page);
	for (size_t i = 0; i < notes.n; i++)
		sheet_note(&page.sheet, i < n_remarks ? STYLE_DIM : STYLE_PLAIN, "%s",
			   notes.items[i]);
	if (result->user_only)
		sheet_note(&page.sheet, STYLE_DOUBTFUL, NOTE_USER_ONLY);

	AUTO_FREE char *ranking = text_of_ranking(result, page.numbered ? &page.names : NULL);
	if (ranking)
		sheet_sentence(&page.sheet, STYLE_BOLD, ranking);
}

void variants_print(const struct view *view, const struct result *result, bool markdown,
		    const struct scale *time_scale)
{
	variants_print_as(
		view, result,
		&(struct variants_layout){ .markdown = markdown, .time_scale = time_scale });
}
