#include "daemon/api/result_methods.h"

#include <limits.h>

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/wire/decode.h"
#include "common/wire/encode.h"
#include "daemon/api/service.h"
#include "daemon/api/upload.h"
#include "daemon/policy/settings.h"

#define USUAL_PAGE 100
#define LARGEST_PAGE 1000
#define LONGEST_DATE 64

/* A call that the store's thread works on. Until it is done, the request is that thread's. */
struct store_call {
	struct job job;
	struct connection *connection;
	struct request *request;
	uid_t caller;
	/* Writes the whole reply. Returns 1 if more replies follow, 0, or a negative errno. */
	int (*work)(struct store_call *call);
	int status;
	struct error err;
	struct buffer reply;

	struct store_write write;
	bool holds_pieces; /* they were not written */
	size_t limit;
	struct store_reader reader;
};

static void store_call_free(void *userdata)
{
	struct store_call *call = userdata;

	buffer_clear(&call->reply);
	free(call);
}

static void run_call(struct job *job)
{
	struct store_call *call = (struct store_call *)job;

	buffer_truncate(&call->reply, 0);
	call->status = call->work(call);
	if (!call->holds_pieces)
		store_write_clear(&call->write);
}

static int submit(struct store_call *call)
{
	connection_set_hooks(call->connection, NULL, NULL);
	worker_submit(service.store_worker, &call->job);
	return 0;
}

static void fetch_more(void *call)
{
	submit(call);
}

static void on_call_done(struct job *job)
{
	static const struct call_hooks until_drained = { store_call_free, fetch_more, NULL };
	struct store_call *call = (struct store_call *)job;
	struct connection *connection = call->connection;

	if (call->holds_pieces)
		upload_hold(connection, &call->write);
	if (call->status < 0 && call->write.id.text[0])
		upload_discard(connection, call->write.id.text);
	if (call->status < 0)
		connection_fail(connection, &call->err);
	else
		connection_send(connection, &call->reply, call->status > 0);

	if (call->status <= 0)
		store_call_free(call);
	else if (connection_is_congested(connection) || service.stopping)
		connection_set_hooks(connection, &until_drained, call);
	else
		submit(call);
}

static struct store_call *store_call_new(struct connection *connection,
					 int (*work)(struct store_call *call))
{
	struct store_call *call = NEW(struct store_call);
	uid_t caller = connection_peer(connection)->uid;

	*call = (struct store_call){
		.job = { .run = run_call, .done = on_call_done, .owner = caller },
		.connection = connection,
		.request = connection_request(connection),
		.caller = caller,
		.work = work,
		.limit = settings.numbers[MAX_MESSAGE_SIZE],
	};
	return call;
}

/* Make the reply, with one parameter whose value is JSON already, or with none. */
static void write_reply(struct store_call *call, bool continues, const char *key, const char *json)
{
	struct json_writer w = varlink_begin_reply(&call->reply, continues);

	if (key)
		jw_raw(&w, key, json);
	varlink_end(&w);
}

static void decode_save(struct json_reader *r, struct json_object *parameters, struct request *into)
{
	into->incomplete = jr_bool(r, parameters, "incomplete", false);
	if (jr_require(r, parameters, "result"))
		into->result = decode_result(r, jr_object(r, parameters, "result"));
	if (!into->result)
		return;

	request_check_tags(r, &into->result->tags);
	if (strlen(into->result->created_at) > LONGEST_DATE)
		jr_fail(r, "createdAt", "a date");
	if (into->result->origin != ORIGIN_IMPORTED)
		into->result->origin = ORIGIN_CLIENT;
}

static int do_save(struct store_call *call)
{
	struct store_write *write = &call->write;
	struct json_writer w = varlink_begin_reply(&call->reply, false);

	jw_string(&w, "id", write->id.text);
	varlink_end(&w);
	write->result = STEAL(call->request->result);
	write->drops_pieces = true;
	store_write_add_pieces(
		write, &(struct piece_cursor){ .result = write->result, .intervals_only = true });
	return store_write(service.store, write, &call->err);
}

static int handle_save(struct connection *connection, struct request *request, struct error *err)
{
	struct store_call *call = store_call_new(connection, do_save);

	call->write = store_write_begin(id_new(), call->caller,
					request->incomplete ? STORED_INCOMPLETE : STORED_DONE);
	if (request->incomplete)
		upload_begin(connection, call->write.id, request->result);
	return submit(call);
}

static void decode_append(struct json_reader *r, struct json_object *parameters,
			  struct request *into)
{
	struct json_object *of_parts = jr_object(r, parameters, "moreParts");
	struct json_object *place = of_parts ?: parameters;

