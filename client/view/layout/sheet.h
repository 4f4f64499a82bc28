/* A page of headings, tables and notes that is laid out once, for a terminal or as Markdown. */
#pragma once

#include "client/view/layout/grid.h"

struct sheet {
	const struct view *view;
	bool markdown;
	bool is_dense; /* no blank lines, unless it is Markdown */
	/* The rest is private, and starts as zero. */
	enum {
		SHEET_EMPTY,
		SHEET_AFTER_HEADING,
		SHEET_AFTER_TABLE,
		SHEET_AFTER_NOTE
	} place;
};

/* Each escapes its text. */
void sheet_heading(struct sheet *sheet, const char *format, ...) PRINTF_LIKE(2);
/* A line, or an item of a list. */
void sheet_note(struct sheet *sheet, enum style style, const char *format, ...) PRINTF_LIKE(3);
void sheet_table(struct sheet *sheet, const struct grid *grid);
/* A paragraph of its own. */
void sheet_sentence(struct sheet *sheet, enum style style, const char *text);
/* In Markdown, what is printed between these is folded away under the title. */
void sheet_fold(struct sheet *sheet, const char *title);
void sheet_fold_end(struct sheet *sheet);
