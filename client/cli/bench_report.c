#include "client/cli/bench_report.h"

#include <sys/stat.h>

#include "client/view/export/hyperfine_export.h"
#include "client/view/text/comparison_table.h"
#include "client/view/text/profile.h"
#include "client/view/text/regions.h"
#include "client/view/text/variants.h"
#include "common/base/log.h"
#include "common/base/text.h"

static bool is_for_people(const struct format *format)
{
	return format == &format_text_table || format == &format_markdown;
}

int bench_report_open(struct bench_report *report, const struct invocation *call, struct error *err)
{
	const struct bench_options *options = call->own;
	const char *path = call->shared.output;

	report->call = call;
	int r = format_find(call->shared.format, &report->format, err);
	for (int i = 0; i < EXPORTS && r == 0; i++) {
		if (!options->exports[i])
			continue;
		report->takes_stdout |= streq(options->exports[i], "-");
		r = output_open(options->exports[i], stdout, OUTPUT_REPLACE, &report->exports[i],
				err);
	}
	if (r < 0)
		return r;

	bool is_table = report->format == &format_text_table;
	r = output_open_format(path, report->takes_stdout && is_table ? stderr : stdout,
			       report->format, false, &report->output, err);
	report->takes_stdout |= !is_table && streq(path ?: report->format->default_file ?: "-", "-");
	return r;
}

static void print_own_parts(struct sheet *sheet, const struct variant *variant)
{
	SCOPED(strv) struct strv notes = { 0 };

	profile_table_print(sheet->view, variant, sheet->markdown, &notes);
	regions_print(sheet->view, variant, sheet->markdown);
	FOREACH(note, notes.items, notes.n)
		sheet_note(sheet, STYLE_DIM, "%s", *note);
}

/* `comparison` may be NULL. */
static int print_tables(const struct bench_report *report, struct output *output,
			const struct result *result, const struct comparison *comparison,
			struct error *err)
{
	const struct bench_options *options = report->call->own;
	struct view *view = output_view(output);
	struct sheet sheet = { .view = view, .markdown = report->format == &format_markdown };

	if (options->style.silent && !report->call->shared.format && !report->call->shared.output)
		return 0;
	if (options->style.colour != CHOICE_AUTO)
		view->colour = options->style.colour == CHOICE_YES;

	variants_print_as(view, result,
			  &(struct variants_layout){ .markdown = sheet.markdown,
						     .time_scale = options->time_scale,
						     .by_time = options->sorts_by_time,
						     .brief = !options->details,
						     .asked = &report->call->shared.metrics });
	/* Several variants have their parts compared instead. */
	if (result->n_variants == 1)
		print_own_parts(&sheet, result->variants);
	if (comparison && comparison->gated) {
		fputc('\n', view->out);
		comparison_print_judgements(&sheet, comparison);
	}
	FOREACH(warning, result->warnings.items, result->warnings.n)
		if (sheet.markdown)
			sheet_note(&sheet, STYLE_DOUBTFUL, "warning: %s", *warning);

	return output_commit(output, err);
}

static int print_result(const struct bench_report *report, const struct result *result,
			const struct comparison *comparison, struct error *err)
{
	output_view(report->output)->comparison =
		comparison && comparison->gated ? comparison : NULL;
	if (!is_for_people(report->format))
		return output_result(report->output, result, err);

	int r = print_tables(report, report->output, result, comparison, err);
	FOREACH(warning, result->warnings.items, result->warnings.n)
		log_warning("%s", *warning);
	return r;
}

static int export(const struct bench_report *report, enum export kind, const struct result *result,
		  struct error *err)
{
	const struct bench_options *options = report->call->own;
	struct output *output = report->exports[kind];
	struct view *view = output_view(output);

	int r = kind == EXPORT_JSON ? hyperfine_export_json(view, result, err)
		: kind == EXPORT_CSV
			? hyperfine_export_csv(view, result, err)
			: hyperfine_export_markdown_as(view, result, options->time_scale,
						       options->sorts_by_time, err);
	return r ?: output_commit(output, err);
}

int bench_report_finished(struct bench_report *report, const struct result *result,
			  struct error *err)
{
	const struct bench_options *options = report->call->own;
	SCOPED(comparison) struct comparison comparison = { 0 };

	if (options->judge.rules.gates.n > 0)
		comparison_within(result, &options->judge.rules, &comparison);

	int r = print_result(report, result, &comparison, err);
	for (int i = 0; i < EXPORTS && r >= 0; i++)
		if (report->exports[i])
			r = export(report, i, result, err);
	if (r < 0)
		return r;
	return judge_conclude(&comparison, &options->judge,
			      is_for_people(report->format) && !options->style.silent &&
				      output_view(report->output)->columns > 0);
}

static bool is_kept(const char *path)
{
	struct stat status;

	if (!path || streq(path, "-") || stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_size == 0)
		return false;
	log_notice("%s is left as it was", path);
	return true;
}

void bench_report_unfinished(struct bench_report *report, const struct result *result)
{
	const struct bench_options *options = report->call->own;
	AUTO(output) struct output *instead = NULL;
	struct error err;
	int r;

	/* A tracker would take the lines for those of a good run. */
	if (report->format->appends || is_kept(report->call->shared.output)) {
		r = output_open(NULL, stderr, OUTPUT_REPLACE, &instead, &err);
		r = r ?: print_tables(report, instead, result, NULL, &err);
	} else {
		r = print_result(report, result, NULL, &err);
	}
	for (int i = 0; i < EXPORTS && r >= 0; i++)
		if (report->exports[i] && !is_kept(options->exports[i]))
			r = export(report, i, result, &err);
	if (r < 0)
		error_report(&err);
}

void bench_report_clear(struct bench_report *report)
{
	output_free(report->output);
	FOREACH(output, &report->exports[0], EXPORTS)
		output_free(*output);
}
