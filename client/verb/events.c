#include "client/cli/verb.h"
#include "client/source/daemon/catalogue.h"
#include "client/source/tables/offers.h"
#include "client/view/layout/output.h"
#include "client/view/text/offers.h"
#include "common/base/log.h"

struct events_options {
	bool all, formulas;
};

/* *ret_lack, which the caller frees, says why if the CPU has no table. */
static int add_vendors(struct connection *connection, const char *named, const char *pattern,
		       struct offers *into, char **ret_lack, struct error *err)
{
	SCOPED(machine_tables) struct machine_tables tables = { 0 };
	SCOPED(offers) struct offers daemons = { 0 };
	int r = 0;

	if (machine_tables_exist(named))
		r = machine_tables_fetch(&tables, connection, named, err)
			    ?: catalogue_fetch(connection, NULL, &daemons, err);
	if (r < 0)
		return r;
	table_check(&tables.table);
	FOREACH(problem, tables.table.problems.items, tables.table.problems.n)
		log_warning("%s", *problem);
	tables_add_offers(&tables, &daemons, pattern, into);
	*ret_lack = tables.models.n == 0 ? machine_tables_lack(&tables) : NULL;
	return 0;
}

static int events_run(struct invocation *call, struct error *err)
{
	const struct events_options *own = call->own;
	const char *pattern = call->args.n ? call->args.items[0] : NULL;
	AUTO(output) struct output *output = NULL;
	SCOPED(offers) struct offers offers = { 0 };
	AUTO(connection) struct connection *connection = NULL;
	AUTO_FREE char *lack = NULL;

	if (call->args.n > 1)
		return usage_error(call, err, "give one pattern, and quote a glob");
	int r = output_open_report(call->shared.output, call->shared.format, offer_printers,
				   &output, err);
	if (r == 0)
		r = address_connect(&call->shared.address, 0, &connection, err);
	if (r == 0)
		r = catalogue_fetch(connection, pattern, &offers, err);
	if (r == 0)
		r = add_vendors(connection, call->shared.tables, pattern, &offers, &lack, err);
	if (r < 0)
		return r;
	if (offers.n == 0 && pattern) {
		error_fill(err, ERROR_LOCAL, "", "no metric matches \"%s\"", pattern);
		return error_advise(err, -ENOENT, "perfmonctl events --all lists them all%s%s",
				    lack ? "; " : "", lack ?: "");
	}
	return output_report(output,
			     &(struct offer_list){ &offers, own->all || pattern, own->formulas,
						   pattern ? NULL : lack },
			     err);
}

const struct verb verb_events = {
	.name = "events",
	.usage = "[--all] [--formula] [PATTERN]",
	.summary = "List what can be counted here",
	.description = "PATTERN is a part of a name, in any case, a glob, or a group of metrics.",
	.examples = "perfmonctl events\n"
		    "perfmonctl events cache\n"
		    "perfmonctl events --formula TopdownL1\n"
		    "perfmonctl events --json 'L1-*-misses'",
	.flags = (const struct flag[]){ { 0, "all", NULL,
					  "List what cannot be counted too, with the reason",
					  flag_bool, offsetof(struct events_options, all) },
					{ 0, "formula", NULL,
					  "Show the formula or encoding of what the tables define",
					  flag_bool, offsetof(struct events_options, formulas) },
					{ 0 } },
	.options_size = sizeof(struct events_options),
	.shared = SHARED_DAEMON | SHARED_TABLES | SHARED_OUTPUT,
	.run = events_run,
};
