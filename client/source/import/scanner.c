#include "client/source/import/scanner.h"

#include <inttypes.h>
#include <json-c/json_tokener.h>

#include "common/base/parse.h"
#include "common/base/text.h"
#include "common/wire/json_reader.h"

#define MAX_DEPTH 256
#define LONGEST_WORD 400 /* the largest double, written out in full, fits */
#define EXACT_DIGITS 15

static const bool ends_plain_text[256] = { [0 ... 0x1f] = true, ['"'] = true, ['\\'] = true };

void scan_abort(struct scanner *s, int status)
{
	s->status = s->status ?: status;
	s->start = s->next = s->end = s->copied = "";
}

static bool keep_copy(struct scanner *s, const char *end)
{
	buffer_append(s->copy, s->copied, (size_t)(end - s->copied));
	s->copied = end;
	if (s->copy->size > s->copy_limit && s->status == 0)
		scan_abort(s, error_set(s->err, -E2BIG,
					"the value at byte %" PRIu64 " is larger than %zu MiB",
					input_offset(s->input), s->copy_limit >> 20));
	return s->status == 0;
}

/* Replace the bytes at hand, which are all used up. */
static bool refill(struct scanner *s)
{
	if (s->status < 0)
		return false;
	if (s->copy && !keep_copy(s, s->end))
		return false;
	if (s->start)
		input_consume(s->input, s->end - s->start);

	ssize_t n = input_peek(s->input, 1, &s->start, s->err);
	if (n <= 0) {
		scan_abort(s, (int)n);
		return false;
	}
	s->next = s->copied = s->start;
	s->end = s->start + n;
	return true;
}

static int peek_byte(struct scanner *s)
{
	return (s->next && s->next < s->end) || refill(s) ? (unsigned char)*s->next : SCAN_END;
}

int scan_peek_slowly(struct scanner *s)
{
	for (;; s->next++) {
		int c = peek_byte(s);

		if (c != ' ' && c != '\n' && c != '\r' && c != '\t')
			return c;
	}
}

uint64_t scan_offset(const struct scanner *s)
{
	return input_offset(s->input) + (uint64_t)(s->next - s->start);
}

void scan_fail(struct scanner *s, const char *expected)
{
	if (peek_byte(s) == SCAN_END) {
		scan_abort(s, -ENODATA);
		return;
	}
	scan_abort(s, error_set(s->err, -EBADMSG, "expected %s at byte %" PRIu64, expected,
				scan_offset(s)));
}

static inline bool accept(struct scanner *s, char c)
{
	if (scan_peek(s) != c)
		return false;
	s->next++;
	return true;
}

static inline bool expect(struct scanner *s, char c, const char *description)
{
	if (accept(s, c))
		return true;
	scan_fail(s, description);
	return false;
}

static inline const char *end_of_plain_text(const char *text)
{
	while (!ends_plain_text[(unsigned char)*text])
		text++;
	return text;
}

static void keep(struct scanner *s, size_t *used, const char *text, size_t size)
{
	size = MIN(size, SCAN_LONGEST_TEXT + 2 - *used);
	memcpy(s->spare + *used, text, size);
	*used += size;
}

/* Escapes are rare, so json-c undoes them. s->spare holds the opening quote and `size` bytes. */
static struct span unescape(struct scanner *s, size_t size)
{
	memcpy(s->spare + 1 + size, "\"", 2);

	AUTO_JSON struct json_object *json = json_tokener_parse(s->spare);
	if (json) {
		size = MIN(size, (size_t)json_object_get_string_len(json));
		memcpy(s->spare + 1, json_object_get_string(json), size);
	}
	return (struct span){ s->spare + 1, size };
}

/* The rest of a string that has escapes, or goes on beyond the bytes at hand. */
static struct span gather_string(struct scanner *s, bool wanted)
{
	bool has_escapes = false;
	size_t used = 0;

	keep(s, &used, "\"", 1);
	for (int c; (c = peek_byte(s)) != '"';) {
		if (c < ' ') {
			scan_fail(s, "the end of a string");
			return (struct span){ "", 0 };
		}
		if (c == '\\') {
			has_escapes = true;
			keep(s, &used, s->next++, 1);
			if (peek_byte(s) >= ' ')
				keep(s, &used, s->next++, 1);
		}

		const char *stop = end_of_plain_text(s->next);
		keep(s, &used, s->next, stop - s->next);
		s->next = stop;
	}
	s->next++;
	return has_escapes && wanted ? unescape(s, used - 1)
				     : (struct span){ s->spare + 1, used - 1 };
}

