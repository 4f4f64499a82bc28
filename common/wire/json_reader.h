/* Strict JSON on top of json-c, and typed access to what it parsed. */
#pragma once

#include <json-c/json_object.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"
#include "common/base/strv.h"

#define JSON_MAX_DEPTH 32
#define JSON_MAX_KEYS 1024 /* in a map of strings */

#define AUTO_JSON __attribute__((cleanup(json_auto_put)))
static inline void json_auto_put(struct json_object **json)
{
	json_object_put(*json);
}

/*
 * Parse one object or array, as RFC 8259 has it: valid UTF-8, no NaN, no single quotes, no last
 * comma. \u0000 is refused, since it would cut a string short. json-c spends about 1 kB on each
 * object, so at most `max_containers` objects and arrays are taken, and other values in
 * proportion. -EBADMSG or -E2BIG.
 */
int json_parse(const char *text, size_t size, size_t max_containers, struct json_object **ret_json,
	       struct error *err);

/*
 * Reads members, and remembers the first that is wrong as an ERROR_INVALID_PARAMETER, so that a
 * decoder checks `failed` once, at its end. A member that is null counts as absent. Absent or
 * wrong, it gives NULL or the fallback. With a NULL key, `object` itself is read.
 */
struct json_reader {
	struct error *err;
	bool failed;
};

/* Note that member `key` should be `expected`, as in "a string". */
void jr_fail(struct json_reader *r, const char *key, const char *expected);
/* 0, or -EINVAL if anything failed. */
int jr_status(const struct json_reader *r);
bool jr_has(struct json_object *object, const char *key);
/* Fail unless the member is there. Returns whether it is. */
bool jr_require(struct json_reader *r, struct json_object *object, const char *key);

struct json_object *jr_object(struct json_reader *r, struct json_object *object, const char *key);
struct json_object *jr_array(struct json_reader *r, struct json_object *object, const char *key);
/* 0 for NULL. */
size_t jr_length(struct json_object *array);
/* Element i of the array that is member `key`; it must be an object. */
struct json_object *jr_element(struct json_reader *r, struct json_object *array, size_t i,
			       const char *key);
/* The string belongs to the object. */
const char *jr_string(struct json_reader *r, struct json_object *object, const char *key);
/* A whole number from 0 to max. */
int64_t jr_int(struct json_reader *r, struct json_object *object, const char *key, int64_t max,
	       int64_t fallback);
/* A whole number that is not negative; 0 if absent. */
uint64_t jr_uint(struct json_reader *r, struct json_object *object, const char *key);
double jr_double(struct json_reader *r, struct json_object *object, const char *key,
		 double fallback);
bool jr_bool(struct json_reader *r, struct json_object *object, const char *key, bool fallback);
/* The index of the member, which is required, among `names`. */
int jr_enum(struct json_reader *r, struct json_object *object, const char *key,
	    const char *const *names, size_t n_names);
void jr_strv(struct json_reader *r, struct json_object *object, const char *key, struct strv *into);
void jr_dict(struct json_reader *r, struct json_object *object, const char *key, struct dict *into);
