/*
 * Writes JSON straight into a buffer. json-c would build a tree first, which costs more than
 * reading the counters does, and would let NaN and invalid UTF-8 through.
 *
 * `key` is the member's name inside an object, and NULL anywhere else.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "common/base/buffer.h"
#include "common/base/strv.h"

struct json_writer {
	struct buffer *out;
	bool pretty; /* indent by two spaces */
	FILE *spill; /* if not NULL, `out` is emptied into it whenever it has grown large */
		     /* The rest is private, and starts as zero. */
	unsigned depth;
	bool after_value;
};

void jw_object(struct json_writer *w, const char *key);
void jw_end_object(struct json_writer *w);
void jw_array(struct json_writer *w, const char *key);
void jw_end_array(struct json_writer *w);

/* NULL is null. Invalid UTF-8 becomes U+FFFD, and whatever a terminal acts on is escaped. */
void jw_string(struct json_writer *w, const char *key, const char *text);
/* Writes nothing at all for NULL or an empty string. */
void jw_optional_string(struct json_writer *w, const char *key, const char *text);
void jw_uint(struct json_writer *w, const char *key, uint64_t number);
/* Reads back as the same double. NaN and the infinities are null. */
void jw_double(struct json_writer *w, const char *key, double number);
void jw_bool(struct json_writer *w, const char *key, bool value);
/* These write nothing at all for 0 and for false. */
void jw_optional_uint(struct json_writer *w, const char *key, uint64_t number);
void jw_optional_bool(struct json_writer *w, const char *key, bool value);
/* `json` is one valid JSON value. */
void jw_raw(struct json_writer *w, const char *key, const char *json);
void jw_strv(struct json_writer *w, const char *key, const struct strv *list);
void jw_dict(struct json_writer *w, const char *key, const struct dict *dict);

/* Append a finite number as jw_double writes it, for other formats that need all its digits. */
void json_append_number(struct buffer *out, double number);
