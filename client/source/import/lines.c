#include "client/source/import/lines.h"

#include "common/base/text.h"

#define LONGEST_LINE ((size_t)1 << 20)
#define MAX_DIGITS 20

int lines_next(struct lines *lines, struct error *err)
{
	int r;

	do {
		r = input_read_line(lines->input, LONGEST_LINE, &lines->line, err);
		lines->number++;
	} while (r > 0 && strspn(lines->line.data, " \t\r") == lines->line.size);
	lines->is_cut = r == INPUT_LINE_UNENDED;
	return MIN(r, 1);
}

void lines_plain_spaces(struct lines *lines)
{
	char *to = lines->line.data;

	for (const char *c = to; *c;) {
		const char *rest = text_after(c, "\u00a0")   ?: text_after(c, "\u202f")
							     ?: text_after(c, "\u2009");

		*to++ = (char)(rest ? ' ' : *c);
		c = rest ?: c + 1;
	}
	buffer_truncate(&lines->line, (size_t)(to - lines->line.data));
}

void lines_pass_over(struct lines *lines)
{
	if (lines->n_foreign++ == 0)
		lines->first_foreign = lines->number;
}

void lines_warn(const struct lines *lines, const char *ours, struct strv *warnings)
{
	if (lines->n_foreign > 0)
		strv_add_once(
			warnings,
			"%s: text other than %s was passed over in %zu line%s, from line %zu on",
			input_name(lines->input), ours, lines->n_foreign,
			lines->n_foreign == 1 ? "" : "s", lines->first_foreign);
}

void lines_clear(struct lines *lines)
{
	buffer_clear(&lines->line);
}

const char *number_scan(const char *at, const char *marks, double *ret_number)
{
	char copy[2 * MAX_DIGITS + 2];
	size_t whole = at ? strspn(at, DIGITS) : 0;

	if (whole == 0 || whole > MAX_DIGITS)
		return NULL;

	size_t decimals =
		at[whole] && strchr(marks, at[whole]) ? strspn(at + whole + 1, DIGITS) : 0;
	size_t length = whole + (decimals ? decimals + 1 : 0);
	if (decimals > MAX_DIGITS)
		return NULL;
	memcpy(copy, at, length);
	copy[whole] = '.';
	copy[length] = '\0';
	*ret_number = strtod(copy, NULL);
	return *ret_number < LARGEST_NUMBER ? at + length : NULL;
}
