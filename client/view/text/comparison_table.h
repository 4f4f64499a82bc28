/* A comparison for people. */
#pragma once

#include "client/analysis/comparison.h"
#include "client/view/layout/sheet.h"

/* Markdown is read far from stderr, so it has the warnings and problems too. */
int comparison_print(struct view *view, const void *comparison, struct error *err);
/* A line for each gate of each pair. */
void comparison_print_judgements(struct sheet *sheet, const struct comparison *comparison);
/* "NAME: " if there are several pairs, and then the sentence. The caller frees it. */
char *comparison_describe_judgement(const struct comparison *comparison, const struct pair *pair,
				    const struct judgement *judgement);
