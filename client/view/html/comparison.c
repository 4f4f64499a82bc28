#include "client/view/html/html.h"
#include "client/view/html/page.h"
#include "client/view/html/sections.h"
#include "client/view/html/spread.h"
#include "client/view/layout/change_text.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define MOST_MOVERS 20
#define MOST_OPEN_PASSES 3

static void print_judgements(FILE *out, const struct comparison *comparison, enum outcome outcome)
{
	FOREACH(pair, comparison->pairs, comparison->n_pairs) {
		FOREACH(judgement, pair->judgements, pair->n_judgements) {
			if (judgement->outcome != outcome)
				continue;

			AUTO_FREE char *line =
				comparison_describe_judgement(comparison, pair, judgement);
			page_notices(out, style_of_outcome(outcome), &(struct strv){ &line, 1 });
		}
	}
}

/* The worst first. Of a long list, those that passed are folded. */
void html_verdict(FILE *out, const struct comparison *comparison)
{
	bool folds = comparison_count(comparison, OUTCOME_PASSED) > MOST_OPEN_PASSES;

	if (comparison->gated) {
		AUTO_FREE char *sentence = text_of_outcome(comparison);
		AUTO_FREE char *class = xasprintf(
			"notice verdict %s", class_of_style(style_of_outcome(comparison->outcome)));

		page_element(out, "p", class, "%s", sentence);
	}
	page_notices(out, STYLE_BAD, &comparison->problems);
	for (int outcome = OUTCOME_UNJUDGED; outcome >= OUTCOME_PASSED; outcome--) {
		if (outcome == OUTCOME_PASSED && folds)
			page_fold(out, "What passed");
		print_judgements(out, comparison, (enum outcome)outcome);
	}
	if (folds)
		page_fold_end(out);
}

static void print_table(FILE *out, const struct changes *changes)
{
	SCOPED(grid) struct grid grid = { .alignment = "llr" };

	grid_add_header(&grid, "metric\tverdict\tchange\t95% interval\tbase\tnew");
	FOREACH(change, changes->items, changes->n) {
		AUTO_FREE char *base = html_observations_text(&change->base);
		AUTO_FREE char *new = html_observations_text(&change->new);

		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", change->metric);
		html_add_change(&grid, change);
		grid_add(&grid, html_observations_style(&change->base), "%s", base);
		grid_add(&grid, html_observations_style(&change->new), "%s", new);
	}
	page_table(out, &grid);
	FOREACH(change, changes->items, changes->n)
		if (change_remark(change))
			page_element(out, "p", "note", "%s: %s", change->metric,
				     change_remark(change));
}

static void print_changes(FILE *out, const struct changes *changes)
{
	AUTO_FREE struct named_change *lanes = NULL;
	size_t n = 0;

	FOREACH(change, changes->items, changes->n)
		if (change->verdict != VERDICT_INCOMPARABLE)
			*PUSH(lanes, n) = (struct named_change){ change->metric, change, NULL };
	html_changes(out, "Change", lanes, n, true);
}

static void print_movers(FILE *out, const char *kind, const struct part_changes *entries,
			 const char *metric)
{
	SCOPED(strv) struct strv names = { 0 };
	struct named_change lanes[MOST_MOVERS];
	size_t n = MIN(entries->n, MOST_MOVERS);

	if (n == 0)
		return;
	for (size_t i = 0; i < n; i++) {
		const struct part_change *entry = &entries->items[i];
		AUTO_FREE char *name = html_part_name(
			&(struct part){ .cpu = entry->cpu, .thread = NONE, .name = entry->name });

		strv_add(&names, name[0] ? name : entry->group ?: "unnamed");
		lanes[i] = (struct named_change){ names.items[i],
						  changes_find(&entry->changes, metric),
						  name[0] && !streq(kind, "region") ? entry->group
										    : NULL };
	}

	AUTO_FREE char *title = xasprintf("Change in %s by %s", metric, kind);
	html_changes(out, title, lanes, n, false);
	if (entries->n > n)
		page_element(out, "p", "note", "The %zu of %zu that moved most.", n, entries->n);
}

static void print_slots(FILE *out, const struct pair *pair)
{
	AUTO_FREE char *sentence = text_of_slots(pair);

	if (sentence)
		page_element(out, "p", "bold", "%s", sentence);
	html_slots(out, pair->base, "the base");
	html_slots(out, pair->new, "the new side");
}

static void print_pair(FILE *out, const struct pair *pair)
{
	const struct breakdown *breakdown = &pair->breakdown;

	if (streq(pair->base->name, pair->new->name))
		page_element(out, "h2", NULL, "%s", pair->label);
	else
		page_element(out, "h2", NULL, "%s → %s", pair->base->name, pair->label);
	if (pair->n_bases > 1)
		page_element(out, "p", "note",
			     "The base is a window of %zu results. Runs on the new side: %zu.",
			     pair->n_bases, pair->new->n_runs);
	else
		page_element(out, "p", "note", "Runs: %zu on the base side, %zu on the new side.",
			     pair->base->n_runs, pair->new->n_runs);
	print_table(out, &pair->changes);
	print_changes(out, &pair->changes);
	print_slots(out, pair);
	print_movers(out, "region", &pair->regions.rows, pair->regions.metric);
	if (!breakdown->has_functions)
		print_movers(out, "group", &breakdown->groups, breakdown->metric);
	print_movers(out, breakdown->noun, &breakdown->rows, breakdown->metric);
	page_fold(out, "The runs");
	FOREACH(change, pair->changes.items, pair->changes.n) {
		const struct named_observations sides[] = { { "base", &change->base },
							    { "new", &change->new } };

		html_spread(out, change->metric, sides, ARRAY_SIZE(sides));
	}
	page_fold_end(out);
}

static void print_side(FILE *out, const char *side, const struct result *result)
{
	fputs("<div>", out);
	page_element(out, "b", NULL, "%s", side);
	page_facts(out, result);
	fputs("</div>", out);
}

int html_comparison(struct view *view, const struct comparison *comparison, struct error *err)
{
	AUTO_FREE char *title = page_title(comparison->new);
	FILE *out = view->out;

	page_begin(out, "perfmonctl comparison", title);
	html_verdict(out, comparison);
	if (comparison->base == comparison->new) {
		page_facts(out, comparison->new);
	} else {
		fputs("<div class=\"cards\">", out);
		print_side(out, "Base", comparison->base);
		print_side(out, "New", comparison->new);
		fputs("</div>", out);
	}
	page_notices(out, STYLE_DOUBTFUL, &comparison->warnings);
	FOREACH(pair, comparison->pairs, comparison->n_pairs)
		print_pair(out, pair);
	page_end(out);
	return 0;
}
