#include "common/wire/decode.h"

#include <json-c/json.h>
#include <limits.h>

#include "common/base/alloc.h"
#include "common/base/text.h"

#define MAX_READINGS 64

/* A copy of a string that must be there. Empty after a failure. */
static char *required_string(struct json_reader *r, struct json_object *json, const char *key)
{
	jr_require(r, json, key);
	return xstrdup(jr_string(r, json, key) ?: "");
}

static uint64_t required_uint(struct json_reader *r, struct json_object *json, const char *key)
{
	jr_require(r, json, key);
	return jr_uint(r, json, key);
}

static void decode_readings(struct json_reader *r, struct json_object *json, struct value *value)
{
	struct json_object *array = jr_array(r, json, "readings");

	if (jr_length(array) > MAX_READINGS)
		jr_fail(r, "readings", "at most 64 readings");
	for (size_t i = 0; i < jr_length(array) && !r->failed; i++) {
		struct json_object *item = jr_element(r, array, i, "readings");
		struct pmu_reading *kept = PUSH(value->readings, value->n_readings);

		TEXT_COPY(kept->pmu, jr_string(r, item, "pmu") ?: "");
		kept->reading.count = required_uint(r, item, "count");
		kept->reading.enabled_ns = required_uint(r, item, "enabledNs");
		kept->reading.running_ns = required_uint(r, item, "runningNs");
	}
}

static void decode_sampling(struct json_reader *r, struct json_object *json, struct sampling *into)
{
	struct json_object *bins = jr_array(r, json, "bins");
	struct json_object *samples = jr_array(r, json, "samples");

	for (size_t i = 0; i < jr_length(bins) && !r->failed; i++) {
		struct json_object *bin = jr_element(r, bins, i, "bins");
		const struct histogram *so_far = &into->histogram;
		uint64_t value = required_uint(r, bin, "value");

		if (so_far->n > 0 && value <= so_far->bins[so_far->n - 1].value)
			jr_fail(r, "bins", "in order of rising value");
		histogram_add(&into->histogram, value, required_uint(r, bin, "count"));
	}
	for (size_t i = 0; i < jr_length(samples) && !r->failed; i++) {
		struct json_object *item = jr_element(r, samples, i, "samples");
		struct sample *sample = PUSH(into->samples, into->n_samples);

		sample->time_ns = required_uint(r, item, "timeNs");
		sample->weight = required_uint(r, item, "weight");
	}
	into->lost = jr_uint(r, json, "lostSamples");
	into->throttled = jr_bool(r, json, "throttled", false);
}

static void decode_values(struct json_reader *r, struct json_object *json, const char *key,
			  struct metrics *into);

/* Release 0.1 writes none of these fields, and drops them when it stores: name and reason tell. */
static void decode_meaning(struct json_reader *r, struct json_object *json, struct value *value)
{
	const char *kind = jr_string(r, json, "kind"), *reason = value->reason ?: "";

	/* A kind from a later release is at least not added up. */
	if (kind)
		value->kind = streq(kind, value_kind_names[VALUE_COUNT])     ? VALUE_COUNT
			      : streq(kind, value_kind_names[VALUE_FORMULA]) ? VALUE_FORMULA
									     : VALUE_LEVEL;
	if (jr_has(json, "formula"))
		string_set(&value->formula, jr_string(r, json, "formula"));
	value->higher_is_better = jr_bool(r, json, "higherIsBetter", value->higher_is_better);
	value->is_upper_bound =
		jr_bool(r, json, "upperBound", text_after(reason, REASON_UPPER_BOUND));
	value->is_implausible = jr_bool(r, json, "implausible", streq(reason, REASON_IMPLAUSIBLE));
	value->n_samples = (uint32_t)jr_int(r, json, "sampleCount", UINT32_MAX, 0);
	value->n_runs = (uint32_t)jr_int(r, json, "runCount", UINT32_MAX, 0);
	value->error = jr_double(r, json, "standardError", 0);
	if (value->error < 0)
		jr_fail(r, "standardError", "0 or more");
	decode_values(r, json, "inputs", &value->inputs);
}

