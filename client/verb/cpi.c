#include "client/cli/finish.h"
#include "client/cli/replay.h"
#include "client/cli/request.h"
#include "client/source/daemon/watch.h"
#include "common/base/clock.h"

struct cpi_flags {
	const char *input;
};

static int cpi_from_file(const struct invocation *call, const char *path, struct error *err)
{
	const struct shared_options *shared = &call->shared;
	SCOPED(strv) struct strv paths = { 0 };

	if (request_names_target(shared) || shared->children || shared->interval_ns ||
	    shared->duration_ns || shared->user_only)
		return usage_error(call, err,
				   "with -i, the file settles what was counted and when");
	strv_add(&paths, path);
	return replay(call, &paths, (struct import_options){ .purpose = IMPORT_COUNTS }, false,
		      err);
}

static int cpi_live(struct invocation *call, struct error *err)
{
	SCOPED(request) struct request request = { 0 };
	AUTO(output) struct output *output = NULL;
	AUTO(connection) struct connection *connection = NULL;
	AUTO(result) struct result *result = NULL;
	struct start_spec *spec = &request.spec;
	struct interval_sink sink;

	call->shared.all_cpus |= !request_names_target(&call->shared);
	call->shared.interval_ns = call->shared.interval_ns ?: NS_PER_S;
	strv_add(&call->shared.by, call->shared.pid ? "thread" : "cpu");

	int r = request_from_flags(&request, call, err);
	if (r < 0 || (r = finish_open_live(&call->shared, &output, &sink, err)) < 0 ||
	    (r = address_connect(&call->shared.address, 0, &connection, err)) < 0)
		return r;
	strv_add(&spec->metrics, "cycles");
	strv_add(&spec->metrics, "instructions");
	strv_add(&spec->metrics, "cpi");
	r = watch_target(connection, spec, request.pidfd, &sink, &result, err);
	return r < 0 ? r : finish_session(result, output, err);
}

static int cpi_run(struct invocation *call, struct error *err)
{
	const struct cpi_flags *own = call->own;

	call->shared.format = call->shared.format ?: "cpi";
	return own->input ? cpi_from_file(call, own->input, err) : cpi_live(call, err);
}

/* clang-format off */
static const struct flag flags[] = {
	{ 'i', "input", "FILE", "Read this recording by perf stat; - is standard input", flag_string, offsetof(struct cpi_flags, input) },
	{ 0 },
};
/* clang-format on */

const struct verb verb_cpi = {
	.name = "cpi",
	.usage = "-i FILE [OPTION]...\n"
		 "[-I SECONDS] [-p PID] [OPTION]...",
	.summary = "Cycles per instruction, live or from perf stat record",
	.description =
		"It prints the lines of Linux's stat-cpi.py: with -p for each thread, and otherwise\n"
		"for each CPU, once a second until Ctrl-C.",
	.examples =
		"perfmonctl cpi -p 1234\n"
		"perfmonctl cpi -I 0.5 -d 10s\n"
		"perf stat record -o - -I 1000 -e cycles,instructions -- make | perfmonctl cpi -i -",
	.flags = flags,
	.options_size = sizeof(struct cpi_flags),
	.shared = SHARED_TARGET | SHARED_USER_ONLY | SHARED_INTERVAL | SHARED_DURATION |
		  SHARED_TAG | SHARED_GIT | SHARED_NO_SAVE | SHARED_OUTPUT | SHARED_DAEMON,
	.takes_no_args = true,
	.run = cpi_run,
};
