#include "client/source/daemon/describe.h"

#include <json-c/json.h>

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

static void decode_pmus(struct json_reader *r, struct json_object *array, struct description *into)
{
	for (size_t i = 0; i < jr_length(array); i++) {
		struct json_object *json = jr_element(r, array, i, "pmus");

		*PUSH(into->pmus, into->n_pmus) = (struct described_pmu){
			.name = xstrdup(jr_string(r, json, "name") ?: ""),
			.cpus = xstrdup(jr_string(r, json, "cpus")),
			.cpu_id = xstrdup(jr_string(r, json, "cpuId")),
			.topdown = xstrdup(jr_string(r, json, "topdown")),
			.is_core = jr_bool(r, json, "core", false),
			.type = (unsigned)jr_int(r, json, "type", UINT32_MAX, 0),
			.counters = (unsigned)jr_int(r, json, "counters", UINT32_MAX, 0),
		};
	}
}

int description_fetch(struct connection *connection, struct description *into, struct error *err)
{
	return description_ask(connection, err) ?: description_receive(connection, into, err);
}

int description_ask(struct connection *connection, struct error *err)
{
	connection_begin_call(connection, "Describe", false);
	return connection_send_call(connection, -1, err);
}

int description_receive(struct connection *connection, struct description *into, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_reader reader = { .err = err };

	int r = connection_receive(connection, &reply, err);
	if (r < 0)
		return r;

	struct json_object *json = reply.parameters;
	jr_require(&reader, json, "host");
	into->host = decode_host(&reader, jr_object(&reader, json, "host"));
	jr_strv(&reader, json, "allowedTargets", &into->allowed_targets);
	decode_numbers(&reader, jr_object(&reader, json, "limits"), &into->limits);
	decode_numbers(&reader, jr_object(&reader, json, "health"), &into->health);
	decode_numbers(&reader, jr_object(&reader, json, "constants"), &into->constants);
	into->system_wide_group = xstrdup(jr_string(&reader, json, "systemWideGroup"));
	decode_pmus(&reader, jr_array(&reader, json, "pmus"), into);
	return connection_check_reply(&reader);
}

void description_clear(struct description *description)
{
	host_free(description->host);
	strv_clear(&description->allowed_targets);
	metrics_clear(&description->limits);
	metrics_clear(&description->health);
	metrics_clear(&description->constants);
	free(description->system_wide_group);
	FOREACH(pmu, description->pmus, description->n_pmus) {
		free(pmu->name);
		free(pmu->cpus);
		free(pmu->cpu_id);
		free(pmu->topdown);
	}
	free(description->pmus);
	*description = (struct description){ 0 };
}

double description_number(const struct metrics *numbers, const char *key, double fallback)
{
	const struct value *value = metrics_find(numbers, key);

	return value ? value->number : fallback;
}

int usage_fetch(struct connection *connection, struct usage *into, struct error *err)
{
	SCOPED(varlink_message) struct varlink_message reply = { 0 };
	struct json_reader reader = { .err = err };

	connection_begin_call(connection, "ListUsage", false);
	int r = connection_call(connection, &reply, err);
	if (r < 0)
		return r;

	struct json_object *users = jr_array(&reader, reply.parameters, "users");
	for (size_t i = 0; i < jr_length(users); i++) {
		struct json_object *json = jr_element(&reader, users, i, "users");
		struct user_usage *user = PUSH(into->users, into->n_users);

		user->uid = (uint32_t)jr_int(&reader, json, "uid", UINT32_MAX, 0);
		decode_numbers(&reader, jr_object(&reader, json, "used"), &user->used);
	}
	decode_numbers(&reader, jr_object(&reader, reply.parameters, "all"), &into->all);
	into->turns_waiting = jr_uint(&reader, reply.parameters, "turnsWaiting");
	return connection_check_reply(&reader);
}

void usage_clear(struct usage *usage)
{
	FOREACH(user, usage->users, usage->n_users)
		metrics_clear(&user->used);
	free(usage->users);
	metrics_clear(&usage->all);
}
