/* Stored results: list, show and delete. */
#include "client/cli/owner.h"
#include "client/source/daemon/selector.h"
#include "client/source/intervals.h"
#include "client/view/layout/output.h"
#include "client/view/text/listing.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/parse.h"

#define SCREENFUL 20
#define MOST_INTERVAL_ROWS 60

/* Which results list and delete are about. */
struct list_options {
	uint64_t limit, age_ns;
	const char *before, *user;
	bool all, all_users, dry_run;
};

/* The daemon's warnings about its store are logged. */
static int fetch_entries(const struct invocation *call, size_t limit,
			 struct connection **ret_connection, struct entries *into,
			 struct error *err)
{
	const struct list_options *own = call->own;
	SCOPED(strv) struct strv warnings = { 0 };
	uint32_t uid = 0;

	int r = own->user ? owner_parse(call, own->user, &uid, err) : 0;
	const struct stored_query query = {
		.tags = &call->shared.tags,
		.before = own->before,
		.limit = limit,
		.all_users = own->all_users || (own->user && owner_is_other(call, uid)),
		.owner = own->user ? &uid : NULL,
		.warnings = &warnings,
	};
	r = r ?: address_connect(&call->shared.address, 0, ret_connection, err);
	r = r ?: stored_list(*ret_connection, &query, into, err);
	FOREACH(warning, warnings.items, warnings.n)
		log_warning("%s", *warning);
	return r;
}

static int list_run(struct invocation *call, struct error *err)
{
	const struct list_options *own = call->own;
	size_t limit = own->all ? 0 : own->limit ?: SCREENFUL;
	SCOPED(entries) struct entries entries = { 0 };
	AUTO(output) struct output *output = NULL;
	AUTO(connection) struct connection *connection = NULL;

	if (own->all && own->limit)
		return usage_error(call, err, "give --all or --limit, not both");
	int r = output_open_report(call->shared.output, call->shared.format, listing_of_results,
				   &output, err);
	/* One more shows whether there is a next page. */
	r = r ?: fetch_entries(call, limit ? limit + 1 : 0, &connection, &entries, err);
	if (r < 0)
		return r;

	const struct entries page = { entries.items, limit ? MIN(entries.n, limit) : entries.n };
	r = output_report(output, &page, err);
	if (page.n < entries.n)
		log_notice("there are more; add --before %s, or --all", page.items[page.n - 1].id);
	else if (page.n == 0 && output_view(output)->format == &format_text_table)
		log_notice("no stored result%s",
			   call->shared.tags.n || own->before || own->user ? " matches" : "");
	return r;
}

struct show_options {
	struct strv topics;
	uint64_t from_ns, to_ns, interval_ns;
};

static int set_moment(void *field, char *const *values, struct error *err)
{
	if (parse_duration(values[0], field) < 0)
		return error_set(err, -EINVAL,
				 "\"%s\" is not a time from the run's start, such as 90s or 2h",
				 values[0]);
	return 0;
}

/* Where the last interval ends; 0 if there is none. */
static uint64_t last_moment_ns(const struct result *result)
{
	uint64_t end_ns = 0;

	FOREACH(variant, result->variants, result->n_variants)
		FOREACH(run, variant->runs, variant->n_runs)
			FOREACH(interval, run->intervals, run->n_intervals)
				end_ns = MAX(end_ns, interval->end_ns);
	return end_ns;
}

static int cut(struct result *result, const struct show_options *own, struct error *err)
{
	uint64_t end_ns = last_moment_ns(result), first_ns = NEVER;

	if (result_cut(result, own->from_ns, own->to_ns ?: NEVER) == 0) {
		error_fill(err, ERROR_LOCAL, "", "no interval has its middle in that span");
		return error_advise(err, -ERANGE, "widen it; the last interval ends at %.3f s",
				    ns_to_s(end_ns));
	}
	FOREACH(variant, result->variants, result->n_variants)
		FOREACH(run, variant->runs, variant->n_runs)
			first_ns = MIN(first_ns, run->intervals[0].start_ns);
	strv_add_once(
		&result->warnings,
		"this is only the span from %.3f s to %.3f s of %s; the totals are that span's",
		ns_to_s(first_ns), ns_to_s(last_moment_ns(result)), result->id ?: "the result");
	string_set(&result->id, NULL);
	return 0;
}

