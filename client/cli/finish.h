/* The last steps of a verb that measures: store the result, print it, and say its id. */
#pragma once

#include "client/cli/shared.h"
#include "client/source/daemon/stream.h"
#include "client/view/layout/output.h"

/*
 * Add the --tag flags, save unless --no-save or `connection` is NULL, and print. A result that
 * cannot be saved is printed all the same, with a warning.
 */
int finish_result(struct connection *connection, const struct shared_options *options,
		  struct result *result, struct output *output, struct error *err);
/* The first half of that, for a verb that prints in its own way. */
void finish_save(struct connection *connection, const struct shared_options *options,
		 struct result *result);
/* The second half, for a result that the daemon has stored itself: print, then say the id. */
int finish_print(const struct result *result, struct output *output, struct error *err);
/* The same for a session's totals. Returns the exit status: an interrupted session is a failure. */
int finish_session(const struct result *result, struct output *output, struct error *err);

/* Open the output that -f and -o name, on stdout by default, for intervals as they come. */
int finish_open_live(const struct shared_options *options, struct output **ret_output,
		     struct interval_sink *ret_sink, struct error *err);
/* An interval_handler whose data is a struct output. */
int finish_interval(void *output, const struct interval *interval, struct error *err);
