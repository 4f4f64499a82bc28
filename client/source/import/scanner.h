/*
 * JSON, read piece by piece in constant memory. json-c would build a tree of the whole document,
 * and a trace can be gigabytes on one line.
 *
 * The first failure sticks: from then on nothing is read, and loops over members end.
 */
#pragma once

#include "client/source/import/input.h"

#define SCAN_END (-1)
#define SCAN_LONGEST_TEXT 1024

/* Not terminated. It lasts until the next call; past SCAN_LONGEST_TEXT it may be cut. */
struct span {
	const char *text;
	size_t size;
};

/* Set `input` and `err`, and leave the rest zero. */
struct scanner {
	struct input *input;
	struct error *err;
	int status; /* 0; -ENODATA if the input ended too soon; else err is filled */

	const char *start, *next, *end; /* the bytes at hand, which a NUL follows */
	char spare[SCAN_LONGEST_TEXT + 4];

	/* During scan_copy. */
	struct buffer *copy;
	const char *copied; /* up to here */
	size_t copy_limit;
};

int scan_peek_slowly(struct scanner *s);

/* The next character that is not white space, which stays unread, or SCAN_END. */
static inline int scan_peek(struct scanner *s)
{
	return s->next && (unsigned char)*s->next > ' ' ? (unsigned char)*s->next
							: scan_peek_slowly(s);
}

/* How many bytes of the input have been read. */
uint64_t scan_offset(const struct scanner *s);
/* Note that `expected`, as in "a number", is not what comes next. */
void scan_fail(struct scanner *s, const char *expected);
/* Stop with a failure that the caller has described. */
void scan_abort(struct scanner *s, int status);

/*
 * Go to the next value of an object or an array, or past its end, which gives false. *index starts
 * as 0, before the opening bracket, and counts the values. The caller then reads or skips each.
 */
bool scan_member(struct scanner *s, size_t *index, struct span *ret_key);
bool scan_element(struct scanner *s, size_t *index);

/* 0 on failure. */
double scan_number(struct scanner *s);
/* Empty on failure. */
struct span scan_string(struct scanner *s);
/* Pass over a value of any kind, checking its syntax. */
void scan_skip(struct scanner *s);
/* The same, appending its text. It fails once `into` has more than `limit` bytes. */
void scan_copy(struct scanner *s, struct buffer *into, size_t limit);

static inline bool span_is(struct span span, const char *text)
{
	return span.size == strlen(text) && memcmp(span.text, text, span.size) == 0;
}
