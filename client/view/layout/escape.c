#include "client/view/layout/escape.h"

#include <locale.h>
#include <wchar.h>

#include "common/base/cleanup.h"
#include "common/base/parse.h"
#include "common/base/text.h"

void escape_terminal(FILE *out, const char *text)
{
	AUTO_FREE char *safe = text[text_plain_length(text)] ? text_escape(text) : NULL;

	fputs(safe ?: text, out);
}

void escape_csv(FILE *out, const char *text)
{
	AUTO_FREE char *safe = text_escape(text);
	char first = safe[strspn(safe, " ")];
	bool quoted = strpbrk(safe, ",;\"");
	double number;

	if (quoted)
		fputc('"', out);
	if (first && strchr("=+-@", first) && parse_double(safe, &number) < 0)
		fputc('\'', out);
	for (const char *c = safe; *c; c++) {
		if (*c == '"')
			fputc('"', out);
		fputc(*c, out);
	}
	if (quoted)
		fputc('"', out);
}

static const char *entity(char c)
{
	return c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : NULL;
}

void escape_markdown(FILE *out, const char *text)
{
	AUTO_FREE char *safe = text_escape(text);

	for (const char *c = safe; *c; c++) {
		if (strchr("\\`*_[]|~#$!@", *c))
			fputc('\\', out);
		if (entity(*c))
			fputs(entity(*c), out);
		else
			fputc(*c, out);
	}
}

void escape_html(FILE *out, const char *text)
{
	AUTO_FREE char *safe = text_escape(text);

	for (const char *c = safe; *c; c++) {
		if (entity(*c))
			fputs(entity(*c), out);
		else if (*c == '"' || *c == '\'')
			fprintf(out, "&#%d;", *c);
		else
			fputc(*c, out);
	}
}

/* Loading the locale costs time at start-up, so it waits for the first character that needs it. */
static size_t character_width(uint32_t code)
{
	static locale_t utf8;

	if (code < 0x300)
		return 1;
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	if (!utf8)
		return 1;

	locale_t previous = uselocale(utf8);
	int width = wcwidth((wchar_t)code);
	uselocale(previous);
	return width < 0 ? 1 : width;
}

size_t escape_width(const char *text)
{
	size_t width = text_plain_length(text);

	for (text += width; *text;) {
		uint32_t code = '?';
		size_t length = utf8_decode(text, strnlen(text, 4), &code);

		width += character_width(code);
		text += length ?: 1;
	}
	return width;
}
