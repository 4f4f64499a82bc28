#include "client/source/daemon/describe.h"

#include <json-c/json.h>
#include <sys/socket.h>

#include "common/base/alloc.h"
#include "common/wire/decode.h"

static void decode_numbers(struct json_reader *r, struct json_object *map, struct metrics *into)
{
	if (!map)
		return;
	json_object_object_foreach(map, key, number)
		if (number)
			metrics_add(into, key, NULL, jr_double(r, map, key, 0));
}

int description_fetch(struct connection *connection, struct description *into, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_reader reader = { .err = err };

	connection_begin(connection, "Describe", false);
	int r = connection_call(connection, &reply, err);
	if (r < 0)
		return r;

	struct json_object *json = reply.parameters;
	jr_require(&reader, json, "host");
	into->host = decode_host(&reader, jr_object(&reader, json, "host"));
	jr_strv(&reader, json, "allowedTargets", &into->allowed_targets);
	decode_numbers(&reader, jr_object(&reader, json, "limits"), &into->limits);
	decode_numbers(&reader, jr_object(&reader, json, "health"), &into->health);
	into->system_wide_group = xstrdup(jr_string(&reader, json, "systemWideGroup"));
	return connection_check_reply(&reader);
}

void description_clear(struct description *description)
{
	host_free(description->host);
	strv_clear(&description->allowed_targets);
	metrics_clear(&description->limits);
	metrics_clear(&description->health);
	free(description->system_wide_group);
	*description = (struct description){ 0 };
}

double description_number(const struct metrics *numbers, const char *key, double fallback)
{
	const struct value *value = metrics_find(numbers, key);

	return value ? value->number : fallback;
}

void connection_limit_wait(struct connection *connection, unsigned seconds)
{
	const struct timeval limit = { .tv_sec = seconds };

	setsockopt(connection_fd(connection), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
}
