#include "client/view/layout/sheet.h"

#include <stdarg.h>

#include "client/view/layout/escape.h"

static __attribute__((format(printf, 4, 0))) void print_line(const struct sheet *sheet,
							     const char *markup, enum style style,
							     const char *format, va_list arguments)
{
	AUTO_FREE char *text = NULL;

	if (vasprintf(&text, format, arguments) < 0)
		abort();
	if (sheet->markdown) {
		fputs(markup, sheet->view->out);
		escape_markdown(sheet->view->out, text);
	} else {
		style_puts(sheet->view, style, text);
	}
	fputc('\n', sheet->view->out);
}

/* A blank line, unless this is the top, or what follows belongs to what is above. */
static void separate(const struct sheet *sheet, bool belongs)
{
	if (sheet->place != SHEET_EMPTY && !belongs && (sheet->markdown || !sheet->is_dense))
		fputc('\n', sheet->view->out);
}

static bool follows_plain_heading(const struct sheet *sheet)
{
	return sheet->place == SHEET_AFTER_HEADING && !sheet->markdown;
}

void sheet_heading(struct sheet *sheet, const char *format, ...)
{
	va_list arguments;

	separate(sheet, false);
	va_start(arguments, format);
	print_line(sheet, "### ", STYLE_BOLD, format, arguments);
	va_end(arguments);
	sheet->place = SHEET_AFTER_HEADING;
}

void sheet_note(struct sheet *sheet, enum style style, const char *format, ...)
{
	va_list arguments;

	separate(sheet, sheet->place == SHEET_AFTER_NOTE || follows_plain_heading(sheet));
	va_start(arguments, format);
	print_line(sheet, "- ", style, format, arguments);
	va_end(arguments);
	sheet->place = SHEET_AFTER_NOTE;
}

void sheet_table(struct sheet *sheet, const struct grid *grid)
{
	separate(sheet, follows_plain_heading(sheet));
	if (sheet->markdown)
		grid_print_markdown(grid, sheet->view->out);
	else
		grid_print(grid, sheet->view);
	sheet->place = SHEET_AFTER_TABLE;
}

void sheet_sentence(struct sheet *sheet, enum style style, const char *text)
{
	separate(sheet, false);
	if (sheet->markdown)
		escape_markdown(sheet->view->out, text);
	else
		style_puts(sheet->view, style, text);
	fputc('\n', sheet->view->out);
	sheet->place = SHEET_AFTER_TABLE;
}

void sheet_fold(struct sheet *sheet, const char *title)
{
	if (!sheet->markdown)
		return;
	separate(sheet, false);
	fputs("<details><summary>", sheet->view->out);
	escape_html(sheet->view->out, title);
	fputs("</summary>\n", sheet->view->out);
	sheet->place = SHEET_AFTER_TABLE;
}

void sheet_fold_end(struct sheet *sheet)
{
	if (!sheet->markdown)
		return;
	fputs("\n</details>\n", sheet->view->out);
	sheet->place = SHEET_AFTER_TABLE;
}
