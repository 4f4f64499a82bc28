/*
 * JSON into the model. Unknown members are ignored. After a failure, which the reader remembers,
 * the output is half built but safe to free.
 */
#pragma once

#include "common/model/result.h"
#include "common/wire/json_reader.h"

/* NULL after a failure, or if the result has a newer schema. */
struct result *decode_result(struct json_reader *r, struct json_object *json);
void decode_interval(struct json_reader *r, struct json_object *json, struct interval *into);
void decode_run(struct json_reader *r, struct json_object *json, struct variant *into);
/* Append the members "parts", "runs" and "intervals" of `object`, if it has them. */
void decode_parts(struct json_reader *r, struct json_object *json, struct parts *into);
void decode_runs(struct json_reader *r, struct json_object *object, struct variant *into);
void decode_intervals(struct json_reader *r, struct json_object *object, struct run *into);
/* NULL for NULL. */
struct host *decode_host(struct json_reader *r, struct json_object *json);
void decode_entries(struct json_reader *r, struct json_object *object, const char *key,
		    struct entries *into);
