/* Stored results: list, show and delete. */
#include "client/cli/verb.h"
#include "client/source/daemon/stored.h"
#include "client/view/text/listing.h"
#include "common/base/log.h"

#define SCREENFUL 20

struct list_options {
	uint64_t limit;
	const char *before;
	bool all, all_users;
};

static int list_run(struct invocation *call, struct error *err)
{
	const struct list_options *own = call->own;
	size_t limit = own->all ? 0 : own->limit ?: SCREENFUL;
	/* One more shows whether there is a next page. */
	const struct stored_query query = { .tags = &call->shared.tags,
					    .before = own->before,
					    .limit = limit ? limit + 1 : 0,
					    .all_users = own->all_users };
	SCOPED(listing) struct listing listing = { 0 };
	SCOPED(entries) struct entries entries = { 0 };
	AUTO(connection) struct connection *connection = NULL;

	if (own->all && own->limit)
		return usage_error(call, err, "give --all or --limit, not both");
	int r = listing_open(&listing, call->shared.format, call->shared.output, err);
	if (r == 0)
		r = address_connect(&call->shared.address, 0, &connection, err);
	if (r == 0)
		r = stored_list(connection, &query, &entries, err);
	if (r < 0)
		return r;

	const struct entries page = { entries.items, limit ? MIN(entries.n, limit) : entries.n };
	r = listing_print_entries(&listing, &page, err);
	if (page.n < entries.n)
		log_notice("there are more; add --before %s, or --all", page.items[page.n - 1].id);
	else if (page.n == 0 && listing.format == LISTING_TABLE)
		log_notice("no stored result%s", query.tags->n || query.before ? " matches" : "");
	return r;
}

struct show_options {
	struct strv topics;
};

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
	int r = format_find(call->shared.format, &format, err);
	if (r == 0)
		r = output_open_format(call->shared.output, stdout, format, false, &output, err);
	if (r == 0)
		r = stored_resolve(&call->shared.address, &connection, call->args.items[0], &result,
				   err);
	if (r < 0)
		return r;
	output_view(output)->topics = own->topics;
	return output_result(output, result, err);
}

static int delete_run(struct invocation *call, struct error *err)
{
	AUTO(connection) struct connection *connection = NULL;
	int status = 0;

	if (call->args.n == 0)
		return usage_error(call, err, "give the id of a result");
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

/* clang-format off */
#define AT(field) offsetof(struct list_options, field)
static const struct flag list_flags[] = {
	{ 'n', "limit", "N", "List at most this many (20)", flag_positive, AT(limit) },
	{ 0, "all", NULL, "List them all", flag_bool, AT(all) },
	{ 0, "before", "ID", "Only those stored before this one", flag_string, AT(before) },
	{ 0, "all-users", NULL, "Every user's; for root alone", flag_bool, AT(all_users) },
	{ 0 },
};

static const struct flag show_flags[] = {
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
	.usage = "[-f FORMAT] [-o FILE] RESULT",
	.summary = "Print a stored result or a result file",
	.description =
		"RESULT is an id, last, KEY=VALUE (your newest with that tag), a file, or -.",
	.examples = "perfmonctl show last\n"
		    "perfmonctl show branch=main -f csv\n"
		    "perfmonctl show result.json -f html -o report.html",
	.flags = show_flags,
	.options_size = sizeof(struct show_options),
	.shared = SHARED_DAEMON | SHARED_OUTPUT,
	.run = show_run,
};

const struct verb verb_delete = {
	.name = "delete",
	.usage = "ID...",
	.summary = "Delete stored results",
	.examples =
		"perfmonctl delete \"$id\"\n"
		"perfmonctl list --tag job=scratch --all --json | jq -r '.[].id' | xargs perfmonctl delete",
	.shared = SHARED_DAEMON,
	.run = delete_run,
};
