#include "client/cli/finish.h"
#include "client/cli/request.h"
#include "client/source/daemon/watch.h"
#include "common/base/clock.h"

static int attach_run(struct invocation *call, struct error *err)
{
	SCOPED(request) struct request request = { 0 };
	AUTO(output) struct output *output = NULL;
	AUTO(connection) struct connection *connection = NULL;
	AUTO(result) struct result *result = NULL;
	struct interval_sink sink;

	int r = request_for_target(&request, call, err);
	if (r == 0)
		r = finish_open_live(&call->shared, &output, &sink, err);
	if (r == 0)
		r = address_connect(&call->shared.address, 0, &connection, err);
	if (r < 0)
		return r;

	request.spec.interval_ns = request.spec.interval_ns ?: NS_PER_S;
	r = watch_target(connection, &request.spec, request.pidfd, &sink, &result, err);
	return r < 0 ? r : finish_session(result, output, err);
}

const struct verb verb_attach = {
	.name = "attach",
	.usage = "TARGET [-I TIME] [-d TIME] [OPTION]...",
	.summary = "Count a running process, CPUs or a cgroup, live",
	.description =
		"TARGET is one of -p, -a, -C, -G and -u. It prints an interval each second, and the\n"
		"totals when the target exits, after -d, or on Ctrl-C.",
	.examples = "perfmonctl attach -p 1234\n"
		    "perfmonctl attach -p 1234 --by thread -I 500ms -d 10s\n"
		    "perfmonctl attach -u nginx.service -m cpi,cache-miss-rate -f jsonl",
	.shared = SHARED_SESSION | SHARED_OUTPUT,
	.takes_no_args = true,
	.run = attach_run,
};