static int reshape(struct result *result, const struct show_options *own, bool is_table,
		   struct error *err)
{
	bool cuts = own->from_ns || own->to_ns;

	if ((cuts || own->interval_ns) && last_moment_ns(result) == 0) {
		error_fill(err, ERROR_LOCAL, "",
			   "--from, --to and -I need a result with intervals");
		return error_advise(err, -EINVAL, "measure with -I");
	}
	int r = cuts ? cut(result, own, err) : 0;
	if (r < 0)
		return r;
	FOREACH(variant, result->variants, own->interval_ns ? result->n_variants : 0)
		FOREACH(run, variant->runs, variant->n_runs)
			run_coarsen_intervals(run, own->from_ns, own->interval_ns);
	if (is_table && !own->interval_ns && result_fit_intervals(result, MOST_INTERVAL_ROWS))
		strv_add(
			&result->warnings,
			"intervals were merged or left out to fit the screen; -I, --from and --to show more");
	return 0;
}

static int show_run(struct invocation *call, struct error *err)
{
	const struct show_options *own = call->own;
	AUTO(output) struct output *output = NULL;
	AUTO(connection) struct connection *connection = NULL;
	AUTO(result) struct result *result = NULL;
	const struct format *format;

	if (call->args.n != 1)
		return usage_error(call, err,
				   "give one result: an id, last, KEY=VALUE, a file or -");
	if (own->to_ns && own->to_ns <= own->from_ns)
		return usage_error(call, err, "--to must be later than --from");
	int r = format_find(call->shared.format, &format, err);
	if (r < 0)
		return r;
	r = output_open_format(call->shared.output, stdout, format, false, &output, err);
	r = r
		    ?: selector_resolve(&call->shared.address, &connection, call->args.items[0],
					STORED_OR_RUNNING, &result, err);
	r = r ?: reshape(result, own, format == &format_text_table, err);
	if (r < 0)
		return r;
	output_view(output)->topics = own->topics;
	return output_result(output, result, err);
}

static int delete_named(const struct invocation *call, struct error *err)
{
	AUTO(connection) struct connection *connection = NULL;
	int status = 0;

	int r = address_connect(&call->shared.address, 0, &connection, err);
	if (r < 0)
		return r;

	FOREACH(id, call->args.items, call->args.n) {
		r = connection_call_id(connection, "DeleteResult", *id, NULL, err);
		if (r < 0 && err->kind != ERROR_NOT_FOUND)
			return r;
		if (r < 0) {
			log_error(
				"you have no result with the id \"%s\"; perfmonctl list shows the ids",
				*id);
			status = EXIT_TROUBLE;
		}
	}
	return status;
}

/* A result whose date cannot be read is never taken for an old one. */
static bool is_older(const struct entry *entry, uint64_t age_ns)
{
	int64_t date_ms = stored_date_ms(entry->created_at);

	return date_ms != 0 &&
	       date_ms < (int64_t)(clock_realtime_ns() / NS_PER_MS) - (int64_t)(age_ns / NS_PER_MS);
}

static int delete_matching(const struct invocation *call, struct error *err)
{
	const struct list_options *own = call->own;
	AUTO(connection) struct connection *connection = NULL;
	AUTO(output) struct output *output = NULL;
	SCOPED(entries) struct entries entries = { 0 }, chosen = { 0 };
	size_t deleted = 0;

	int r = fetch_entries(call, 0, &connection, &entries, err);
	if (r < 0)
		return r;
	FOREACH(entry, entries.items, entries.n) {
		if (!own->age_ns || is_older(entry, own->age_ns)) {
			*PUSH(chosen.items, chosen.n) = *entry;
			*entry = (struct entry){ 0 };
		}
	}
	if (own->dry_run) {
		log_notice("would delete %zu result%s", chosen.n, chosen.n == 1 ? "" : "s");
		return output_open_report(NULL, NULL, listing_of_results, &output, err)
			       ?: output_report(output, &chosen, err);
	}

	FOREACH(entry, chosen.items, chosen.n) {
		r = connection_call_id(connection, "DeleteResult", entry->id, NULL, err);
		if (r < 0 && err->kind != ERROR_NOT_FOUND)
			return error_prefix(err, r, "after deleting %zu of %zu", deleted, chosen.n);
		deleted += r == 0;
	}
	log_notice("deleted %zu result%s", deleted, deleted == 1 ? "" : "s");
	return 0;
}

