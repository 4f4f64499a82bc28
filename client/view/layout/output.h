/* Where a verb's data goes: a standard stream, or a file that is never left half written. */
#pragma once

#include "client/view/layout/format.h"

enum output_mode {
	OUTPUT_REPLACE, /* atomically, at the commit */
	OUTPUT_STREAM,  /* as it comes */
	OUTPUT_APPEND,  /* in one write, at the commit */
};

struct output;

/*
 * Open before the work begins, so that a bad path costs nothing. With no path, or "-", the data
 * goes to `standard`. An old file is untouched until there is something to put in its place.
 */
int output_open(const char *path, FILE *standard, enum output_mode mode, struct output **ret_output,
		struct error *err);
/* Open in the way that suits a format; `live` if intervals will be printed as they arrive. */
int output_open_format(const char *path, FILE *standard, const struct format *format, bool live,
		       struct output **ret_output, struct error *err);
/* Open for a report in the format of that name, which is NULL for a table. */
int output_open_report(const char *path, const char *format_name, const struct printer *printers,
		       struct output **ret_output, struct error *err);
/* Print the report with that format's printer, and commit. */
int output_report(struct output *output, const void *report, struct error *err);

/* Without a commit, what was not streamed is dropped. */
void output_free(struct output *output);
DEFINE_AUTO(output)

/* For a verb that prints something other than a Result. */
struct view *output_view(struct output *output);
/* Whether it goes to a named regular file. */
bool output_is_file(const struct output *output);
/* Pass on what a stream has so far. */
int output_flush(struct output *output, struct error *err);
int output_commit(struct output *output, struct error *err);

/* The next three need output_open_format. This one does nothing unless the format is a stream. */
int output_interval(struct output *output, const struct interval *interval, struct error *err);
/* The same for a format that prints_interval_json, given whole lines. */
int output_interval_json(struct output *output, const char *json, size_t size, struct error *err);
/* Print the result, with its intervals unless they were streamed, and commit. */
int output_result(struct output *output, const struct result *result, struct error *err);
