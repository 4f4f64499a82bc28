#include "client/view/html/html.h"
#include "client/view/html/page.h"
#include "client/view/html/sections.h"
#include "client/view/html/spread.h"
#include "client/view/layout/change_text.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define MOST_MOVERS 20

static void print_judgements(FILE *out, const struct comparison *comparison)
{
	static const char *const words[] = {
		[OUTCOME_PASSED] = "Passed",
		[OUTCOME_INCONCLUSIVE] = "Inconclusive",
		[OUTCOME_FAILED] = "Failed",
		[OUTCOME_UNJUDGED] = "Not judged",
	};

	page_notices(out, STYLE_BAD, &comparison->problems);
	FOREACH(pair, comparison->pairs, comparison->n_pairs) {
		FOREACH(judgement, pair->judgements, pair->n_judgements) {
			AUTO_FREE char *sentence = text_of_judgement(judgement);
			SCOPED(strv) struct strv line = { 0 };
			bool several = comparison->n_pairs > 1;

			strv_add_once(&line, "%s%s%s: %s", words[judgement->outcome],
				      several ? " for " : "", several ? pair->new->name : "",
				      sentence);
			page_notices(out, style_of_outcome(judgement->outcome), &line);
		}
	}
	page_notices(out, STYLE_DOUBTFUL, &comparison->warnings);
}

static void print_table(FILE *out, const struct changes *changes)
{
	SCOPED(grid) struct grid grid = { .alignment = "lrrrrll" };

	grid_add_header(&grid, "metric\tbase\tnew\tchange\t95% interval\tverdict\tnote");
	FOREACH(change, changes->items, changes->n) {
		AUTO_FREE char *base = html_observations_text(&change->base);
		AUTO_FREE char *new = html_observations_text(&change->new);

		grid_add_row(&grid);
		grid_add(&grid, STYLE_PLAIN, "%s", change->metric);
		grid_add(&grid, html_observations_style(&change->base), "%s", base);
		grid_add(&grid, html_observations_style(&change->new), "%s", new);
		grid_add_change(&grid, change, NULL);
		grid_add(&grid, STYLE_DIM, "%s", change_remark(change) ?: "");
	}
	page_table(out, &grid);
}

static void print_changes(FILE *out, const struct changes *changes)
{
	AUTO_FREE struct named_change *lanes = NULL;
	size_t n = 0;

	FOREACH(change, changes->items, changes->n)
		if (change->verdict != VERDICT_INCOMPARABLE)
			*PUSH(lanes, n) = (struct named_change){ change->metric, change };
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
		AUTO_FREE char *name = html_part_name(entry->cpu, NONE, entry->name);

		strv_add(&names, name[0] ? name : entry->group ?: "unnamed");
		lanes[i] = (struct named_change){ names.items[i],
						  changes_find(&entry->changes, metric) };
	}

	AUTO_FREE char *title = xasprintf("Change in %s by %s", metric, kind);
	html_changes(out, title, lanes, n, false);
	if (entries->n > n)
		page_element(out, "p", "note", "The %zu of %zu that moved most.", n, entries->n);
}

static void print_pair(FILE *out, const struct pair *pair)
{
	const struct breakdown *breakdown = &pair->breakdown;

	if (streq(pair->base->name, pair->new->name))
		page_element(out, "h2", NULL, "%s", pair->new->name);
	else
		page_element(out, "h2", NULL, "%s → %s", pair->base->name, pair->new->name);
	page_element(out, "p", "note", "Runs: %zu on the base side, %zu on the new side.",
		     pair->base->n_runs, pair->new->n_runs);
	print_table(out, &pair->changes);
	print_changes(out, &pair->changes);
	print_movers(out, "group", &breakdown->groups, breakdown->metric);
	print_movers(out, breakdown->groups.n > 0 ? "row" : "part", &breakdown->rows,
		     breakdown->metric);
	page_element(out, "h3", NULL, "Runs");
	FOREACH(change, pair->changes.items, pair->changes.n) {
		const struct named_observations sides[] = { { "base", &change->base },
							    { "new", &change->new } };

		html_spread(out, change->metric, sides, ARRAY_SIZE(sides));
	}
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
	if (comparison->base == comparison->new) {
		page_facts(out, comparison->new);
	} else {
		fputs("<div class=\"cards\">", out);
		print_side(out, "Base", comparison->base);
		print_side(out, "New", comparison->new);
		fputs("</div>", out);
	}
	print_judgements(out, comparison);
	FOREACH(pair, comparison->pairs, comparison->n_pairs)
		print_pair(out, pair);
	page_end(out);
	return 0;
}