static int delete_run(struct invocation *call, struct error *err)
{
	const struct list_options *own = call->own;
	bool narrows = call->shared.tags.n > 0 || own->age_ns;

	if (call->args.n > 0 && (narrows || own->user || own->all_users || own->dry_run))
		return usage_error(call, err, "give ids, or flags that choose results, not both");
	if (call->args.n == 0 && !narrows)
		return usage_error(call, err, "give the id of a result, --tag or --older-than");
	return narrows ? delete_matching(call, err) : delete_named(call, err);
}

/* clang-format off */
#define AT(field) offsetof(struct list_options, field)
static const struct flag list_flags[] = {
	{ 'n', "limit", "N", "List at most this many (20)", flag_positive, AT(limit) },
	{ 0, "all", NULL, "List them all", flag_bool, AT(all) },
	{ 0, "before", "ID", "Only those stored before this one", flag_string, AT(before) },
	{ 0, "user", "USER", "This user's; for root alone", flag_string, AT(user) },
	{ 0, "all-users", NULL, "Every user's; for root alone", flag_bool, AT(all_users) },
	{ 0 },
};

static const struct flag delete_flags[] = {
	{ 0, "older-than", "TIME", "Those measured longer ago than this, as in 30d", flag_duration, AT(age_ns) },
	{ 0, "user", "USER", "Among this user's; for root alone", flag_string, AT(user) },
	{ 0, "all-users", NULL, "Among every user's; for root alone", flag_bool, AT(all_users) },
	{ 0, "dry-run", NULL, "List them, and delete nothing", flag_bool, AT(dry_run) },
	{ 0 },
};

static const struct flag show_flags[] = {
	{ 0, "from", "TIME", "Only from this long after the run's start", set_moment, offsetof(struct show_options, from_ns) },
	{ 0, "to", "TIME", "Only up to this long after the run's start", flag_duration, offsetof(struct show_options, to_ns) },
	{ 'I', "interval", "TIME", "Merge the intervals into ones of this length", flag_duration, offsetof(struct show_options, interval_ns) },
	{ 't', "topic", "TOPIC", "With -f radar: the name before the //; repeatable", flag_strings, offsetof(struct show_options, topics) },
	{ 0 },
};
/* clang-format on */

const struct verb verb_list = {
	.name = "list",
	.usage = "[--tag KEY=VALUE]... [OPTION]...",
	.summary = "List your stored results, newest first",
	.description =
		"With --tag, only those that have every tag. The formats are table, markdown, csv\n"
		"and json.",
	.examples = "perfmonctl list\n"
		    "perfmonctl list --tag branch=main --all --json",
	.flags = list_flags,
	.options_size = sizeof(struct list_options),
	.shared = SHARED_DAEMON | SHARED_TAG | SHARED_OUTPUT,
	.takes_no_args = true,
	.run = list_run,
};

const struct verb verb_show = {
	.name = "show",
	.usage = "[-f FORMAT] [-o FILE] [OPTION]... RESULT",
	.summary = "Print a stored result or a result file",
	.description =
		"RESULT is an id, last, KEY=VALUE[,KEY=VALUE]... (the last one measured with those tags),\n"
		"a file, or -. The id of a running session gives what it has so far.",
	.examples = "perfmonctl show last\n"
		    "perfmonctl show branch=main,os=arm -f csv\n"
		    "perfmonctl show \"$id\" --from 2h --to 3h -I 5m\n"
		    "perfmonctl show result.json -f html -o report.html",
	.flags = show_flags,
	.options_size = sizeof(struct show_options),
	.shared = SHARED_DAEMON | SHARED_OUTPUT,
	.run = show_run,
};

const struct verb verb_delete = {
	.name = "delete",
	.usage = "ID...\n[--tag KEY=VALUE]... [--older-than TIME] [OPTION]...",
	.summary = "Delete stored results",
	.examples = "perfmonctl delete \"$id\"\n"
		    "perfmonctl delete --tag job=scratch --older-than 30d",
	.flags = delete_flags,
	.options_size = sizeof(struct list_options),
	.shared = SHARED_DAEMON | SHARED_TAG,
	.run = delete_run,
};
