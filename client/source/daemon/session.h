/* The daemon's methods for a session, one call each. */
#pragma once

#include "client/source/daemon/connection.h"
#include "common/model/result.h"
#include "common/wire/start.h"

/* Sends `pidfd` if spec->target.pidfd is set, and logs any warning. The caller frees the id. */
int session_start(struct connection *connection, const struct start_spec *spec, int pidfd,
		  char **ret_id, struct error *err);
/* Its two halves. */
int session_ask_start(struct connection *connection, const struct start_spec *spec, int pidfd,
		      struct error *err);
int session_receive_id(struct connection *connection, char **ret_id, struct error *err);
/* `method` is "Read" or "Stop". */
int session_totals(struct connection *connection, const char *method, const char *id,
		   struct result **ret_result, struct error *err);
/* A running session's totals, with its intervals. */
int session_so_far(struct connection *connection, const char *id, struct result **ret_result,
		   struct error *err);
/* The result in a reply to Read, Stop or Watch. It has a first variant with a first run. */
int session_decode_totals(const struct varlink_message *reply, struct result **ret_result,
			  struct error *err);
/*
 * The same of a reply to ReadNumbers, though it may lack the host, the tags and the times. *last
 * starts as NULL, and keeps what later replies refer to. The caller frees it.
 */
int session_decode_numbers(const struct varlink_message *reply, struct result **last,
			   struct result **ret_result, struct error *err);
int session_list(struct connection *connection, struct entries *into, struct error *err);

static inline struct run *session_run(const struct result *result)
{
	return &result->variants[0].runs[0];
}
