/* A list of strings, and an ordered map of them. Both own copies; zeroed, both are empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/base/macro.h"

struct strv {
	char **items; /* NULL, or ended by a NULL that `n` does not count, as execv wants */
	size_t n;
};

void strv_add(struct strv *list, const char *text);
/* Add the formatted text, unless the list has it already. */
void strv_add_once(struct strv *list, const char *format, ...) PRINTF_LIKE(2);
void strv_extend(struct strv *list, const struct strv *more);
bool strv_contains(const struct strv *list, const char *text);
bool strv_equal(const struct strv *a, const struct strv *b);
void strv_sort(struct strv *list);
/* The caller frees the string. */
char *strv_join(const struct strv *list, const char *separator);
void strv_clear(struct strv *list);

struct dict_entry {
	char *key, *value;
};

struct dict {
	struct dict_entry *items;
	size_t n;
};

/* Add a key, or replace its value. */
void dict_set(struct dict *dict, const char *key, const char *value);
/* NULL if the key is absent. */
const char *dict_get(const struct dict *dict, const char *key);
void dict_extend(struct dict *dict, const struct dict *more);
void dict_clear(struct dict *dict);
