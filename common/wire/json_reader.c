#include "common/wire/json_reader.h"

#include <json-c/json.h>
#include <limits.h>
#include <math.h>

#include "common/base/text.h"

#define VALUES_PER_CONTAINER 16 /* that take as much memory as an object */
#define FEW_CONTAINERS 4096

struct scan {
	const char *at, *end;
	size_t containers, commas;
	const char *fault;
};

static void scan_string(struct scan *s)
{
	for (s->at++; s->at < s->end && *s->at != '"';) {
		size_t left = s->end - s->at, length = 1;
		uint32_t code;

		if (*s->at == '\\') {
			length = MIN(left, 2);
			if (left >= 6 && memcmp(s->at, "\\u0000", 6) == 0)
				s->fault = "a NUL in a string";
		} else if ((unsigned char)*s->at < ' ') {
			s->fault = "a control character in a string";
		} else if ((unsigned char)*s->at >= 0x80) {
			length = utf8_decode(s->at, left, &code);
			if (length == 0)
				s->fault = "invalid UTF-8";
		}
		if (s->fault)
			return;
		s->at += length;
	}
	s->at += s->at < s->end;
}

static bool skip_one_of(struct scan *s, char a, char b)
{
	bool found = s->at < s->end && (*s->at == a || *s->at == b);

	s->at += found;
	return found;
}

static size_t skip_digits(struct scan *s)
{
	const char *start = s->at;

	while (s->at < s->end && *s->at >= '0' && *s->at <= '9')
		s->at++;
	return s->at - start;
}

static void scan_number(struct scan *s)
{
	skip_one_of(s, '-', '-');
	const char *first = s->at;
	size_t digits = skip_digits(s);
	bool valid = digits == 1 || (digits > 1 && *first != '0');

	if (skip_one_of(s, '.', '.'))
		valid &= skip_digits(s) > 0;
	if (skip_one_of(s, 'e', 'E')) {
		skip_one_of(s, '+', '-');
		valid &= skip_digits(s) > 0;
	}
	if (!valid)
		s->fault = "a malformed number";
}

static void scan_word(struct scan *s)
{
	static const char *const words[] = { "true", "false", "null" };

	FOREACH(word, words, ARRAY_SIZE(words)) {
		size_t length = strlen(*word);

		if ((size_t)(s->end - s->at) >= length && memcmp(s->at, *word, length) == 0) {
			s->at += length;
			return;
		}
	}
	s->fault = "an unexpected character";
}

/* Check the tokens, some of which json-c takes too freely even when strict. It checks the grammar.
 */
static void scan_tokens(struct scan *s)
{
	while (s->at < s->end && !s->fault) {
		switch (*s->at) {
		case '"':
			scan_string(s);
			break;
		case '-':
		case '0' ... '9':
			scan_number(s);
			break;
		case '{':
		case '[':
			s->containers++;
			s->at++;
			break;
		case ',':
			s->commas++;
			s->at++;
			break;
		case '}':
		case ']':
		case ':':
		case ' ':
		case '\t':
		case '\r':
		case '\n':
			s->at++;
			break;
		default:
			scan_word(s);
		}
	}
}

static int syntax_error(const char *text, size_t offset, const char *fault, struct error *err)
{
	size_t line = 1;

	for (size_t i = 0; i < offset; i++)
		line += text[i] == '\n';
	return error_set(err, -EBADMSG, "invalid JSON on line %zu: %s", line, fault);
}

int json_parse(const char *text, size_t size, size_t max_containers, struct json_object **ret_json,
	       struct error *err)
{
	struct scan scan = { .at = text, .end = text + size };

	if (size > INT_MAX)
		return error_set(err, -E2BIG, "the JSON is larger than 2 GiB");
	scan_tokens(&scan);
	if (scan.fault)
		return syntax_error(text, scan.at - text, scan.fault, err);
	if (scan.containers > max_containers)
		return error_set(err, -E2BIG,
				 "the JSON has %zu objects and arrays; the limit is %zu",
				 scan.containers, max_containers);

	if (scan.commas / VALUES_PER_CONTAINER > MAX(max_containers, FEW_CONTAINERS))
		return error_set(err, -E2BIG, "the JSON has too many values: %zu", scan.commas + 1);

	struct json_tokener *tokener = json_tokener_new_ex(JSON_MAX_DEPTH);
	if (!tokener)
		return error_set(err, -ENOMEM, "out of memory");
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	struct json_object *json = json_tokener_parse_ex(tokener, text, (int)size);
	enum json_tokener_error fault = json_tokener_get_error(tokener);
	size_t offset = MIN(json_tokener_get_parse_end(tokener), size);
	json_tokener_free(tokener);

	if (fault == json_tokener_continue)
		return syntax_error(text, offset, "it ends too soon", err);
	if (fault != json_tokener_success)
		return syntax_error(text, offset, json_tokener_error_desc(fault), err);
	if (scan.containers == 0) {
		json_object_put(json);
		return syntax_error(text, 0, "expected an object or an array", err);
	}
	*ret_json = json;
	return 0;
}

