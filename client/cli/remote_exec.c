#include "client/cli/remote_exec.h"

#include "client/source/remote/remote.h"
#include "client/view/layout/output.h"
#include "common/base/text.h"

static bool runs_a_command(const struct invocation *call)
{
	const struct verb *verb = call->verb;

	if (verb == &verb_bridge)
		return false;
	return verb == &verb_run || verb == &verb_bench ||
	       (verb->takes_command && call->args.n > 0);
}

bool remote_exec_is_needed(const struct invocation *call)
{
	const struct verb *verb = call->verb;

	return call->shared.address.host &&
	       (runs_a_command(call) || call->shared.unit || verb == &verb_top ||
		verb == &verb_doctor || verb == &verb_export);
}

/* A command's files are all on its host. Any other verb's -o is on the user's own machine. */
static bool writes_at_home(const struct invocation *call)
{
	const char *path = call->shared.output;
	const struct format *format;
	struct error ignored;

	if (!path && format_find(call->shared.format, &format, &ignored) == 0)
		path = format->default_file;
	return !runs_a_command(call) && path && !streq(path, "-");
}

void remote_exec_arrive(struct invocation *call)
{
	call->shared.address.host = NULL;
	if (writes_at_home(call))
		call->shared.output = "-";
}

static bool wants_terminal(const struct invocation *call)
{
	/* A terminal merges the two outputs, so stderr has to be it as well. */
	return !writes_at_home(call) && isatty(STDOUT_FILENO) &&
	       tcgetpgrp(STDIN_FILENO) == getpgrp() &&
	       (call->verb == &verb_top || isatty(STDERR_FILENO));
}

struct sink {
	struct output *output;
	bool used;
};

static int print(void *context, const char *data, size_t size, struct error *err)
{
	struct sink *sink = context;

	sink->used = true;
	fwrite(data, 1, size, output_view(sink->output)->out);
	return output_flush(sink->output, err);
}

static int open_output(const struct invocation *call, struct output **ret_output, struct error *err)
{
	const struct format *format;

	if (!writes_at_home(call))
		return output_open(NULL, stdout, OUTPUT_STREAM, ret_output, err);

	int r = format_find(call->shared.format, &format, err);
	return r < 0 ? r
		     : output_open_format(call->shared.output, stdout, format,
					  call->shared.interval_ns > 0, ret_output, err);
}

int remote_exec_run(const struct invocation *call, char *const *words, struct error *err)
{
	AUTO(output) struct output *output = NULL;
	SCOPED(strv) struct strv list = { 0 };

	int r = open_output(call, &output, err);
	if (r < 0)
		return r;
	for (; *words; words++)
		strv_add(&list, *words);

	struct sink sink = { .output = output };
	const struct remote_command command = {
		.host = call->shared.address.host,
		.words = &list,
		.terminal = wants_terminal(call),
		.reads_input = runs_a_command(call) && call->verb != &verb_bench,
		.print = print,
		.context = &sink,
	};
	int status = remote_run(&command, err);
	/* After a signal or a lost connection, what came may be only a part. */
	if (status < 0 || status > EXIT_TROUBLE || !sink.used)
		return status;
	r = output_commit(output, err);
	return r < 0 ? r : status;
}
