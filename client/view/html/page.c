#include "client/view/html/page.h"

#include <stdarg.h>

#include "client/view/html/style.h"
#include "client/view/layout/escape.h"
#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/text.h"

#define LONGEST_TITLE 60
#define LONGEST_UNBROKEN 24 /* of a cell that is aligned left */
#define SECONDS_END 19      /* in 2026-12-25T06:30:00.000Z */

/* The formatted text, from a function whose last named parameter is `format`. */
#define PRINT_ESCAPED(out, format)                                                                 \
	do {                                                                                       \
		va_list args_;                                                                     \
		va_start(args_, format);                                                           \
		print_escaped((out), (format), args_);                                             \
		va_end(args_);                                                                     \
	} while (0)

static void print_escaped(FILE *out, const char *format, va_list args)
{
	AUTO_FREE char *text = NULL;

	if (vasprintf(&text, format, args) < 0)
		abort();
	escape_html(out, text);
}

void page_text(FILE *out, const char *format, ...)
{
	PRINT_ESCAPED(out, format);
}

void page_element(FILE *out, const char *tag, const char *class, const char *format, ...)
{
	if (class && class[0])
		fprintf(out, "<%s class=\"%s\">", tag, class);
	else
		fprintf(out, "<%s>", tag);
	PRINT_ESCAPED(out, format);
	fprintf(out, "</%s>", tag);
}

void page_fold(FILE *out, const char *format, ...)
{
	fputs("\n<details><summary>", out);
	PRINT_ESCAPED(out, format);
	fputs("</summary>", out);
}

void page_fold_end(FILE *out)
{
	fputs("</details>\n", out);
}

void page_begin(FILE *out, const char *kind, const char *title)
{
	fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"/>\n"
	      "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\"/>\n"
	      "<meta http-equiv=\"Content-Security-Policy\" "
	      "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src ",
	      out);
	fprintf(out, "'%s'\"/>\n", html_script_hash);
	page_element(out, "title", NULL, "%s - %s", title, kind);
	fprintf(out, "\n<style>\n%s</style></head>\n<body>", html_style_sheet);
	page_element(out, "div", "kind", "%s", kind);
	page_element(out, "h1", NULL, "%s", title);
}

void page_end(FILE *out)
{
	fputs("\n<footer>Made by perfmonctl " PACKAGE_VERSION "</footer>\n", out);
	fprintf(out, "<script>%s</script></body></html>\n", html_script);
}

const char *class_of_style(enum style style)
{
	static const char *const classes[] = {
		[STYLE_PLAIN] = "",    [STYLE_BOLD] = "bold",      [STYLE_DIM] = "dim",
		[STYLE_GOOD] = "good", [STYLE_DOUBTFUL] = "doubt", [STYLE_BAD] = "bad",
	};

	return classes[style];
}

void page_notices(FILE *out, enum style style, const struct strv *lines)
{
	AUTO_FREE char *class = xasprintf("notice %s", class_of_style(style));

	FOREACH(line, lines->items, lines->n)
		page_element(out, "p", class, "%s", *line);
}

static bool column_is_empty(const struct grid *grid, size_t column)
{
	FOREACH(row, grid->rows + 1, grid->n_rows - 1)
		if (column < row->n && row->cells[column].text[0])
			return false;
	return true;
}

static void print_cell(FILE *out, const struct grid *grid, const struct grid_row *row, size_t i)
{
	const struct grid_cell *cell = i < row->n ? &row->cells[i] : NULL;
	bool is_header = row == grid->rows;
	const char *layout = grid->alignment[MIN(i, strlen(grid->alignment) - 1)] == 'r' ? "r"
			     : i > 0 && (i + 1 == grid->rows[0].n ||
					 (cell && strlen(cell->text) > LONGEST_UNBROKEN))
				     ? "wrap"
				     : "";
	AUTO_FREE char *class =
		xasprintf("%s %s", layout, cell && !is_header ? class_of_style(cell->style) : "");

	page_element(out, is_header ? "th" : "td", text_trim(class), "%s", cell ? cell->text : "");
}

void page_table(FILE *out, const struct grid *grid)
{
	if (grid->n_rows < 2)
		return;

	size_t columns = grid->rows[0].n;
	AUTO_FREE bool *is_empty = xcalloc(columns, sizeof(*is_empty));
	for (size_t i = 0; i < columns; i++)
		is_empty[i] = column_is_empty(grid, i);

	fputs("\n<div class=\"scroll\"><table>", out);
	FOREACH(row, grid->rows, grid->n_rows) {
		fputs("\n<tr>", out);
		for (size_t i = 0; i < columns; i++)
			if (!is_empty[i])
				print_cell(out, grid, row, i);
		fputs("</tr>", out);
	}
	fputs("</table></div>\n", out);
}

char *page_title(const struct result *result)
{
	AUTO_FREE char *title = result_title(result);

	if (result->n_variants > 1 && strlen(title) > LONGEST_TITLE)
		return xasprintf("%zu variants", result->n_variants);
	return STEAL(title);
}

char *page_time(const char *rfc3339)
{
	size_t length = rfc3339 ? strlen(rfc3339) : 0;

	if (length <= SECONDS_END || rfc3339[10] != 'T' || rfc3339[length - 1] != 'Z')
		return xstrdup(rfc3339 ?: "");
	return xasprintf("%.10s %.8s UTC", rfc3339, rfc3339 + 11);
}

char *page_tags(const struct dict *tags)
{
	struct buffer text = { 0 };

	FOREACH(tag, tags->items, tags->n)
		buffer_printf(&text, "%s%s=%s", text.size ? ", " : "", tag->key, tag->value);
	return buffer_steal(&text);
}

static void print_fact(FILE *out, const char *name, const char *text)
{
	if (!text || !text[0])
		return;
	page_element(out, "dt", NULL, "%s", name);
	page_element(out, "dd", NULL, "%s", text);
}

static char *describe_host(const struct host *host)
{
	SCOPED(strv) struct strv words = { 0 };

	if (host && host->name && host->name[0])
		strv_add(&words, host->name);
	if (host && host->cpu_model && host->cpu_model[0])
		strv_add(&words, host->cpu_model);
	if (host && host->cpus > 0)
		strv_add_once(&words, "%u CPU%s", host->cpus, host->cpus == 1 ? "" : "s");
	if (host && host->kernel && host->kernel[0])
		strv_add_once(&words, "Linux %s", host->kernel);
	return strv_join(&words, ", ");
}

void page_facts(FILE *out, const struct result *result)
{
	AUTO_FREE char *time = page_time(result->created_at);
	AUTO_FREE char *host = describe_host(result->host);
	AUTO_FREE char *tags = page_tags(&result->tags);

	fputs("\n<dl>", out);
	print_fact(out, "Result", result->id);
	print_fact(out, result->origin == ORIGIN_IMPORTED ? "Imported" : "Measured", time);
	print_fact(out, "Machine", host);
	print_fact(out, "Counted", result->user_only ? "user mode only" : NULL);
	print_fact(out, "Tags", tags);
	fputs("</dl>\n", out);
}
