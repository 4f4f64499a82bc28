/* From the shared flags to the parameters of Start. */
#pragma once

#include "client/cli/verb.h"
#include "common/wire/start.h"

/* The shared flags of a verb that starts a session on a target. */
#define SHARED_SESSION                                                                             \
	(SHARED_DAEMON | SHARED_TARGET | SHARED_METRICS | SHARED_USER_ONLY | SHARED_INTERVAL |     \
	 SHARED_DURATION | SHARED_BY | SHARED_SAMPLE | SHARED_TAG | SHARED_GIT | SHARED_NO_SAVE)

/* Zeroed, it is empty. */
struct request {
	struct start_spec spec;
	int pidfd; /* open if spec.target.pidfd */
};

/* Whether any flag names a target. */
bool request_names_target(const struct shared_options *options);
/*
 * Check the flags and fill the request: target, metrics, --by, -I, -d, --sample-period,
 * --user-only, --tag and --no-save. With no target among the flags, spec.target stays zeroed.
 */
int request_from_flags(struct request *request, const struct invocation *call, struct error *err);
/* The same, but it is an error to name no target. */
int request_for_target(struct request *request, const struct invocation *call, struct error *err);
void request_clear(struct request *request);
