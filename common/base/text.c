#include "common/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "common/base/alloc.h"

#define ESCAPE_LENGTH 4 /* \xNN */
#define LONGEST_SUGGESTION 96

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

char *text_trim(char *text)
{
	static const char space[] = " \t\r\n";

	text += strspn(text, space);
	size_t length = strlen(text);
	while (length > 0 && strchr(space, text[length - 1]))
		length--;
	text[length] = '\0';
	return text;
}

void text_copy(char *to, size_t size, const char *from)
{
	size_t length = strnlen(from, size - 1);

	memmove(to, from, length);
	to[length] = '\0';
}

size_t utf8_decode(const char *text, size_t size, uint32_t *ret_code)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	if (size == 0)
		return 0;
	if (bytes[0] < 0x80) {
		*ret_code = bytes[0];
		return 1;
	}
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;

	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if (i >= size || (bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	*ret_code = code;
	return length;
}

bool unicode_is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

size_t text_plain_length(const char *text)
{
	size_t length = 0;

	while (text[length] >= ' ' && text[length] <= '~')
		length++;
	return length;
}

void text_escape_into(char *to, size_t size, const char *text)
{
	const char *end = text + strlen(text);
	size_t used = 0;

	while (text < end && used + ESCAPE_LENGTH < size) {
		uint32_t code;
		size_t length = utf8_decode(text, end - text, &code);

		if (length > 0 && !unicode_is_control(code)) {
			memcpy(to + used, text, length);
			used += length;
			text += length;
		} else {
			used += snprintf(to + used, size - used, "\\x%02x", (unsigned char)*text++);
		}
	}
	to[used] = '\0';
}

char *text_escape(const char *text)
{
	size_t size = strlen(text) * ESCAPE_LENGTH + 1;
	char *safe = xcalloc(size, 1);

	text_escape_into(safe, size, text);
	return safe;
}

int text_check_start(const char *start, size_t size, const char **ret_problem)
{
	const char *cr = memchr(start, '\r', size);

	if (size >= 2 && (memcmp(start, "\xff\xfe", 2) == 0 || memcmp(start, "\xfe\xff", 2) == 0)) {
		*ret_problem = "it is UTF-16 text; convert it with: iconv -f UTF-16 -t UTF-8";
		return -EILSEQ;
	}
	if (cr && cr + 1 < start + size && !memchr(start, '\n', size) &&
	    !memchr(start, '\0', size)) {
		*ret_problem = "its lines end in CR alone; convert it with: tr '\\r' '\\n'";
		return -EILSEQ;
	}
	return size >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned char cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = i + j;
				continue;
			}
			int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t typed = strlen(suggestion->word), offered = strlen(candidate);
	size_t tolerance = 1 + typed / 4;

	if (MAX(typed, offered) > LONGEST_SUGGESTION ||
	    MAX(typed, offered) - MIN(typed, offered) > tolerance)
		return;

	size_t distance = edit_distance(suggestion->word, typed, candidate, offered);
	if (distance <= tolerance && (!suggestion->best[0] || distance < suggestion->distance)) {
		TEXT_COPY(suggestion->best, candidate);
		suggestion->distance = distance;
	}
}
