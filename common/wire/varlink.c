#include "common/wire/varlink.h"

#include <json-c/json.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"

/* Enough for a run with a part for each of 5,000 threads. */
#define MAX_CALL_CONTAINERS 131072

static const struct wire_error {
	const char *name;
	const char *subject;  /* the member that carries the error's subject */
	const char *fallback; /* put before the subject, when no message comes with the error */
} wire_errors[] = {
	[ERROR_INTERFACE_NOT_FOUND] = { SERVICE_INTERFACE ".InterfaceNotFound", "interface",
					"the service is not perfmond: it lacks " },
	[ERROR_METHOD_NOT_FOUND] = { SERVICE_INTERFACE ".MethodNotFound", "method",
				     "the daemon is too old for " },
	[ERROR_METHOD_NOT_IMPLEMENTED] = { SERVICE_INTERFACE ".MethodNotImplemented", "method",
					   "the daemon does not implement " },
	[ERROR_INVALID_PARAMETER] = { SERVICE_INTERFACE ".InvalidParameter", "parameter",
				      "the daemon does not take the parameter " },
	[ERROR_EXPECTED_MORE] = { SERVICE_INTERFACE ".ExpectedMore", NULL,
				  "the answer needs a stream" },
	[ERROR_NOT_FOUND] = { COUNTERS_INTERFACE ".NotFound", "id",
			      "you have no session or result with the id " },
	[ERROR_NO_SUCH_TARGET] = { COUNTERS_INTERFACE ".NoSuchTarget", NULL, NULL },
	[ERROR_NOT_ALLOWED] = { COUNTERS_INTERFACE ".NotAllowed", NULL, NULL },
	[ERROR_METRIC_UNAVAILABLE] = { COUNTERS_INTERFACE ".MetricUnavailable", "metric", NULL },
	[ERROR_QUOTA_EXCEEDED] = { COUNTERS_INTERFACE ".QuotaExceeded", "resource", NULL },
	[ERROR_STORAGE_FAILED] = { COUNTERS_INTERFACE ".StorageFailed", NULL, NULL },
	[ERROR_COUNTING_FAILED] = { COUNTERS_INTERFACE ".CountingFailed", NULL, NULL },
};

static const char *const cause_names[] = {
	[CAUSE_OTHER] = "",
	[CAUSE_NO_HARDWARE] = "noHardwareCounters",
	[CAUSE_PARANOID] = "paranoid",
	[CAUSE_SECCOMP] = "seccomp",
};

struct json_writer varlink_begin_call(struct buffer *out, const char *method, bool more)
{
	struct json_writer w = { .out = out };

	jw_object(&w, NULL);
	jw_string(&w, "method", method);
	if (more)
		jw_bool(&w, "more", true);
	jw_object(&w, "parameters");
	return w;
}

static struct json_writer begin_reply_header(struct buffer *out, bool continues)
{
	struct json_writer w = { .out = out };

	jw_object(&w, NULL);
	if (continues)
		jw_bool(&w, "continues", true);
	return w;
}

static void end_message(struct json_writer *w)
{
	jw_end_object(w);
	buffer_putc(w->out, '\0');
}

struct json_writer varlink_begin_reply(struct buffer *out, bool continues)
{
	struct json_writer w = begin_reply_header(out, continues);

	jw_object(&w, "parameters");
	return w;
}

void varlink_end(struct json_writer *w)
{
	jw_end_object(w);
	end_message(w);
}

void varlink_write_reply(struct buffer *out, bool continues, const char *parameters)
{
	struct json_writer w = begin_reply_header(out, continues);

	jw_raw(&w, "parameters", parameters);
	end_message(&w);
}

void varlink_write_error(struct buffer *out, const struct error *err)
{
	const struct wire_error *row =
		&wire_errors[err->kind == ERROR_LOCAL ? ERROR_COUNTING_FAILED : err->kind];
	struct json_writer w = { .out = out };

	jw_object(&w, NULL);
	jw_string(&w, "error", row->name);
	jw_object(&w, "parameters");
	if (row->subject)
		jw_string(&w, row->subject, err->subject);
	if (err->kind == ERROR_QUOTA_EXCEEDED) {
		jw_uint(&w, "needed", err->needed);
		jw_uint(&w, "limit", err->limit);
	}
	jw_optional_string(&w, "message", err->message);
	jw_optional_string(&w, "remedy", err->remedy);
	jw_optional_string(&w, "cause", cause_names[err->cause]);
	varlink_end(&w);
}

static bool is_listed(const char *names, const char *name)
{
	size_t length = strlen(name);

	while (*names) {
		size_t listed = strcspn(names, " ");

		if (listed == length && memcmp(names, name, length) == 0)
			return true;
		names += listed + (names[listed] == ' ');
	}
	return false;
}

