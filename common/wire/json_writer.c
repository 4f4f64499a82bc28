#include "common/wire/json_writer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/text.h"

#define SPILL_SIZE 65536

/* Printable ASCII, less the quote and the backslash. */
static const bool is_plain[256] = { [' ' ... '!'] = 1, ['#' ... '['] = 1, [']' ... '~'] = 1 };

/* Append the character at text, which is not plain, and return its length. */
static size_t append_special(struct buffer *out, const char *text)
{
	uint32_t code;
	size_t length = utf8_decode(text, strnlen(text, 4), &code);

	if (length == 0)
		buffer_puts(out, "\\ufffd");
	else if (code == '"' || code == '\\')
		buffer_printf(out, "\\%c", *text);
	else if (code == '\n')
		buffer_puts(out, "\\n");
	else if (unicode_is_control(code))
		buffer_printf(out, "\\u%04x", code);
	else
		buffer_append(out, text, length);
	return MAX(length, 1);
}

static size_t count_plain(const char *text)
{
	size_t n = 0;

	while (is_plain[(unsigned char)text[n]])
		n++;
	return n;
}

static void append_string(struct buffer *out, const char *text)
{
	size_t plain = count_plain(text);
	char *to = buffer_reserve(out, plain + 2);

	/* Nearly always, that is all of it. */
	to[0] = to[plain + 1] = '"';
	memcpy(to + 1, text, plain);
	buffer_commit(out, plain + 1 + !text[plain]);
	if (!text[plain])
		return;

	for (text += plain; *text; text += plain) {
		text += append_special(out, text);
		plain = count_plain(text);
		buffer_append(out, text, plain);
	}
	buffer_putc(out, '"');
}

static void append_digits(struct buffer *out, uint64_t number, size_t at_least)
{
	char digits[20];
	size_t n = 0;

	for (; number > 0 || n < at_least; number /= 10)
		digits[sizeof(digits) - ++n] = (char)('0' + number % 10);
	buffer_append(out, digits + sizeof(digits) - n, n);
}

/* Nearly every number is a count or a whole number of nanoseconds, and needs no printf. */
static bool append_exact(struct buffer *out, double number)
{
	if (number >= 0 && number < 0x1p63 && number == (double)(uint64_t)number) {
		append_digits(out, (uint64_t)number, 1);
		return true;
	}
	if (number < 0 || number >= 1e6)
		return false;

	uint64_t ns = (uint64_t)(number * (double)NS_PER_S + 0.5);
	if (ns_to_s(ns) != number)
		return false;

	uint64_t fraction = ns % NS_PER_S;
	size_t places = 9;
	for (; fraction % 10 == 0; fraction /= 10)
		places--;
	append_digits(out, ns / NS_PER_S, 1);
	buffer_putc(out, '.');
	append_digits(out, fraction, places);
	return true;
}

void json_append_number(struct buffer *out, double number)
{
	char text[32];

	if (append_exact(out, number))
		return;
	for (int digits = 15; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (strtod(text, NULL) == number)
			break;
	}
	buffer_puts(out, text);
}

static void new_line(struct json_writer *w)
{
	buffer_putc(w->out, '\n');
	for (unsigned i = 0; i < w->depth; i++)
		buffer_puts(w->out, "  ");
}

static void begin_value(struct json_writer *w, const char *key)
{
	if (w->after_value && w->depth > 0)
		buffer_putc(w->out, ',');
	if (w->pretty && w->depth > 0)
		new_line(w);
	if (key) {
		append_string(w->out, key);
		buffer_putc(w->out, ':');
		if (w->pretty)
			buffer_putc(w->out, ' ');
	}
	w->after_value = true;
}

static void open_bracket(struct json_writer *w, const char *key, char bracket)
{
	begin_value(w, key);
	buffer_putc(w->out, bracket);
	w->depth++;
	w->after_value = false;
}

static void close_bracket(struct json_writer *w, char bracket)
{
	w->depth--;
	if (w->pretty && w->after_value)
		new_line(w);
	buffer_putc(w->out, bracket);
	w->after_value = true;
	if (w->spill && w->out->size >= SPILL_SIZE) {
		fwrite(w->out->data, 1, w->out->size, w->spill);
		buffer_truncate(w->out, 0);
	}
}

void jw_object(struct json_writer *w, const char *key)
{
	open_bracket(w, key, '{');
}

void jw_end_object(struct json_writer *w)
{
	close_bracket(w, '}');
}

void jw_array(struct json_writer *w, const char *key)
{
	open_bracket(w, key, '[');
}

void jw_end_array(struct json_writer *w)
{
	close_bracket(w, ']');
}

void jw_raw(struct json_writer *w, const char *key, const char *json)
{
	begin_value(w, key);
	buffer_puts(w->out, json);
}

void jw_string(struct json_writer *w, const char *key, const char *text)
{
	begin_value(w, key);
	if (text)
		append_string(w->out, text);
	else
		buffer_puts(w->out, "null");
}

void jw_optional_string(struct json_writer *w, const char *key, const char *text)
{
	if (text && text[0])
		jw_string(w, key, text);
}

void jw_uint(struct json_writer *w, const char *key, uint64_t number)
{
	begin_value(w, key);
	append_digits(w->out, number, 1);
}

void jw_double(struct json_writer *w, const char *key, double number)
{
	begin_value(w, key);
	if (isfinite(number))
		json_append_number(w->out, number);
	else
		buffer_puts(w->out, "null");
}

void jw_bool(struct json_writer *w, const char *key, bool value)
{
	jw_raw(w, key, value ? "true" : "false");
}

void jw_optional_uint(struct json_writer *w, const char *key, uint64_t number)
{
	if (number > 0)
		jw_uint(w, key, number);
}

void jw_optional_bool(struct json_writer *w, const char *key, bool value)
{
	if (value)
		jw_bool(w, key, true);
}

void jw_strv(struct json_writer *w, const char *key, const struct strv *list)
{
	jw_array(w, key);
	FOREACH(item, list->items, list->n)
		jw_string(w, NULL, *item);
	jw_end_array(w);
}

void jw_dict(struct json_writer *w, const char *key, const struct dict *dict)
{
	jw_object(w, key);
	FOREACH(entry, dict->items, dict->n)
		jw_string(w, entry->key, entry->value);
	jw_end_object(w);
}
