/* The text of a benchmark's commands: parameters in it, and its words. */
#pragma once

#include "common/base/error.h"
#include "common/base/strv.h"

/* Append the words as a POSIX shell would split and unquote them. Nothing is expanded. */
int words_split(const char *text, struct strv *into, struct error *err);
/* The first unquoted word that a shell would take for an operator, or NULL. The caller frees it. */
char *words_find_operator(const char *text);
/* Replace each {KEY}, in one pass: a value is never searched. The caller frees the string. */
char *words_substitute(const char *text, const struct dict *parameters);