void varlink_check_members(struct json_reader *r, struct json_object *object, const char *names)
{
	if (!object)
		return;
	json_object_object_foreach(object, name, value) {
		(void)value;
		if (!is_listed(names, name))
			jr_fail(r, name, "left out: there is no such parameter");
	}
}

static int parse_message(const char *text, size_t size, size_t max_containers,
			 struct varlink_message *message, struct error *err)
{
	struct json_reader r = { .err = err };

	int status = json_parse(text, size, max_containers, &message->json, err);
	if (status < 0)
		return status;
	message->parameters = jr_object(&r, jr_object(&r, message->json, NULL), "parameters");
	return r.failed ? -EBADMSG : 0;
}

static int hand_over(struct varlink_message *message, struct varlink_message *ret_message)
{
	*ret_message = *message;
	message->json = NULL;
	return 0;
}

int varlink_parse_call(const char *text, size_t size, struct varlink_message *ret_call,
		       struct error *err)
{
	SCOPED(varlink_message) struct varlink_message call = { 0 };
	struct json_reader r = { .err = err };

	int status = parse_message(text, size, MAX_CALL_CONTAINERS, &call, err);
	if (status < 0)
		return status;

	jr_require(&r, call.json, "method");
	call.method = jr_string(&r, call.json, "method");
	call.more = jr_bool(&r, call.json, "more", false);
	call.oneway = jr_bool(&r, call.json, "oneway", false);
	call.upgrade = jr_bool(&r, call.json, "upgrade", false);
	if (call.more + call.oneway + call.upgrade > 1)
		jr_fail(&r, NULL, "at most one of more, oneway and upgrade");
	json_object_object_foreach(call.json, name, value) {
		(void)value;
		/* A name with a dot is some vendor's extension. */
		if (!is_listed("method parameters more oneway upgrade", name) && !strchr(name, '.'))
			jr_fail(&r, name, "left out of a call");
	}
	return r.failed ? -EBADMSG : hand_over(&call, ret_call);
}

static enum error_cause read_cause(const char *name, const char *message)
{
	FOREACH(known, cause_names, name ? ARRAY_SIZE(cause_names) : 0)
		if (streq(*known, name))
			return known - cause_names;
	/* Release 0.1 has no field for it. */
	if (strstr(message, "no hardware counters"))
		return CAUSE_NO_HARDWARE;
	return strstr(message, "kernel.perf_event_paranoid is") ? CAUSE_PARANOID : CAUSE_OTHER;
}

static void read_error(const char *name, struct json_object *parameters, struct error *err)
{
	struct error ignored;
	struct json_reader r = { .err = &ignored };
	const char *message = jr_string(&r, parameters, "message");

	error_fill(err, ERROR_LOCAL, "", "%s", message ?: name);
	FOREACH(row, wire_errors, ARRAY_SIZE(wire_errors)) {
		if (!row->name || !streq(row->name, name))
			continue;

		const char *subject =
			(row->subject ? jr_string(&r, parameters, row->subject) : NULL) ?: "";
		error_fill(err, row - wire_errors, subject, "%s%s", message ?: row->fallback ?: name, message ? "" : subject);
	}
	TEXT_COPY(err->remedy, jr_string(&r, parameters, "remedy") ?: "");
	err->cause = read_cause(jr_string(&r, parameters, "cause"), err->message);
	err->needed = jr_uint(&r, parameters, "needed");
	err->limit = jr_uint(&r, parameters, "limit");
}

int varlink_parse_reply(const char *text, size_t size, struct varlink_message *ret_reply,
			struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_reader r = { .err = err };

	int status = parse_message(text, size, SIZE_MAX, &reply, err);
	if (status < 0)
		return status;

	const char *error = jr_string(&r, reply.json, "error");
	reply.continues = jr_bool(&r, reply.json, "continues", false);
	if (r.failed)
		return -EBADMSG;
	if (error) {
		read_error(error, reply.parameters, err);
		return -EREMOTEIO;
	}
	return hand_over(&reply, ret_reply);
}

const char *varlink_plain_parameters(const char *text, size_t *ret_size)
{
	const char *parameters = text_after(text, "{\"continues\":true,\"parameters\":");

	if (!parameters)
		return NULL;

	const char *end = parameters + text_plain_length(parameters);
	if (*end || end == parameters || end[-1] != '}')
		return NULL;
	*ret_size = end - 1 - parameters;
	return parameters;
}

void varlink_message_clear(struct varlink_message *message)
{
	json_object_put(message->json);
	*message = (struct varlink_message){ 0 };
}
