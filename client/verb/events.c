#include "client/cli/verb.h"
#include "client/source/daemon/catalogue.h"
#include "client/view/layout/output.h"
#include "client/view/text/offers.h"

struct events_options {
	bool all;
};

static int events_run(struct invocation *call, struct error *err)
{
	const struct events_options *own = call->own;
	const char *pattern = call->args.n ? call->args.items[0] : NULL;
	AUTO(output) struct output *output = NULL;
	SCOPED(offers) struct offers offers = { 0 };
	AUTO(connection) struct connection *connection = NULL;

	if (call->args.n > 1)
		return usage_error(call, err, "give one pattern, and quote a glob");
	int r = output_open_report(call->shared.output, call->shared.format, offer_printers,
				   &output, err);
	if (r == 0)
		r = address_connect(&call->shared.address, 0, &connection, err);
	if (r == 0)
		r = catalogue_fetch(connection, pattern, &offers, err);
	if (r < 0)
		return r;
	if (offers.n == 0 && pattern) {
		error_fill(err, ERROR_LOCAL, "", "no metric matches \"%s\"", pattern);
		return error_advise(err, -ENOENT, "perfmonctl events --all lists them all");
	}
	return output_report(output, &(struct offer_list){ &offers, own->all || pattern, false },
			     err);
}

const struct verb verb_events = {
	.name = "events",
	.usage = "[--all] [PATTERN]",
	.summary = "List what can be counted here",
	.description = "PATTERN is a part of a name, in any case, or a glob.",
	.examples = "perfmonctl events\n"
		    "perfmonctl events cache\n"
		    "perfmonctl events --json 'L1-*-misses'",
	.flags = (const struct flag[]){ { 0, "all", NULL,
					  "List what cannot be counted too, with the reason",
					  flag_bool, offsetof(struct events_options, all) },
					{ 0 } },
	.options_size = sizeof(struct events_options),
	.shared = SHARED_DAEMON | SHARED_OUTPUT,
	.run = events_run,
};