static inline struct span read_string(struct scanner *s, bool wanted)
{
	if (!expect(s, '"', "a string"))
		return (struct span){ "", 0 };

	const char *text = s->next, *stop = end_of_plain_text(text);
	if (*stop != '"')
		return gather_string(s, wanted);
	s->next = stop + 1;
	return (struct span){ text, stop - text };
}

struct span scan_string(struct scanner *s)
{
	return read_string(s, true);
}

static inline bool step(struct scanner *s, size_t *index, bool in_object)
{
	char closer = in_object ? '}' : ']';

	if (*index == 0 && !expect(s, in_object ? '{' : '[', in_object ? "an object" : "an array"))
		return false;
	if (accept(s, closer))
		return false;
	if (*index > 0 && !expect(s, ',', in_object ? "',' or '}'" : "',' or ']'"))
		return false;
	++*index;
	return true;
}

bool scan_element(struct scanner *s, size_t *index)
{
	return step(s, index, false);
}

bool scan_member(struct scanner *s, size_t *index, struct span *ret_key)
{
	if (!step(s, index, true))
		return false;

	struct span key = read_string(s, true);
	if (*s->next != ':') {
		/* Looking for the colon may replace the bytes that the key lies in. */
		key.size = MIN(key.size, SCAN_LONGEST_TEXT + 1);
		key.text = memmove(s->spare, key.text, key.size);
	}
	*ret_key = key;
	return expect(s, ':', "':'");
}

static inline bool is_digit(int c)
{
	return c >= '0' && c <= '9';
}

static inline bool ends_value(int c)
{
	return c == ',' || c == ']' || c == '}' || c <= ' ';
}

/* A number or a literal. The input cannot end with it, since it may have lost digits then. */
static bool gather_word(struct scanner *s)
{
	size_t used = 0;
	int c;

	while (!ends_value(c = peek_byte(s)) && used < LONGEST_WORD)
		s->spare[used++] = *s->next++;
	s->spare[used] = '\0';
	if (c == SCAN_END || !ends_value(c))
		scan_fail(s, "the end of a value");
	return s->status == 0;
}

/* The usual case: a short run of digits, and what ends it, among the bytes at hand. */
static inline bool read_digits(struct scanner *s, double *ret_number)
{
	const char *c = s->next;
	uint64_t number = 0;

	for (; is_digit(*c) && c - s->next < EXACT_DIGITS; c++)
		number = 10 * number + (*c - '0');
	if (c == s->next || !*c || !ends_value((unsigned char)*c))
		return false;
	s->next = c;
	*ret_number = (double)(int64_t)number;
	return true;
}

double scan_number(struct scanner *s)
{
	double number = 0;

	scan_peek(s);
	if (!read_digits(s, &number) && gather_word(s) && parse_double(s->spare, &number) < 0)
		scan_fail(s, "a number to end");
	return number;
}

static void skip_word(struct scanner *s)
{
	/* The last three are not JSON, but Python writes and reads them. */
	static const char *const literals[] = { "true", "false",    "null",
						"NaN",  "Infinity", "-Infinity" };
	double number;

	if (read_digits(s, &number) || !gather_word(s))
		return;
	FOREACH(literal, literals, ARRAY_SIZE(literals))
		if (streq(s->spare, *literal))
			return;
	if (parse_double(s->spare, &number) == -EINVAL)
		scan_fail(s, "a value to end");
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static void skip_value(struct scanner *s, unsigned depth)
{
	int c = scan_peek(s);
	size_t index = 0;
	struct span key;

	if (c == '"')
		read_string(s, false);
	else if (c != '{' && c != '[')
		skip_word(s);
	else if (depth == MAX_DEPTH)
		scan_fail(s, "less deeply nested data");
	else
		while (c == '{' ? scan_member(s, &index, &key) : scan_element(s, &index))
			skip_value(s, depth + 1);
}

void scan_skip(struct scanner *s)
{
	skip_value(s, 0);
}

void scan_copy(struct scanner *s, struct buffer *into, size_t limit)
{
	scan_peek(s);
	s->copy = into;
	s->copy_limit = limit;
	s->copied = s->next;
	scan_skip(s);
	keep_copy(s, s->next);
	s->copy = NULL;
}
