#include "client/cli/verb.h"
#include "client/source/daemon/describe.h"
#include "client/view/layout/output.h"
#include "client/view/text/listing.h"
#include "common/base/alloc.h"
#include "common/base/log.h"

static void add_rows(struct status_report *status, int64_t uid, const struct metrics *used,
		     const struct metrics *limits)
{
	FOREACH(value, used->values, used->n)
		*PUSH(status->rows, status->n_rows) =
			(struct status_row){ uid, value->name, value->number,
					     metrics_find(limits, value->name) };
}

static int status_run(struct invocation *call, struct error *err)
{
	AUTO(output) struct output *output = NULL;
	AUTO(connection) struct connection *connection = NULL;
	SCOPED(description) struct description daemon = { 0 };
	SCOPED(usage) struct usage usage = { 0 };

	int r = output_open_report(call->shared.output, call->shared.format, listing_of_status,
				   &output, err)
			?: address_connect(&call->shared.address, 0, &connection, err);
	if (r < 0)
		return r;
	/* This goes first, since it makes the daemon look at its store. */
	r = usage_fetch(connection, &usage, err);
	if (r == -EREMOTEIO)
		log_warning("cannot tell who uses what: %s", err->message);
	else if (r < 0)
		return r;
	r = description_fetch(connection, &daemon, err);
	if (r < 0)
		return r;

	struct status_report status = { daemon.host, &daemon.health,
					.turns_waiting = usage.turns_waiting };
	FOREACH(user, usage.users, usage.n_users)
		add_rows(&status, user->uid, &user->used, &daemon.limits);
	add_rows(&status, STATUS_ALL_USERS, &usage.all, &daemon.limits);
	r = output_report(output, &status, err);
	free(status.rows);
	return r;
}

const struct verb verb_status = {
	.name = "status",
	.usage = "[OPTION]...",
	.summary = "Show the daemon's health, and your use of each limit",
	.description = "Root sees every user's. The formats are table, markdown, csv and json.",
	.examples = "perfmonctl status\n"
		    "perfmonctl status --json | jq '.usage[] | select(.used > 0.9 * .limit)'",
	.shared = SHARED_DAEMON | SHARED_OUTPUT,
	.takes_no_args = true,
	.run = status_run,
};
