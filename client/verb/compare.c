#include <sys/stat.h>

#include "client/analysis/pairing.h"
#include "client/cli/judge.h"
#include "client/source/daemon/selector.h"
#include "client/view/export/comparison_json.h"
#include "client/view/html/html.h"
#include "client/view/layout/output.h"
#include "client/view/text/comparison_table.h"
#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/base/text.h"

/* How much further back to look for a benchmark that the newest results of a suite lack. */
#define FURTHER_RESULTS 100

static int check_usage(const struct invocation *call, struct error *err)
{
	const struct comparison_rules *rules = &((struct judge_options *)call->own)->rules;
	size_t n = call->args.n, from_stdin = 0;

	FOREACH(name, call->args.items, n)
		from_stdin += streq(*name, "-");
	if (rules->window > 0 && n < 2)
		return usage_error(call, err,
				   "--window needs KEY=VALUE or some files, and then NEW");
	if (n < 1 || (n > 2 && rules->window == 0))
		return usage_error(call, err,
				   "give BASE and NEW, or one result with several variants");
	if (rules->against && n > 1)
		return usage_error(call, err, "--against pairs the variants of one result");
	if (from_stdin > 1)
		return usage_error(call, err, "only one side can be standard input");
	return 0;
}

static int check_variants(const struct invocation *call, const struct result *result,
			  struct error *err)
{
	const char *against = ((struct judge_options *)call->own)->rules.against;

	if (result->n_variants < 2)
		return usage_error(call, err, "%s has one variant: give a second result",
				   call->args.items[0]);
	FOREACH(variant, result->variants, result->n_variants)
		if (!against || dict_get(&variant->parameters, against))
			return 0;
	return usage_error(call, err, "no variant of %s has the parameter \"%s\"",
			   call->args.items[0], against);
}

/* Whether each variant of `new` is in `wanted` of the results. */
static bool is_covered(const struct result *new, const struct results *results, size_t wanted)
{
	AUTO_FREE size_t *counts = xcalloc(new->n_variants + 1, sizeof(*counts));

	FOREACH(result, results->items, results->n) {
		AUTO_FREE const struct variant **found = pairing_between(*result, new);

		for (size_t i = 0; i < new->n_variants; i++)
			counts[i] += !!found[i];
	}
	FOREACH(count, counts, new->n_variants)
		if (*count < wanted)
			return false;
	return true;
}

/* Benchmarks may be stored apart under one tag, so the newest results may be of others. */
static int find_tagged(const struct invocation *call, struct connection **connection,
		       const char *tags, const struct result *new, struct results *into,
		       struct error *err)
{
	uint64_t window = ((struct judge_options *)call->own)->rules.window;
	const struct address *address = &call->shared.address;
	struct selector_filter filter = { .limit = window ?: 1, .except = window ? new : NULL };
	SCOPED(results) struct results newest = { 0 }, further = { 0 };

	int r = selector_search(address, connection, tags, &filter, &newest, err);
	if (r == 0 && !is_covered(new, &newest, filter.limit)) {
		filter.variant = new->n_variants == 1 ? new->variants[0].name : NULL;
		filter.limit = MIN(filter.limit, UINT32_MAX) + FURTHER_RESULTS;
		r = selector_search(address, connection, tags, &filter, &further, err);
	}

	struct results *found = further.n > 0 ? &further : &newest;
	FOREACH(result, found->items, found->n)
		*PUSH(into->items, into->n) = STEAL(*result);
	return r;
}