void jr_fail(struct json_reader *r, const char *key, const char *expected)
{
	if (r->failed)
		return;
	r->failed = true;
	if (key)
		error_fill(r->err, ERROR_INVALID_PARAMETER, key, "\"%s\" must be %s", key,
			   expected);
	else
		error_fill(r->err, ERROR_INVALID_PARAMETER, "", "expected %s", expected);
}

int jr_status(const struct json_reader *r)
{
	return r->failed ? -EINVAL : 0;
}

static struct json_object *member(struct json_object *object, const char *key)
{
	return key ? json_object_object_get(object, key) : object;
}

static struct json_object *typed(struct json_reader *r, struct json_object *object, const char *key,
				 enum json_type type, const char *expected)
{
	struct json_object *json = member(object, key);

	if (!json || json_object_is_type(json, type))
		return json;
	jr_fail(r, key, expected);
	return NULL;
}

bool jr_has(struct json_object *object, const char *key)
{
	return member(object, key) != NULL;
}

bool jr_require(struct json_reader *r, struct json_object *object, const char *key)
{
	bool present = jr_has(object, key);

	if (!present)
		jr_fail(r, key, "given");
	return present;
}

struct json_object *jr_object(struct json_reader *r, struct json_object *object, const char *key)
{
	return typed(r, object, key, json_type_object, "an object");
}

struct json_object *jr_array(struct json_reader *r, struct json_object *object, const char *key)
{
	return typed(r, object, key, json_type_array, "an array");
}

size_t jr_length(struct json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

struct json_object *jr_element(struct json_reader *r, struct json_object *array, size_t i,
			       const char *key)
{
	struct json_object *element = json_object_array_get_idx(array, i);

	if (json_object_is_type(element, json_type_object))
		return element;
	jr_fail(r, key, "an array of objects");
	return NULL;
}

const char *jr_string(struct json_reader *r, struct json_object *object, const char *key)
{
	return json_object_get_string(typed(r, object, key, json_type_string, "a string"));
}

/* json-c clamps an integer that does not fit, so the ends of the range may be anything. */
static bool is_clamped(int64_t number)
{
	return number == INT64_MAX || number == INT64_MIN;
}

int64_t jr_int(struct json_reader *r, struct json_object *object, const char *key, int64_t max,
	       int64_t fallback)
{
	struct json_object *json = typed(r, object, key, json_type_int, "a whole number");
	if (!json)
		return fallback;

	int64_t number = json_object_get_int64(json);
	if (number >= 0 && number <= max && !is_clamped(number))
		return number;
	jr_fail(r, key, number < 0 ? "0 or more" : "a smaller number");
	return fallback;
}

uint64_t jr_uint(struct json_reader *r, struct json_object *object, const char *key)
{
	return jr_int(r, object, key, INT64_MAX, 0);
}

double jr_double(struct json_reader *r, struct json_object *object, const char *key,
		 double fallback)
{
	struct json_object *json = member(object, key);

	if (!json)
		return fallback;
	if (json_object_is_type(json, json_type_int)
		    ? !is_clamped(json_object_get_int64(json))
		    : json_object_is_type(json, json_type_double) &&
			      isfinite(json_object_get_double(json)))
		return json_object_get_double(json);
	jr_fail(r, key, "a number in range");
	return fallback;
}

bool jr_bool(struct json_reader *r, struct json_object *object, const char *key, bool fallback)
{
	struct json_object *json = typed(r, object, key, json_type_boolean, "true or false");

	return json ? json_object_get_boolean(json) : fallback;
}

int jr_enum(struct json_reader *r, struct json_object *object, const char *key,
	    const char *const *names, size_t n_names)
{
	const char *name = jr_string(r, object, key);

	for (size_t i = 0; name && i < n_names; i++)
		if (streq(name, names[i]))
			return (int)i;
	jr_fail(r, key, "one of the names that the interface lists");
	return 0;
}

void jr_strv(struct json_reader *r, struct json_object *object, const char *key, struct strv *into)
{
	struct json_object *array = jr_array(r, object, key);

	for (size_t i = 0; i < jr_length(array); i++) {
		struct json_object *item = json_object_array_get_idx(array, i);

		if (!json_object_is_type(item, json_type_string)) {
			jr_fail(r, key, "an array of strings");
			return;
		}
		strv_add(into, json_object_get_string(item));
	}
}

void jr_dict(struct json_reader *r, struct json_object *object, const char *key, struct dict *into)
{
	struct json_object *map = jr_object(r, object, key);

	if (!map)
		return;
	if (json_object_object_length(map) > JSON_MAX_KEYS) {
		jr_fail(r, key, "a map of at most 1024 keys");
		return;
	}
	json_object_object_foreach(map, name, item) {
		if (!json_object_is_type(item, json_type_string)) {
			jr_fail(r, key, "a map of strings");
			return;
		}
		dict_set(into, name, json_object_get_string(item));
	}
}
