#include "client/cli/judge.h"
#include "client/source/daemon/stored.h"
#include "client/view/export/comparison_json.h"
#include "client/view/html/html.h"
#include "client/view/layout/output.h"
#include "client/view/text/comparison_table.h"
#include "common/base/log.h"
#include "common/base/text.h"

static int check_usage(const struct invocation *call, struct error *err)
{
	char *const *names = call->args.items;

	if (call->args.n < 1 || call->args.n > 2)
		return usage_error(call, err,
				   "give BASE and NEW, or one result with several variants");
	if (call->args.n == 2 && streq(names[0], "-") && streq(names[1], "-"))
		return usage_error(call, err, "only one side can be standard input");

	return 0;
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
	AUTO(result) struct result *base = NULL;
	AUTO(result) struct result *new = NULL;
	SCOPED(comparison) struct comparison comparison = { 0 };

	int r = check_usage(call, err);
	r = r ?: output_open_report(shared->output, shared->format, printers, &output, err);
	r = r ?: stored_resolve(&shared->address, &connection, call->args.items[0], &base, err);
	if (r == 0 && call->args.n == 2)
		r = stored_resolve(&shared->address, &connection, call->args.items[1], &new, err);
	if (r != 0)
		return r;
	if (!new && base->n_variants < 2)
		return usage_error(call, err, "%s has one variant: give a second result",
				   call->args.items[0]);

	strv_extend(&options->rules.metrics, &shared->metrics);
	if (new)
		r = comparison_between(base, new, &options->rules, &comparison, err);
	else
		comparison_within(base, &options->rules, &comparison);
	r = r ?: output_report(output, &comparison, err);
	if (r < 0)
		return r;

	FOREACH(warning, comparison.warnings.items, comparison.warnings.n)
		log_warning("%s", *warning);
	return judge_conclude(&comparison, options,
			      output_view(output)->format == &format_text_table &&
				      output_view(output)->columns > 0);
}

static void clear_options(void *own)
{
	judge_options_clear(own);
}

static const struct flag flags[] = {
	JUDGE_FLAGS(0),
	{ 0, "force", NULL, "Compare results from different CPU models", flag_bool,
	  offsetof(struct judge_options, rules.force) },
	{ 0 },
};

const struct verb verb_compare = {
	.name = "compare",
	.usage = "[OPTION]... BASE NEW\n[OPTION]... RESULT",
	.summary = "Judge a change between two results",
	.description =
		"Each is an id, last, KEY=VALUE, a file (hyperfine's JSON too) or -. With one\n"
		"result, each later variant is compared with the first.\n"
		"Formats: table, markdown, json and html.\n"
		"Exit status: 0 passed, 1 a regression, 2 it could not be judged.",
	.examples = "perfmonctl compare branch=main last\n"
		    "perfmonctl compare base.json new.json --fail-above instructions=1%\n"
		    "perfmonctl compare base.json new.json -f markdown -o comment.md",
	.flags = flags,
	.options_size = sizeof(struct judge_options),
	.clear_options = clear_options,
	.shared = SHARED_DAEMON | SHARED_METRICS | SHARED_OUTPUT,
	.run = compare_run,
};