static bool are_one_file(const char *a, const char *b)
{
	struct stat x, y;

	return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

/* What all the arguments but the last one name, the newest first. */
static int find_earlier(const struct invocation *call, struct connection **connection,
			const struct result *new, struct results *into, struct error *err)
{
	struct comparison_rules *rules = &((struct judge_options *)call->own)->rules;
	bool is_window = rules->window > 0;
	char *const *names = call->args.items;
	size_t n = call->args.n - 1;
	int r = 0;

	rules->is_one_file =
		!is_window && new->origin == ORIGIN_IMPORTED &&are_one_file(names[0], names[n]);
	for (size_t i = n; r == 0 && i-- > 0;) {
		AUTO(result) struct result *result = NULL;

		if (selector_names_tags(names[i]))
			r = find_tagged(call, connection, names[i], new, into, err);
		else if (!is_window || !are_one_file(names[i], names[n]))
			r = selector_resolve(&call->shared.address, connection, names[i],
					     STORED_TOTALS, &result, err);
		if (result && !(is_window && results_are_one(result, new)))
			*PUSH(into->items, into->n) = STEAL(result);
	}
	results_sort(into);
	if (r < 0 || into->n > 0)
		return r;
	error_fill(err, ERROR_LOCAL, "", "the window is empty: there is no result but the new one");
	return error_advise(err, -ENOENT, "measure the base first");
}

static int print_html(struct view *view, const void *comparison, struct error *err)
{
	return html_comparison(view, comparison, err);
}

static const struct printer printers[] = {
	{ &format_text_table, comparison_print },
	{ &format_markdown, comparison_print },
	{ &format_json, comparison_print_json },
	{ &format_html, print_html },
	{ 0 },
};

static int compare_run(struct invocation *call, struct error *err)
{
	const struct shared_options *shared = &call->shared;
	struct judge_options *options = call->own;
	AUTO(connection) struct connection *connection = NULL;
	AUTO(output) struct output *output = NULL;
	AUTO(result) struct result *new = NULL;
	SCOPED(results) struct results earlier = { 0 };
	SCOPED(comparison) struct comparison comparison = { 0 };

	int r = check_usage(call, err);
	r = r ?: output_open_report(shared->output, shared->format, printers, &output, err);
	r = r
		    ?: selector_resolve(&shared->address, &connection,
					call->args.items[call->args.n - 1], STORED_TOTALS, &new,
					err);
	if (r == 0)
		r = call->args.n > 1 ? find_earlier(call, &connection, new, &earlier, err)
				     : check_variants(call, new, err);
	if (r != 0)
		return r;

	strv_extend(&options->rules.metrics, &shared->metrics);
	if (earlier.n > 0)
		r = comparison_between((const struct result *const *)earlier.items, earlier.n, new,
				       &options->rules, &comparison, err);
	else
		comparison_within(new, &options->rules, &comparison);
	r = r ?: output_report(output, &comparison, err);
	if (r < 0)
		return r;

	const struct view *view = output_view(output);
	FOREACH(warning, comparison.warnings.items, comparison.warnings.n)
		log_warning("%s", *warning);
	return judge_conclude(&comparison, options,
			      view->format == &format_text_table && view->columns > 0);
}

static void clear_options(void *own)
{
	judge_options_clear(own);
}

static const struct flag flags[] = {
	JUDGE_FLAGS(0),
	{ 0, "window", "N", "Take the newest N earlier results as the base, and their noise",
	  flag_positive, offsetof(struct judge_options, rules.window) },
	{ 0, "against", "PARAM",
	  "In one result, take the variants with PARAM's first value as bases", flag_string,
	  offsetof(struct judge_options, rules.against) },
	{ 0, "allow-missing", NULL, "Accept that a benchmark of the base is gone", flag_bool,
	  offsetof(struct judge_options, rules.allow_missing) },
	{ 0, "force", NULL, "Compare results from different CPU models", flag_bool,
	  offsetof(struct judge_options, rules.force) },
	{ 0 },
};

const struct verb verb_compare = {
	.name = "compare",
	.usage = "[OPTION]... BASE NEW\n--window N [OPTION]... EARLIER... NEW\n[OPTION]... RESULT",
	.summary = "Judge a change between two results",
	.description =
		"Each is an id, last, KEY=VALUE, a file (hyperfine's JSON too) or -. With one\n"
		"result, each later variant is compared with the first.\n"
		"Formats: table, markdown, json and html.\n"
		"Exit status: 0 passed, 1 a regression, 2 it could not be judged.",
	.examples = "perfmonctl compare branch=main last\n"
		    "perfmonctl compare base.json new.json --fail-above instructions=1%\n"
		    "perfmonctl compare --window 20 branch=main last --fail-above wall-clock=5%\n"
		    "perfmonctl compare base.json new.json -f markdown -o comment.md",
	.flags = flags,
	.options_size = sizeof(struct judge_options),
	.clear_options = clear_options,
	.shared = SHARED_DAEMON | SHARED_METRICS | SHARED_OUTPUT,
	.run = compare_run,
};
