#include "common/base/strv.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/text.h"

void strv_add(struct strv *list, const char *text)
{
	size_t slots = list->items ? list->n + 1 : 0;

	while (!list->items || slots < list->n + 2)
		*PUSH(list->items, slots) = NULL;
	list->items[list->n++] = xstrdup(text);
}

void strv_add_once(struct strv *list, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (!strv_contains(list, text))
		strv_add(list, text);
}

void strv_extend(struct strv *list, const struct strv *more)
{
	FOREACH(item, more->items, more->n)
		strv_add(list, *item);
}

bool strv_contains(const struct strv *list, const char *text)
{
	FOREACH(item, list->items, list->n)
		if (streq(*item, text))
			return true;
	return false;
}

bool strv_equal(const struct strv *a, const struct strv *b)
{
	bool equal = a->n == b->n;

	for (size_t i = 0; equal && i < a->n; i++)
		equal = streq(a->items[i], b->items[i]);
	return equal;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strv_sort(struct strv *list)
{
	if (list->n > 1)
		qsort(list->items, list->n, sizeof(char *), compare_strings);
}

char *strv_join(const struct strv *list, const char *separator)
{
	struct buffer joined = { 0 };

	for (size_t i = 0; i < list->n; i++) {
		buffer_puts(&joined, i > 0 ? separator : "");
		buffer_puts(&joined, list->items[i]);
	}
	return buffer_steal(&joined);
}

void strv_clear(struct strv *list)
{
	FOREACH(item, list->items, list->n)
		free(*item);
	free(list->items);
	*list = (struct strv){ 0 };
}

static struct dict_entry *dict_find(const struct dict *dict, const char *key)
{
	FOREACH(entry, dict->items, dict->n)
		if (streq(entry->key, key))
			return entry;
	return NULL;
}

void dict_set(struct dict *dict, const char *key, const char *value)
{
	struct dict_entry *entry = dict_find(dict, key);

	if (!entry) {
		entry = PUSH(dict->items, dict->n);
		entry->key = xstrdup(key);
	}
	string_set(&entry->value, value);
}

const char *dict_get(const struct dict *dict, const char *key)
{
	const struct dict_entry *entry = dict_find(dict, key);

	return entry ? entry->value : NULL;
}

void dict_extend(struct dict *dict, const struct dict *more)
{
	FOREACH(entry, more->items, more->n)
		dict_set(dict, entry->key, entry->value);
}

void dict_clear(struct dict *dict)
{
	FOREACH(entry, dict->items, dict->n) {
		free(entry->key);
		free(entry->value);
	}
	free(dict->items);
	*dict = (struct dict){ 0 };
}
