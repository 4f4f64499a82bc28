#include "client/source/command/bench/words.h"

#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"

#define BLANKS " \t\n"

static bool is_escape(const char *c, char quote)
{
	return c[0] == '\\' && c[1] && quote != '\'' && (!quote || strchr("$`\"\\\n", c[1]));
}

/* Returns what follows the word, or NULL if a quote is not closed. */
static const char *read_word(const char *c, struct buffer *word)
{
	char quote = 0;

	for (; *c && (quote || !strchr(BLANKS, *c)); c++) {
		if (is_escape(c, quote)) {
			if (*++c != '\n')
				buffer_putc(word, *c);
		} else if (*c == quote) {
			quote = 0;
		} else if (!quote && (*c == '\'' || *c == '"')) {
			quote = *c;
		} else {
			buffer_putc(word, *c);
		}
	}
	return quote ? NULL : c;
}

int words_split(const char *text, struct strv *into, struct error *err)
{
	for (const char *c = text; *(c += strspn(c, BLANKS));) {
		SCOPED(buffer) struct buffer word = { 0 };

		if (*c == '#') {
			c += strcspn(c, "\n");
		} else if (text_after(c, "\\\n")) {
			c += 2;
		} else {
			c = read_word(c, &word);
			if (!c)
				return error_set(err, -EINVAL, "a quote is not closed in: %s",
						 text);
			strv_add(into, word.data ?: "");
		}
	}
	return 0;
}

/* Inside a word, as in a URL or a pattern, these characters are more likely meant as text. */
static bool is_operator(const char *word, const char *end)
{
	const char *after_digits = word + strspn(word, "0123456789");

	return strchr("|&;", *word) || *after_digits == '<' || *after_digits == '>' ||
	       (end[-1] == ';' && end[-2] != '\\');
}

char *words_find_operator(const char *text)
{
	for (const char *c = text; c && *(c += strspn(c, BLANKS)) && *c != '#';) {
		SCOPED(buffer) struct buffer word = { 0 };
		const char *start = c;

		c = read_word(c, &word);
		if (c && is_operator(start, c))
			return xstrndup(start, c - start);
	}
	return NULL;
}

static const struct dict_entry *parameter_at(const char *text, const struct dict *parameters)
{
	if (*text != '{')
		return NULL;
	FOREACH(parameter, parameters->items, parameters->n) {
		const char *rest = text_after(text + 1, parameter->key);

		if (rest && *rest == '}')
			return parameter;
	}
	return NULL;
}

char *words_substitute(const char *text, const struct dict *parameters)
{
	struct buffer out = { 0 };

	while (*text) {
		const struct dict_entry *parameter = parameter_at(text, parameters);

		if (parameter) {
			buffer_puts(&out, parameter->value);
			text += strlen(parameter->key) + strlen("{}");
		} else {
			buffer_putc(&out, *text++);
		}
	}
	return buffer_steal(&out);
}
