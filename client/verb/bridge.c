#include "client/cli/dispatch.h"
#include "client/cli/verb.h"
#include "client/source/remote/pump.h"
#include "client/source/remote/remote.h"

struct options {
	bool no_private, exec;
};

static int serve_command(const struct invocation *call, struct error *err)
{
	bool in_child = false;

	if (call->args.n == 0)
		return usage_error(call, err, "--exec needs a verb");
	int status = remote_serve(&in_child, err);
	return in_child ? dispatch(call->args.items, DISPATCH_ARRIVED) : status;
}

/* sshd sets this when it runs a forced command in place of the one that was asked for. */
static bool was_asked_to_exec(void)
{
	return strstr(getenv("SSH_ORIGINAL_COMMAND") ?: "", " 'bridge' '--exec' ");
}

static int bridge_run(struct invocation *call, struct error *err)
{
	AUTO(connection) struct connection *connection = NULL;
	const struct options *options = call->own;

	if (options->exec)
		return serve_command(call, err);
	if (call->args.n > 0)
		return usage_error(call, err, "unexpected argument \"%s\"", call->args.items[0]);
	if (was_asked_to_exec()) {
		error_fill(err, ERROR_LOCAL, "",
			   "this login may reach the daemon, but run nothing");
		return error_advise(err, -EPERM, "use a key that has no forced command");
	}

	int r = address_connect(&call->shared.address, options->no_private ? ADDRESS_NO_PRIVATE : 0,
				&connection, err);
	return r < 0 ? r : pump_stdio(connection, err);
}

static const struct flag flags[] = {
	{ 0, "no-private", NULL, "Fail rather than start a private daemon", flag_bool,
	  offsetof(struct options, no_private) },
	{ 0, "exec", NULL, NULL, flag_bool, offsetof(struct options, exec) },
	{ 0 },
};

const struct verb verb_bridge = {
	.name = "bridge",
	.usage = "[OPTION]...",
	.summary = "Join standard input and output to the daemon, as -H needs",
	.description = "perfmonctl -H HOST runs this on the host, through ssh.",
	.examples =
		"perfmonctl -H lab7 list\n"
		"printf '{\"method\":\"io.perfmond.Counters.Describe\"}\\0' | perfmonctl bridge",
	.flags = flags,
	.options_size = sizeof(struct options),
	.shared = SHARED_DAEMON,
	.run = bridge_run,
};
