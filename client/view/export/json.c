/* The Result as it is: one document, or a line for each interval and one for the totals. */
#include "client/view/layout/format.h"
#include "common/wire/encode.h"

static int print_line(struct view *view, struct buffer *text)
{
	buffer_putc(text, '\n');
	fwrite(text->data, 1, text->size, view->out);
	return 0;
}

static int print_document(struct view *view, const struct result *result, struct error *err)
{
	SCOPED(buffer) struct buffer text = { 0 };

	encode_result(&(struct json_writer){ .out = &text, .pretty = true, .spill = view->out },
		      NULL, result, ENCODE_WHOLE);
	return print_line(view, &text);
}

static int print_interval_line(struct view *view, const struct interval *interval,
			       struct error *err)
{
	SCOPED(buffer) struct buffer text = { 0 };
	struct json_writer w = { .out = &text };

	jw_object(&w, NULL);
	encode_interval(&w, "interval", interval);
	jw_end_object(&w);
	return print_line(view, &text);
}

static int print_result_line(struct view *view, const struct result *result, struct error *err)
{
	SCOPED(buffer) struct buffer text = { 0 };
	struct json_writer w = { .out = &text };

	jw_object(&w, NULL);
	encode_result(&w, "result", result, ENCODE_SUMMARY);
	jw_end_object(&w);
	return print_line(view, &text);
}

const struct format format_json = {
	.name = "json",
	.summary = "One Result, intervals included",
	.cannot_fail = true,
	.result = print_document,
};

const struct format format_jsonl = {
	.name = "jsonl",
	.summary = "A JSON line for each interval, then one for the totals",
	.prints_interval_json = true,
	.interval = print_interval_line,
	.result = print_result_line,
};
