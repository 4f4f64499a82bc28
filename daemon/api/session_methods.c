/* The methods that start, watch and stop sessions. */
#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/wire/encode.h"
#include "common/wire/numbers.h"
#include "common/wire/profile.h"
#include "daemon/api/hosted.h"
#include "daemon/api/result_methods.h"
#include "daemon/store/store.h"

static void decode_start(struct json_reader *r, struct json_object *parameters,
			 struct request *into)
{
	start_spec_decode(r, parameters, &into->start);
	request_check_tags(r, &into->start.tags);
}

static void decode_watch(struct json_reader *r, struct json_object *parameters,
			 struct request *into)
{
	request_decode_id(r, parameters, into);
	into->stop_on_call = jr_bool(r, parameters, "stopOnCall", false);
}

static int set_paused(struct connection *connection, const char *id, bool paused, struct error *err)
{
	struct hosted *hosted = hosted_find(id, connection_peer(connection));

	if (!hosted)
		return id_not_found(id, err);
	hosted_set_paused(hosted, connection_peer(connection), paused);
	connection_begin(connection, false);
	connection_reply(connection);
	return 0;
}

static int handle_pause(struct connection *connection, struct request *request, struct error *err)
{
	return set_paused(connection, request->id, true, err);
}

static int handle_resume(struct connection *connection, struct request *request, struct error *err)
{
	return set_paused(connection, request->id, false, err);
}

static void decode_mark(struct json_reader *r, struct json_object *parameters, struct request *into)
{
	request_decode_id(r, parameters, into);
	jr_require(r, parameters, "region");
	into->text = xstrdup(jr_string(r, parameters, "region"));
	into->is_end = jr_bool(r, parameters, "end", false);
}

static int handle_mark(struct connection *connection, struct request *request, struct error *err)
{
	struct hosted *hosted = hosted_find(request->id, connection_peer(connection));

	int r = hosted ? hosted_mark(hosted, request->text, request->is_end, err)
		       : id_not_found(request->id, err);
	if (r < 0)
		return r;
	connection_begin(connection, false);
	connection_reply(connection);
	return 0;
}

static int handle_read_profile(struct connection *connection, struct request *request,
			       struct error *err)
{
	struct hosted *hosted = hosted_find(request->id, connection_peer(connection));
	if (!hosted)
		return id_not_found(request->id, err);

	AUTO(profile)
	struct profile *profile = profiler_read(session_profiler(hosted_session(hosted)));
	if (!profile)
		return error_raise(err, -EINVAL, ERROR_INVALID_PARAMETER, "id",
				   "the session was not started by function or process");
	encode_profile(connection_begin(connection, false), "profile", profile);
	connection_reply(connection);
	return 0;
}

static void decode_read(struct json_reader *r, struct json_object *parameters, struct request *into)
{
	request_decode_id(r, parameters, into);
	into->with_intervals = jr_bool(r, parameters, "intervals", false);
}

static void decode_read_numbers(struct json_reader *r, struct json_object *parameters,
				struct request *into)
{
	request_decode_id(r, parameters, into);
	into->takes_numbers = true;
}

/* Nothing else of a running session's totals can change, but for the host's description. */
static bool differs_in_numbers_alone(const struct result *totals, const struct result *last)
{
	const struct run *run = totals->variants[0].runs;

	return run->end == END_RUNNING && strv_equal(&totals->warnings, &last->warnings) &&
	       numbers_suffice(run, last->variants[0].runs);
}

/* In the next three, the store answers for a session that ended a while ago. */
static int handle_read(struct connection *connection, struct request *request, struct error *err)
{
	struct hosted *hosted = hosted_find(request->id, connection_peer(connection));

	if (!hosted)
		return reply_with_stored_totals(connection);
	session_notice(hosted_session(hosted));
	session_refresh(hosted_session(hosted));
	hosted_settle(hosted);

	AUTO(result) struct result *result = hosted_result(hosted);
	if (request->with_intervals)
		session_add_intervals(hosted_session(hosted), result);

	struct json_writer *w = connection_begin(connection, false);
	struct result **last = request->takes_numbers && !request->oneway
				       ? hosted_last_read(hosted, connection)
				       : NULL;
	if (last && *last && differs_in_numbers_alone(result, *last)) {
		numbers_encode(w, result->variants[0].runs);
	} else {
		encode_result(w, "result", result, ENCODE_INTERVALS);
		if (last) {
			result_free(*last);
			*last = result->variants[0].runs[0].parts.n == 0 ? STEAL(result) : NULL;
		}
	}
	connection_reply(connection);
	/* A look from elsewhere must take nothing away from a benchmark's run. */
	if (hosted_is_driven_by(hosted, connection))
		session_next_run(hosted_session(hosted));
	return 0;
}

static int handle_watch(struct connection *connection, struct request *request, struct error *err)
{
	struct hosted *hosted = hosted_find(request->id, connection_peer(connection));

	if (!hosted)
		return reply_with_stored_totals(connection);
	hosted_join(hosted, connection, request->stop_on_call ? WATCH_UNTIL_CALL : WATCH_INTERVALS);
	return 0;
}

static int handle_stop(struct connection *connection, struct request *request, struct error *err)
{
	struct hosted *hosted = hosted_find(request->id, connection_peer(connection));

	if (!hosted)
		return reply_with_stored_totals(connection);
	hosted_stop(hosted, connection_peer(connection));
	hosted_join(hosted, connection, WATCH_TOTALS);
	return 0;
}

static int newest_first(const void *a, const void *b)
{
	return strcmp(((const struct entry *)b)->created_at, ((const struct entry *)a)->created_at);
}

static int handle_list(struct connection *connection, struct request *request, struct error *err)
{
	SCOPED(entries) struct entries entries = { 0 };

	hosted_list(connection_peer(connection), &entries);
	/* Those of the last daemon come back in any order. */
	if (entries.n > 1)
		qsort(entries.items, entries.n, sizeof(*entries.items), newest_first);
	encode_entries(connection_begin(connection, false), "sessions", &entries);
	connection_reply(connection);
	return 0;
}

const struct method session_methods[] = {
	{
		.name = COUNTERS_INTERFACE ".Start",
		.parameters =
			"target metrics optionalMetrics formulas by intervalNs durationNs samplePeriod "
			"batchSize sendSamples userOnly paused leaseSeconds save tags",
		.decode = decode_start,
		.handle = hosted_start,
	},
	{ COUNTERS_INTERFACE ".Stop", "id", false, request_decode_id, handle_stop },
	{ COUNTERS_INTERFACE ".Read", "id intervals", false, decode_read, handle_read },
	{ COUNTERS_INTERFACE ".ReadNumbers", "id", false, decode_read_numbers, handle_read },
	{ COUNTERS_INTERFACE ".Watch", "id stopOnCall", true, decode_watch, handle_watch },
	{ COUNTERS_INTERFACE ".Pause", "id", false, request_decode_id, handle_pause },
	{ COUNTERS_INTERFACE ".Resume", "id", false, request_decode_id, handle_resume },
	{ COUNTERS_INTERFACE ".Mark", "id region end", false, decode_mark, handle_mark },
	{ COUNTERS_INTERFACE ".ReadProfile", "id", false, request_decode_id, handle_read_profile },
	{ COUNTERS_INTERFACE ".ListSessions", "", false, NULL, handle_list },
	{ 0 },
};
