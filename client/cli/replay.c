#include "client/cli/replay.h"

#include <sys/stat.h>

#include "client/cli/finish.h"
#include "client/source/daemon/stored.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

int replay_check_output(const char *output, const struct strv *paths, struct error *err)
{
	struct stat to, from;

	if (!output || stat(output, &to) < 0 || !S_ISREG(to.st_mode))
		return 0;
	FOREACH(path, paths->items, paths->n) {
		int r = streq(*path, "-") ? fstat(STDIN_FILENO, &from) : stat(*path, &from);

		if (r == 0 && from.st_dev == to.st_dev && from.st_ino == to.st_ino) {
			error_fill(err, ERROR_LOCAL, "", "%s is both read and written", output);
			return error_advise(err, -EINVAL, "write to another file");
		}
	}
	return 0;
}

static int print_interval(void *output, size_t run, const struct interval *interval,
			  struct error *err)
{
	output_view(output)->run_index = run;
	return output_interval(output, interval, err);
}

static int store(const struct address *address, struct result *result, struct error *err)
{
	AUTO(connection) struct connection *connection = NULL;

	int r = address_connect(address, 0, &connection, err);
	string_set(&result->id, NULL);
	return r < 0 ? r : stored_save(connection, result, err);
}

int replay(const struct invocation *call, const struct strv *paths, struct import_options options,
	   bool save, struct error *err)
{
	const struct shared_options *shared = &call->shared;
	AUTO(output) struct output *output = NULL;
	AUTO(result) struct result *result = NULL;
	const struct format *format;

	int r = format_find(shared->format, &format, err);
	if (r < 0)
		return r;

	bool streams = format->interval && paths->n == 1 && !save;
	r = replay_check_output(shared->output ?: format->default_file, paths, err);
	if (r == 0)
		r = output_open_format(shared->output, stdout, format, streams, &output, err);
	if (r < 0)
		return r;
	if (streams) {
		output_view(output)->variant_name = input_name_of(paths->items[0]);
		options.on_interval = print_interval;
		options.context = output;
	}

	r = import_files(paths, &options, &result, err);
	if (r < 0)
		return r;
	dict_extend(&result->tags, &shared->tags);
	if (!save)
		return output_result(output, result, err);
	r = store(&shared->address, result, err);
	return r < 0 ? r : finish_print(result, output, err);
}
