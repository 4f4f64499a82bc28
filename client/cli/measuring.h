/* What run and bench share: their common flags, and all that is set up around the runs. */
#pragma once

#include "client/cli/request.h"
#include "client/source/command/trial.h"

struct measuring_options {
	bool exclusive, no_multiplex;
};

/* clang-format off */
#define MEASURING_FLAGS(offset)                                                                    \
	{ 0, "exclusive", NULL, "Wait for a turn on the machine, among those who ask", flag_bool,  \
	  (offset) + offsetof(struct measuring_options, exclusive) },                              \
	{ 0, "no-multiplex", NULL, "Run once for each group of events that fits the counters",     \
	  flag_bool, (offset) + offsetof(struct measuring_options, no_multiplex) }
/* clang-format on */

/* Zeroed, it is empty. */
struct measuring {
	struct request request;
	struct trial trial;
	struct connection *turn;
	struct strv *passes;
	size_t n_passes;
	struct strv order;
	struct strv warnings;
};

/* First of all, while the client is small: see launcher_new. */
int measuring_begin(struct measuring *measuring, struct error *err);
/* Once the request is made: wait for the turn, reach the daemon if any, and complete the trial. */
int measuring_connect(struct measuring *measuring, const struct invocation *call,
		      const struct measuring_options *options, struct error *err);
/* After the last run: complete the result, end the turn, and save the result if that is possible.
 */
void measuring_save(struct measuring *measuring, const struct invocation *call,
		    struct result *result);
void measuring_clear(struct measuring *measuring);
