#include "client/view/text/findings.h"

#include "client/view/layout/grid.h"
#include "common/wire/json_writer.h"

#define SEVERITY_WIDTH 9
#define CHECK_WIDTH 14
#define MARGIN (SEVERITY_WIDTH + CHECK_WIDTH)
#define NARROWEST_TEXT 30

static const enum style styles[] = {
	[SEVERITY_OK] = STYLE_GOOD,
	[SEVERITY_UNKNOWN] = STYLE_DIM,
	[SEVERITY_WARNING] = STYLE_DOUBTFUL,
	[SEVERITY_PROBLEM] = STYLE_BAD,
};

/* Print from column `margin` to the end of the line, and on a terminal wrap at spaces. */
static void print_wrapped(const struct view *view, unsigned margin, const char *text)
{
	size_t room = view->columns >= margin + NARROWEST_TEXT ? view->columns - margin : SIZE_MAX;

	while (strlen(text) > room) {
		const char *space = memrchr(text, ' ', room + 1) ?: strchr(text, ' ');

		if (!space)
			break;
		style_print(view, STYLE_PLAIN, "%.*s", (int)(space - text), text);
		fprintf(view->out, "\n%*s", (int)margin, "");
		text = space + 1;
	}
	style_puts(view, STYLE_PLAIN, text);
	fputc('\n', view->out);
}

static int print_findings_table(struct view *view, const void *report, struct error *err)
{
	const struct findings *findings = report;
	size_t problems = findings_count(findings, SEVERITY_PROBLEM);
	size_t warnings = findings_count(findings, SEVERITY_WARNING);

	FOREACH(finding, findings->items, findings->n) {
		style_print(view, styles[finding->severity], "%-*s", SEVERITY_WIDTH,
			    severity_names[finding->severity]);
		style_print(view, STYLE_BOLD, "%-*s", CHECK_WIDTH, finding->check);
		print_wrapped(view, MARGIN, finding->message);
		if (finding->remedy) {
			style_print(view, STYLE_DIM, "%*s-> ", MARGIN, "");
			print_wrapped(view, MARGIN + 3, finding->remedy);
		}
	}
	fprintf(view->out, "\n%zu problem%s, %zu warning%s\n", problems, problems == 1 ? "" : "s",
		warnings, warnings == 1 ? "" : "s");
	return 0;
}

static int print_findings_json(struct view *view, const void *report, struct error *err)
{
	const struct findings *findings = report;
	SCOPED(buffer) struct buffer text = { 0 };
	struct json_writer w = { .out = &text, .pretty = true };

	jw_object(&w, NULL);
	jw_bool(&w, "ok", findings_count(findings, SEVERITY_PROBLEM) == 0);
	jw_array(&w, "findings");
	FOREACH(finding, findings->items, findings->n) {
		jw_object(&w, NULL);
		jw_string(&w, "check", finding->check);
		jw_string(&w, "status", severity_names[finding->severity]);
		jw_string(&w, "message", finding->message);
		jw_string(&w, "remedy", finding->remedy);
		jw_end_object(&w);
	}
	jw_end_array(&w);
	jw_string(&w, "version", PACKAGE_VERSION);
	jw_raw(&w, "machine", findings->machine ?: "null");
	jw_end_object(&w);
	fprintf(view->out, "%s\n", text.data);
	return 0;
}

const struct printer findings_printers[] = {
	{ &format_text_table, print_findings_table },
	{ &format_json, print_findings_json },
	{ 0 },
};