/* Most values do, and looking up each of the rare members would be half of their decoding. */
static bool has_only_usual_members(struct json_object *json, const struct value *decoded)
{
	int n_optional = json_object_object_get_ex(json, "value", NULL) + !!decoded->unit[0] +
			 !!decoded->reason + (decoded->n_readings > 0);

	/* The status is required. */
	return json_object_object_length(json) == 1 + n_optional;
}

static void decode_value(struct json_reader *r, struct json_object *json, const char *name,
			 struct metrics *into)
{
	const char *unit = jr_string(r, json, "unit");
	struct value *value = metrics_add(into, name, unit, jr_double(r, json, "value", 0));

	if (unit && !streq(unit, value->unit))
		jr_fail(r, "unit", "at most 31 bytes long");
	value->status = jr_enum(r, json, "status", status_names, ARRAY_SIZE(status_names));
	if (value_is_known(value) != jr_has(json, "value"))
		jr_fail(r, "value",
			"null if, and only if, the status is notCounted or unsupported");
	value->reason = xstrdup(jr_string(r, json, "reason"));
	decode_readings(r, json, value);
	if (!r->failed && has_only_usual_members(json, value))
		json = NULL;
	decode_meaning(r, json, value);
	if (jr_has(json, "bins") || jr_has(json, "samples") || jr_has(json, "lostSamples"))
		decode_sampling(r, json, value_sampling(value));
}

static void decode_values(struct json_reader *r, struct json_object *json, const char *key,
			  struct metrics *into)
{
	struct json_object *map = jr_object(r, json, key);

	if (!map)
		return;
	if (json_object_object_length(map) > JSON_MAX_KEYS) {
		jr_fail(r, key, "a map of at most 1024 metrics");
		return;
	}
	json_object_object_foreach(map, name, value)
		decode_value(r, value, name, into);
}

static void decode_metrics(struct json_reader *r, struct json_object *json, struct metrics *into)
{
	jr_require(r, json, "metrics");
	decode_values(r, json, "metrics", into);
	/* Spare room would be most of a large result's memory. */
	if (into->n > 1)
		into->values = xreallocarray(into->values, into->n, sizeof(*into->values));
}

void decode_parts(struct json_reader *r, struct json_object *json, struct parts *into)
{
	struct json_object *array = jr_array(r, json, "parts");

	for (size_t i = 0; i < jr_length(array) && !r->failed; i++) {
		struct json_object *item = jr_element(r, array, i, "parts");
		struct part *part = parts_add(into, (int)jr_int(r, item, "cpu", INT_MAX, NONE),
					      (int)jr_int(r, item, "thread", INT_MAX, NONE),
					      jr_string(r, item, "name"));

		part->pid = (int)jr_int(r, item, "pid", INT_MAX, 0);
		part->is_function = jr_bool(r, item, "function", false);
		part->group = xstrdup(jr_string(r, item, "group"));
		decode_metrics(r, item, &part->metrics);
	}
}

void decode_interval(struct json_reader *r, struct json_object *json, struct interval *into)
{
	into->start_ns = required_uint(r, json, "startNs");
	into->end_ns = required_uint(r, json, "endNs");
	into->ticks = jr_int(r, json, "ticks", INT64_MAX, 1);
	into->paused_ns = jr_uint(r, json, "pausedNs");
	into->user_only = jr_bool(r, json, "userOnly", false);
	if (into->end_ns < into->start_ns)
		jr_fail(r, "endNs", "startNs or later");
	decode_metrics(r, json, &into->metrics);
	decode_parts(r, json, &into->parts);
}

void decode_intervals(struct json_reader *r, struct json_object *object, struct run *into)
{
	struct json_object *array = jr_array(r, object, "intervals");

	for (size_t i = 0; i < jr_length(array) && !r->failed; i++)
		decode_interval(r, jr_element(r, array, i, "intervals"),
				run_add_interval(into, 0, 0));
}

static void decode_other_work(struct json_reader *r, struct json_object *json,
			      struct other_work *into)
{
	into->cpu_s = jr_double(r, json, "cpuSeconds", 0);
	into->steal_s = jr_double(r, json, "stealSeconds", 0);
	into->cpus = (unsigned)jr_int(r, json, "cpus", INT_MAX, 0);
}

