#include "client/cli/verb.h"
#include "client/source/daemon/stored.h"
#include "client/view/export/comparison_json.h"
#include "client/view/html/html.h"
#include "client/view/layout/output.h"
#include "client/view/text/history_table.h"
#include "common/base/log.h"
#include "common/base/text.h"

#define DEFAULT_LIMIT 100

struct options {
	uint64_t limit;
};

struct gathering {
	struct history history;
	struct strv metrics;
	struct strv seen; /* every metric that the results have */
	size_t n_results;
};

static void gathering_clear(struct gathering *gathering)
{
	history_clear(&gathering->history);
	strv_clear(&gathering->metrics);
	strv_clear(&gathering->seen);
}

static void add_result(struct gathering *gathering, const struct result *result)
{
	history_add(&gathering->history, result, &gathering->metrics);
	FOREACH(variant, result->variants, result->n_variants)
		variant_metric_names(variant, &gathering->seen);
	gathering->n_results++;
}

static int gather_named(const struct invocation *call, struct gathering *into, struct error *err)
{
	AUTO(connection) struct connection *connection = NULL;

	FOREACH(name, call->args.items, call->args.n) {
		AUTO(result) struct result *result = NULL;

		int r = stored_resolve(&call->shared.address, &connection, *name, &result, err);
		if (r < 0)
			return r;
		add_result(into, result);
	}
	return 0;
}

static int gather_stored(const struct invocation *call, struct gathering *into, struct error *err)
{
	uint64_t limit = ((const struct options *)call->own)->limit ?: DEFAULT_LIMIT;
	struct stored_query query = { .tags = &call->shared.tags, .limit = limit + 1 };
	AUTO(connection) struct connection *connection = NULL;
	SCOPED(entries) struct entries entries = { 0 };

	int r = address_connect(&call->shared.address, 0, &connection, err);
	r = r ?: stored_list(connection, &query, &entries, err);
	if (entries.n > limit)
		log_notice("only the newest %ju results were read; -n reads more",
			   (uintmax_t)limit);

	for (size_t i = MIN(entries.n, limit); r == 0 && i-- > 0;) {
		AUTO(result) struct result *result = NULL;

		r = stored_fetch(connection, entries.items[i].id, &result, err);
		if (r == 0)
			add_result(into, result);
		else if (err->kind == ERROR_NOT_FOUND)
			r = 0; /* deleted since it was listed */
	}
	return r;
}

static int check_found(const struct invocation *call, const struct gathering *gathering,
		       struct error *err)
{
	if (gathering->n_results == 0) {
		error_fill(err, ERROR_LOCAL, "", "you have no stored result%s",
			   call->shared.tags.n > 0 ? " with those tags" : "");
		return error_advise(err, -ENOENT, "perfmonctl list shows what there is");
	}
	FOREACH(metric, gathering->metrics.items, gathering->metrics.n) {
		if (strv_contains(&gathering->seen, *metric))
			continue;

		AUTO_FREE char *names = strv_join(&gathering->seen, ", ");
		error_fill(err, ERROR_LOCAL, "", "none of the %zu results has %s",
			   gathering->n_results, *metric);
		return error_advise(err, -ENOENT, "they have: %s", names);
	}
	return 0;
}

static int print_html(struct view *view, const void *history, struct error *err)
{
	return html_history(view, history, err);
}

static const struct printer printers[] = {
	{ &format_text_table, history_print }, { &format_markdown, history_print },
	{ &format_csv, history_print_csv },    { &format_json, history_print_json },
	{ &format_html, print_html },          { 0 },
};

static int history_run(struct invocation *call, struct error *err)
{
	const struct shared_options *shared = &call->shared;
	SCOPED(gathering) struct gathering gathering = { 0 };
	AUTO(output) struct output *output = NULL;

	if (call->args.n > 0 && (shared->tags.n > 0 || ((struct options *)call->own)->limit > 0))
		return usage_error(call, err, "--tag and -n choose stored results, not named ones");
	FOREACH(metric, shared->metrics.items, shared->metrics.n)
		strv_add_once(&gathering.metrics, "%s", *metric);
	if (gathering.metrics.n == 0)
		strv_add(&gathering.metrics, "wall-clock");

	int r = output_open_report(shared->output, shared->format, printers, &output, err);
	r = r ?: (call->args.n > 0 ? gather_named : gather_stored)(call, &gathering, err);
	r = r ?: check_found(call, &gathering, err);
	return r ?: output_report(output, &gathering.history, err);
}

static const struct flag flags[] = {
	{ 'n', "limit", "N", "Read the newest N results (100)", flag_positive,
	  offsetof(struct options, limit) },
	{ 0 },
};

const struct verb verb_history = {
	.name = "history",
	.usage = "[-m METRIC] [--tag KEY=VALUE]... [OPTION]...\n[-m METRIC] [OPTION]... RESULT...",
	.summary = "Show how a metric moved over stored results",
	.description =
		"There is a trend for each name of a variant. The default metric is wall-clock.\n"
		"Formats: table, markdown, csv, json and html.",
	.examples = "perfmonctl history -m instructions --tag branch=main\n"
		    "perfmonctl history -m maxrss -f html -o trend.html nightly/*.json",
	.flags = flags,
	.options_size = sizeof(struct options),
	.shared = SHARED_DAEMON | SHARED_METRICS | SHARED_TAG | SHARED_OUTPUT,
	.run = history_run,
};
