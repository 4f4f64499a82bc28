#include "daemon/api/request.h"

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/wire/varlink.h"

#define MAX_TAGS 64
#define MAX_TAG_BYTES 4096

static const struct method *find_method(const char *name, struct error *err)
{
	static const struct method *const tables[] = { session_methods, result_methods,
						       describing_methods, lab_methods };

	FOREACH(table, tables, ARRAY_SIZE(tables))
		for (const struct method *method = *table; method->name; method++)
			if (streq(method->name, name))
				return method;

	const char *dot = strrchr(name, '.');
	AUTO_FREE char *interface = xstrndup(name, dot ? dot - name : 0);
	if (!dot || streq(interface, COUNTERS_INTERFACE) || streq(interface, SERVICE_INTERFACE))
		error_fill(err, ERROR_METHOD_NOT_FOUND, name, "%s", "");
	else
		error_fill(err, ERROR_INTERFACE_NOT_FOUND, interface, "%s", "");
	return NULL;
}

static bool decode(const struct method *method, const struct varlink_message *call,
		   struct request *request)
{
	struct json_reader reader = { .err = &request->error };

	varlink_check_members(&reader, call->parameters, method->parameters);
	if (method->decode && !reader.failed)
		method->decode(&reader, call->parameters, request);
	if (reader.failed)
		return false;

	if (call->upgrade)
		return error_raise(&request->error, false, ERROR_INVALID_PARAMETER, "upgrade",
				   "no method upgrades the connection");
	if (method->needs_more && !call->more)
		return error_raise(&request->error, false, ERROR_EXPECTED_MORE, "", "%s", "");
	return true;
}

int request_parse(const char *text, size_t size, struct request **ret_request, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message call = { 0 };

	int r = varlink_parse_call(text, size, &call, err);
	if (r < 0)
		return r;

	struct request *request = NEW(struct request);
	request->pidfd = -1;
	request->more = call.more;
	request->oneway = call.oneway;
	const struct method *method = find_method(call.method, &request->error);
	if (method && decode(method, &call, request))
		request->method = method;
	*ret_request = request;
	return 0;
}

void request_free(struct request *request)
{
	if (!request)
		return;
	close_fd(&request->pidfd);
	free(request->id);
	free(request->text);
	start_spec_clear(&request->start);
	dict_clear(&request->tags);
	result_free(request->result);
	variant_clear(&request->runs);
	run_clear(&request->intervals);
	free(request);
}

void request_decode_id(struct json_reader *r, struct json_object *parameters, struct request *into)
{
	jr_require(r, parameters, "id");
	into->id = xstrdup(jr_string(r, parameters, "id"));
}

void request_check_tags(struct json_reader *r, const struct dict *tags)
{
	size_t bytes = 0;

	FOREACH(tag, tags->items, tags->n)
		bytes += strlen(tag->key) + strlen(tag->value);
	if (tags->n > MAX_TAGS || bytes > MAX_TAG_BYTES)
		jr_fail(r, "tags", "at most 64, of 4096 bytes together");
}