void decode_run(struct json_reader *r, struct json_object *json, struct variant *into)
{
	struct run *run = variant_add_run(
		into, jr_enum(r, json, "end", run_end_names, ARRAY_SIZE(run_end_names)));

	run->started_at = xstrdup(jr_string(r, json, "startedAt"));
	run->exit_code = (int)jr_int(r, json, "exitCode", INT_MAX, NONE);
	run->is_repeated = jr_bool(r, json, "repeated", false);
	run->signal = (int)jr_int(r, json, "signal", INT_MAX, NONE);
	decode_other_work(r, jr_object(r, json, "otherWork"), &run->other_work);
	decode_metrics(r, json, &run->metrics);
	decode_parts(r, json, &run->parts);
	decode_intervals(r, json, run);
}

void decode_runs(struct json_reader *r, struct json_object *object, struct variant *into)
{
	struct json_object *array = jr_array(r, object, "runs");

	for (size_t i = 0; i < jr_length(array) && !r->failed; i++)
		decode_run(r, jr_element(r, array, i, "runs"), into);
}

static void decode_variants(struct json_reader *r, struct json_object *object, struct result *into)
{
	struct json_object *array = jr_array(r, object, "variants");

	jr_require(r, object, "variants");
	for (size_t i = 0; i < jr_length(array) && !r->failed; i++) {
		struct json_object *json = jr_element(r, array, i, "variants");
		struct variant *variant = result_add_variant(into, NULL);

		variant->name = required_string(r, json, "name");
		jr_strv(r, json, "command", &variant->command);
		jr_dict(r, json, "parameters", &variant->parameters);
		variant->counted = xstrdup(jr_string(r, json, "counted"));
		variant->ignore_failure = jr_bool(r, json, "ignoreFailure", false);
		jr_require(r, json, "runs");
		decode_runs(r, json, variant);
	}
}

struct host *decode_host(struct json_reader *r, struct json_object *json)
{
	if (!json)
		return NULL;

	struct host *host = NEW(struct host);
	host->name = required_string(r, json, "name");
	host->kernel = required_string(r, json, "kernel");
	host->cpu_model = required_string(r, json, "cpuModel");
	host->cpu_id = xstrdup(jr_string(r, json, "cpuId"));
	host->cpus = (unsigned)jr_int(r, json, "cpus", INT_MAX, 0);
	host->is_private = jr_bool(r, json, "private", false);
	return host;
}

struct result *decode_result(struct json_reader *r, struct json_object *json)
{
	AUTO(result) struct result *result = NEW(struct result);

	if (required_uint(r, json, "schema") != RESULT_SCHEMA)
		jr_fail(r, "schema", "1; a result from a newer release needs that release");
	result->id = xstrdup(jr_string(r, json, "id"));
	result->origin = jr_enum(r, json, "origin", origin_names, ARRAY_SIZE(origin_names));
	result->created_at = required_string(r, json, "createdAt");
	result->host = decode_host(r, jr_object(r, json, "host"));
	result->user_only = jr_bool(r, json, "userOnly", false);
	jr_dict(r, json, "tags", &result->tags);
	result->against = xstrdup(jr_string(r, json, "against"));
	jr_strv(r, json, "warnings", &result->warnings);
	decode_variants(r, json, result);
	return r->failed ? NULL : STEAL(result);
}

void decode_entries(struct json_reader *r, struct json_object *object, const char *key,
		    struct entries *into)
{
	struct json_object *array = jr_array(r, object, key);

	for (size_t i = 0; i < jr_length(array) && !r->failed; i++) {
		struct json_object *json = jr_element(r, array, i, key);
		struct entry *entry = PUSH(into->items, into->n);

		entry->id = required_string(r, json, "id");
		entry->owner_uid = (uint32_t)jr_int(r, json, "ownerUid", UINT32_MAX, 0);
		entry->created_at = required_string(r, json, "createdAt");
		entry->title = required_string(r, json, "title");
		jr_dict(r, json, "tags", &entry->tags);
		entry->stored_at = xstrdup(jr_string(r, json, "storedAt"));
		entry->state = xstrdup(jr_string(r, json, "state"));
		jr_strv(r, json, "metrics", &entry->metrics);
		entry->lease_s = jr_uint(r, json, "leaseSeconds");
		entry->lease_left_s = jr_uint(r, json, "leaseLeftSeconds");
	}
}
