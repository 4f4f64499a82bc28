#include "client/cli/verb.h"
#include "client/source/daemon/selector.h"
#include "client/view/export/comparison_json.h"
#include "client/view/html/html.h"
#include "client/view/layout/output.h"
#include "client/view/text/history_table.h"
#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/base/text.h"

#define DEFAULT_LIMIT 100
/* How many results of other benchmarks are passed over in search of the one that was named. */
#define MOST_PASSED_OVER 10000

struct options {
	uint64_t limit;
	const char *benchmark;
	bool keep_order;
};

struct gathering {
	struct history history;
	struct strv metrics;
	struct strv seen; /* every metric that the results have */
};

static void gathering_clear(struct gathering *gathering)
{
	history_clear(&gathering->history);
	strv_clear(&gathering->metrics);
	strv_clear(&gathering->seen);
}

static void add_result(struct gathering *gathering, const struct result *result)
{
	if (!history_wants(&gathering->history, result))
		return;
	history_add(&gathering->history, result, &gathering->metrics);
	FOREACH(variant, result->variants, result->n_variants)
		variant_metric_names(variant, &gathering->seen);
}

/* A trend needs no parts, and they can be most of a result. */
static void keep(struct results *results, struct result *result)
{
	FOREACH(variant, result->variants, result->n_variants)
		FOREACH(run, variant->runs, variant->n_runs)
			parts_clear(&run->parts);
	*PUSH(results->items, results->n) = result;
}

/* Both find_ functions give the newest result first. */
static int find_named(const struct invocation *call, struct results *into, struct error *err)
{
	AUTO(connection) struct connection *connection = NULL;

	for (size_t i = call->args.n; i-- > 0;) {
		struct result *result;

		int r = selector_resolve(&call->shared.address, &connection, call->args.items[i],
					 STORED_TOTALS, &result, err);
		if (r < 0)
			return r;
		keep(into, result);
	}
	if (!((const struct options *)call->own)->keep_order && results_sort(into))
		log_notice(
			"the results were sorted by when they were measured; --keep-order shows them as given");
	return 0;
}

static int find_stored(const struct invocation *call, struct history *history, struct results *into,
		       struct error *err)
{
	size_t limit = MIN(((const struct options *)call->own)->limit ?: DEFAULT_LIMIT, UINT32_MAX);
	size_t listed = limit + 1 + (history->benchmark ? MOST_PASSED_OVER : 0);
	AUTO(connection) struct connection *connection = NULL;
	SCOPED(entries) struct entries entries = { 0 };

	int r = address_connect(&call->shared.address, 0, &connection, err);
	r = r ?: stored_list_measured(connection, &call->shared.tags, listed, &entries, err);
	history->is_cut = entries.n == listed;
	for (size_t i = 0; r == 0 && i < entries.n; i++) {
		AUTO(result) struct result *result = NULL;

		r = stored_get(connection, entries.items[i].id, STORED_TOTALS, &result, err);
		if (r < 0 && err->kind == ERROR_NOT_FOUND)
			r = 0; /* deleted since it was listed */
		if (!result || !history_wants(history, result))
			continue;
		if (into->n == limit) {
			history->is_cut = true;
			break;
		}
		keep(into, STEAL(result));
	}
	if (history->is_cut)
		log_notice("only the newest %zu results were read; -n reads more", into->n);
	return r;
}

static int gather(const struct invocation *call, struct gathering *into, struct error *err)
{
	SCOPED(results) struct results results = { 0 };

	int r = call->args.n > 0 ? find_named(call, &results, err)
				 : find_stored(call, &into->history, &results, err);
	for (size_t i = results.n; i-- > 0;)
		add_result(into, results.items[i]);
	return r;
}

static int check_found(const struct invocation *call, const struct gathering *gathering,
		       struct error *err)
{
	const struct history *history = &gathering->history;

	if (history->n_results == 0 && history->benchmark) {
		error_fill(err, ERROR_LOCAL, "", "no result has a benchmark called \"%s\"",
			   history->benchmark);
		return error_advise(err, -ENOENT,
				    "give a variant's whole name, or the value of a parameter");
	}
	if (history->n_results == 0) {
		error_fill(err, ERROR_LOCAL, "", "you have no stored result%s",
			   call->shared.tags.n > 0 ? " with those tags" : "");
		return error_advise(err, -ENOENT, "perfmonctl list shows what there is");
	}
	FOREACH(metric, gathering->metrics.items, gathering->metrics.n) {
		if (strv_contains(&gathering->seen, *metric))
			continue;

		AUTO_FREE char *names = strv_join(&gathering->seen, ", ");
		error_fill(err, ERROR_LOCAL, "", "none of the %zu results has %s",
			   history->n_results, *metric);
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
	const struct options *options = call->own;
	SCOPED(gathering) struct gathering gathering = { .history.benchmark = options->benchmark };
	AUTO(output) struct output *output = NULL;

	if (call->args.n > 0 && (shared->tags.n > 0 || options->limit > 0))
		return usage_error(call, err, "--tag and -n choose stored results, not named ones");
	FOREACH(metric, shared->metrics.items, shared->metrics.n)
		strv_add_once(&gathering.metrics, "%s", *metric);
	if (gathering.metrics.n == 0)
		strv_add(&gathering.metrics, "wall-clock");

	int r = output_open_report(shared->output, shared->format, printers, &output, err);
	r = r ?: gather(call, &gathering, err);
	r = r ?: check_found(call, &gathering, err);
	history_finish(&gathering.history);
	return r ?: output_report(output, &gathering.history, err);
}

static const struct flag flags[] = {
	{ 'n', "limit", "N", "Read the newest N results (100)", flag_positive,
	  offsetof(struct options, limit) },
	{ 'b', "benchmark", "NAME",
	  "Only the variants with this name, or this value of a parameter", flag_string,
	  offsetof(struct options, benchmark) },
	{ 0, "keep-order", NULL, "Take named results as given, not by when they were measured",
	  flag_bool, offsetof(struct options, keep_order) },
	{ 0 },
};

const struct verb verb_history = {
	.name = "history",
	.usage = "[-m METRIC] [--tag KEY=VALUE]... [OPTION]...\n[-m METRIC] [OPTION]... RESULT...",
	.summary = "Show how a metric moved over stored results",
	.description =
		"It starts with the steps, where a level changed. The default metric is wall-clock.\n"
		"Formats: table, markdown, csv, json and html.",
	.examples = "perfmonctl history -m instructions --tag branch=main\n"
		    "perfmonctl history -m maxrss -f html -o trend.html nightly/*.json",
	.flags = flags,
	.options_size = sizeof(struct options),
	.shared = SHARED_DAEMON | SHARED_METRICS | SHARED_TAG | SHARED_OUTPUT,
	.run = history_run,
};
