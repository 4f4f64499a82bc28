#include "client/cli/finish.h"

#include "client/cli/verb.h"
#include "client/source/daemon/stored.h"
#include "common/base/log.h"

void finish_save(struct connection *connection, const struct shared_options *options,
		 struct result *result)
{
	struct error err;

	dict_extend(&result->tags, &options->tags);
	if (options->no_save || !connection || stored_save(connection, result, &err) == 0)
		return;
	strv_add_once(&result->warnings, "the result was not saved: %s%s%s", err.message,
		      err.remedy[0] ? "; " : "", err.remedy);
}

int finish_print(const struct result *result, struct output *output, struct error *err)
{
	int r = output_result(output, result, err);

	/* All the more if printing failed: the id is then the way to the numbers. */
	if (result->id)
		log_notice("saved as %s", result->id);
	return r;
}

int finish_session(const struct result *result, struct output *output, struct error *err)
{
	int r = finish_print(result, output, err);

	return r == 0 && session_run(result)->end == END_INTERRUPTED ? EXIT_TROUBLE : r;
}

int finish_result(struct connection *connection, const struct shared_options *options,
		  struct result *result, struct output *output, struct error *err)
{
	finish_save(connection, options, result);
	return finish_print(result, output, err);
}

int finish_interval(void *output, const struct interval *interval, struct error *err)
{
	return output_interval(output, interval, err);
}

static int finish_interval_json(void *output, const char *json, size_t size, struct error *err)
{
	return output_interval_json(output, json, size, err);
}

int finish_open_live(const struct shared_options *options, struct output **ret_output,
		     struct interval_sink *ret_sink, struct error *err)
{
	const struct format *format;

	int r = format_find(options->format, &format, err);
	if (r == 0)
		r = output_open_format(options->output, stdout, format, true, ret_output, err);
	if (r < 0)
		return r;

	output_view(*ret_output)->separator = options->separator;
	*ret_sink = (struct interval_sink){ finish_interval, *ret_output, .keep = !format->interval,
					    .handle_text = format->prints_interval_json
								   ? finish_interval_json
								   : NULL,
					    .may_lag = output_is_file(*ret_output) };
	return 0;
}
