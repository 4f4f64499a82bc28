/* Strings, and the rules that keep outside text harmless. None of it depends on the locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline bool streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* What follows the prefix, or NULL if text does not start with it. */
const char *text_after(const char *text, const char *prefix);
/* Cut white space off both ends, in place. */
char *text_trim(char *text);

/* Copy as much as fits, always terminated. */
void text_copy(char *to, size_t size, const char *from);
#define TEXT_COPY(array, from) text_copy((array), sizeof(array), (from))

/* The length of the valid UTF-8 sequence at the start of text[0..size), or 0 if there is none. */
size_t utf8_decode(const char *text, size_t size, uint32_t *ret_code);
/* Whether a terminal would act on this character: C0, DEL, C1 and the bidirectional overrides. */
bool unicode_is_control(uint32_t code);

/* How much printable ASCII it starts with. That needs no escape, and is one column a byte. */
size_t text_plain_length(const char *text);
/* A copy for a terminal: control characters and invalid UTF-8 become \xNN. The caller frees it. */
char *text_escape(const char *text);
void text_escape_into(char *to, size_t size, const char *text);

/*
 * Look at the start of a text file. Returns the length of its byte-order mark, which is to be
 * skipped, or -EILSEQ if it is UTF-16 or its lines end in CR alone; *ret_problem then says which,
 * and what to do.
 */
int text_check_start(const char *start, size_t size, const char **ret_problem);

/* Finds the candidate nearest to a mistyped word, for "did you mean". */
struct suggestion {
	const char *word;
	char best[128]; /* empty while nothing is near enough */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