	request_decode_id(r, parameters, into);
	jr_require(r, place, "variant");
	if (of_parts || jr_has(parameters, "intervals"))
		jr_require(r, place, "run");
	if (of_parts && (jr_has(parameters, "runs") || jr_has(parameters, "packedRuns") ||
			 jr_has(parameters, "intervals")))
		jr_fail(r, "moreParts", "given without runs and intervals");
	into->variant = jr_int(r, place, "variant", INT_MAX, 0);
	into->run = jr_int(r, place, "run", INT_MAX, 0);
	into->last = jr_bool(r, parameters, "last", false);
	decode_runs(r, parameters, &into->runs);
	piece_unpack_runs(r, parameters, &into->runs);
	decode_intervals(r, parameters, &into->intervals);
	if (of_parts)
		decode_parts(r, of_parts, &into->intervals.parts);
}

static int do_append(struct store_call *call)
{
	upload_cut_pieces(call->request, &call->write);
	write_reply(call, false, NULL, NULL);
	call->holds_pieces = !upload_is_worth_writing(&call->write);
	return call->holds_pieces ? 0 : store_write(service.store, &call->write, &call->err);
}

static int handle_append(struct connection *connection, struct request *request, struct error *err)
{
	struct store_write write;

	int r = upload_extend(connection, request, &write, err);
	if (r < 0)
		return r;

	struct store_call *call = store_call_new(connection, do_append);
	call->write = write;
	return submit(call);
}

static int do_get_totals(struct store_call *call)
{
	SCOPED(buffer) struct buffer json = { 0 };

	int r = store_read_totals(service.store, call->request->id, call->caller, call->limit,
				  &json, &call->err);
	if (r == 0)
		write_reply(call, false, "result", json.data);
	return r;
}

int reply_with_stored_totals(struct connection *connection)
{
	return submit(store_call_new(connection, do_get_totals));
}

static int do_get_next(struct store_call *call)
{
	SCOPED(buffer) struct buffer json = { 0 };
	bool is_head = call->reader.position == 0;

	int r = store_read_next(service.store, &call->reader, &json, &call->err);
	if (r >= 0 && is_head)
		write_reply(call, r > 0, "result", json.data);
	else if (r >= 0)
		varlink_write_reply(&call->reply, r > 0, json.data);
	return r;
}

static void decode_get(struct json_reader *r, struct json_object *parameters, struct request *into)
{
	request_decode_id(r, parameters, into);
	into->totals_only = jr_bool(r, parameters, "totalsOnly", false);
	into->takes_parts = jr_bool(r, parameters, "takesParts", false);
}

static int handle_get(struct connection *connection, struct request *request, struct error *err)
{
	struct store_call *call =
		store_call_new(connection, request->more ? do_get_next : do_get_totals);

	call->reader = (struct store_reader){ request->id, call->caller, request->totals_only,
					      .takes_parts = request->takes_parts };
	return submit(call);
}

static void decode_list(struct json_reader *r, struct json_object *parameters, struct request *into)
{
	jr_dict(r, parameters, "tags", &into->tags);
	request_check_tags(r, &into->tags);
	into->text = xstrdup(jr_string(r, parameters, "before"));
	into->limit = jr_int(r, parameters, "limit", INT64_MAX, USUAL_PAGE);
	into->all_users = jr_bool(r, parameters, "allUsers", false);
}

static int do_list(struct store_call *call)
{
	const struct request *request = call->request;
	const struct store_query query = { call->caller, request->all_users, &request->tags,
					   request->text, MIN(request->limit, LARGEST_PAGE) };
	SCOPED(entries) struct entries entries = { 0 };
	SCOPED(strv) struct strv warnings = { 0 };
	struct json_writer w = varlink_begin_reply(&call->reply, false);

	int r = store_list(service.store, &query, &entries, &call->err);
	encode_entries(&w, "results", &entries);
	store_warnings(service.store, &warnings);
	if (warnings.n > 0)
		jw_strv(&w, "warnings", &warnings);
	varlink_end(&w);
	return r;
}

static int handle_list(struct connection *connection, struct request *request, struct error *err)
{
	if (request->all_users && connection_peer(connection)->uid != 0) {
		error_fill(err, ERROR_NOT_ALLOWED, "", "only root may list other users' results");
		return error_advise(err, -EACCES, "leave out --all-users");
	}
	return submit(store_call_new(connection, do_list));
}

static int do_delete(struct store_call *call)
{
	write_reply(call, false, NULL, NULL);
	return store_delete(service.store, call->request->id, call->caller, &call->err);
}

static int handle_delete(struct connection *connection, struct request *request, struct error *err)
{
	return submit(store_call_new(connection, do_delete));
}

const struct method result_methods[] = {
	{ COUNTERS_INTERFACE ".SaveResult", "result incomplete", false, decode_save, handle_save },
	{ COUNTERS_INTERFACE ".Append", "id variant runs packedRuns run intervals moreParts last",
	  false, decode_append, handle_append },
	{ COUNTERS_INTERFACE ".GetResult", "id totalsOnly takesParts", false, decode_get,
	  handle_get },
	{ COUNTERS_INTERFACE ".ListResults", "tags before limit allUsers", false, decode_list,
	  handle_list },
	{ COUNTERS_INTERFACE ".DeleteResult", "id", false, request_decode_id, handle_delete },
	{ 0 },
};
