/*
 * The frame of a page, and its text. Whatever is formatted here is escaped; tags and classes are
 * not, and must be literals. The markup is well-formed XML as well as HTML.
 */
#pragma once

#include "client/view/layout/grid.h"

void page_begin(FILE *out, const char *kind, const char *title);
void page_end(FILE *out);

void page_text(FILE *out, const char *format, ...) PRINTF_LIKE(2);
/* `class` may be NULL. */
void page_element(FILE *out, const char *tag, const char *class, const char *format, ...)
	PRINTF_LIKE(4);
/* A box for each line. */
void page_notices(FILE *out, enum style style, const struct strv *lines);
/* Its first row is the header. A last column that is aligned left holds remarks, and wraps. */
void page_table(FILE *out, const struct grid *grid);
/* Where, when and how a result was measured. */
void page_facts(FILE *out, const struct result *result);
/* A section that starts closed. */
void page_fold(FILE *out, const char *format, ...) PRINTF_LIKE(2);
void page_fold_end(FILE *out);

const char *class_of_style(enum style style);
/* The names of the variants, or their number if that would be long. The caller frees it. */
char *page_title(const struct result *result);
/* "2026-12-25 06:30:00 UTC" for one of our own times; any other as it is. The caller frees it. */
char *page_time(const char *rfc3339);
/* "KEY=VALUE, ...". The caller frees it. */
char *page_tags(const struct dict *tags);
