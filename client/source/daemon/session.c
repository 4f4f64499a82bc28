#include "client/source/daemon/session.h"

#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/wire/decode.h"
#include "common/wire/numbers.h"

int session_ask_start(struct connection *connection, const struct start_spec *spec, int pidfd,
		      struct error *err)
{
	start_spec_encode(connection_begin_call(connection, "Start", false), spec);
	return connection_send_call(connection, spec->target.pidfd ? pidfd : -1, err);
}

int session_receive_id(struct connection *connection, char **ret_id, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_reader reader = { .err = err };

	int r = connection_receive(connection, &reply, err);
	if (r == -EREMOTEIO && err->kind == ERROR_INVALID_PARAMETER && streq(err->subject, "by") &&
	    !err->remedy[0])
		error_fill_remedy(err, "if the daemon is older than this client, upgrade it");
	if (r < 0)
		return r;

	jr_require(&reader, reply.parameters, "id");
	const char *id = jr_string(&reader, reply.parameters, "id");
	SCOPED(strv) struct strv warnings = { 0 };
	jr_strv(&reader, reply.parameters, "warnings", &warnings);
	FOREACH(warning, warnings.items, warnings.n)
		log_warning("%s", *warning);
	r = connection_check_reply(&reader);
	if (r == 0)
		*ret_id = xstrdup(id);
	return r;
}

int session_start(struct connection *connection, const struct start_spec *spec, int pidfd,
		  char **ret_id, struct error *err)
{
	return session_ask_start(connection, spec, pidfd, err)
		       ?: session_receive_id(connection, ret_id, err);
}

int session_decode_totals(const struct varlink_message *reply, struct result **ret_result,
			  struct error *err)
{
	struct json_reader reader = { .err = err };
	struct json_object *json = jr_object(&reader, reply->parameters, "result");
	AUTO(result) struct result *result = decode_result(&reader, json);

	if (!result || result->n_variants != 1 || result->variants[0].n_runs != 1)
		jr_fail(&reader, "result", "one variant with one run");
	int r = connection_check_reply(&reader);
	if (r == 0)
		*ret_result = STEAL(result);
	return r;
}

int session_decode_numbers(const struct varlink_message *reply, struct result **last,
			   struct result **ret_result, struct error *err)
{
	struct json_reader reader = { .err = err };

	if (!*last || jr_has(reply->parameters, "result")) {
		result_free(STEAL(*last));
		int r = session_decode_totals(reply, ret_result, err);

		/* Parts may be many, and no later reply refers to a run that has any. */
		if (r < 0 || (*ret_result && session_run(*ret_result)->parts.n > 0))
			return r;
		return session_decode_totals(reply, last, err);
	}

	AUTO(result) struct result *result = NEW(struct result);
	struct variant *variant = result_add_variant(result, (*last)->variants[0].name);

	result->user_only = (*last)->user_only;
	strv_extend(&result->warnings, &(*last)->warnings);
	numbers_decode(&reader, reply->parameters, session_run(*last),
		       variant_add_run(variant, END_RUNNING));
	int r = connection_check_reply(&reader);
	if (r == 0)
		*ret_result = STEAL(result);
	return r;
}

int session_totals(struct connection *connection, const char *method, const char *id,
		   struct result **ret_result, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };

	int r = connection_call_id(connection, method, id, &reply, err);
	return r < 0 ? r : session_decode_totals(&reply, ret_result, err);
}

int session_so_far(struct connection *connection, const char *id, struct result **ret_result,
		   struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_writer *w = connection_begin_call(connection, "Read", false);

	jw_string(w, "id", id);
	jw_bool(w, "intervals", true);
	int r = connection_call(connection, &reply, err);
	/* An older daemon gives the totals alone. */
	if (r == -EREMOTEIO && err->kind == ERROR_INVALID_PARAMETER)
		return session_totals(connection, "Read", id, ret_result, err);
	return r < 0 ? r : session_decode_totals(&reply, ret_result, err);
}

int session_list(struct connection *connection, struct entries *into, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_reader reader = { .err = err };

	connection_begin_call(connection, "ListSessions", false);
	int r = connection_call(connection, &reply, err);
	if (r < 0)
		return r;
	decode_entries(&reader, reply.parameters, "sessions", into);
	return connection_check_reply(&reader);
}
