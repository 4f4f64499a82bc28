/* One row for each value, so that the columns never depend on the metrics. */
#include "client/view/layout/escape.h"
#include "client/view/layout/notes.h"
#include "client/view/text/rows.h"
#include "common/base/clock.h"
#include "common/wire/json_writer.h"

#define HEADER                                                                                     \
	"kind,variant,run,start,end,cpu,thread,name,metric,value,unit,status,reason,outcome,pid,group\n"

/* Whose values these are. */
struct owner {
	const char *variant;
	size_t run_index;
	const struct interval *interval; /* NULL for totals */
	const char *outcome;
};

static void print_text(FILE *out, const char *text, char end)
{
	escape_csv(out, text ?: "");
	fputc(end, out);
}

static void print_index(FILE *out, int index)
{
	if (index != NONE)
		fprintf(out, "%d", index);
	fputc(',', out);
}

static void print_value(FILE *out, const struct owner *owner, const struct part *part,
			const struct value *value)
{
	SCOPED(buffer) struct buffer number = { 0 };

	print_text(out, owner->interval ? "interval" : "total", ',');
	print_text(out, owner->variant, ',');
	fprintf(out, "%zu,", owner->run_index + 1);
	if (owner->interval)
		fprintf(out, "%.9f,%.9f,", ns_to_s(owner->interval->start_ns),
			ns_to_s(owner->interval->end_ns));
	else
		fputs(",,", out);
	print_index(out, part->cpu);
	print_index(out, part->thread);
	print_text(out, part->name, ',');
	print_text(out, value->name, ',');
	if (value_is_known(value))
		json_append_number(&number, value->number);
	fprintf(out, "%s,", number.data ?: "");
	print_text(out, value->unit, ',');
	print_text(out, status_names[value->status], ',');
	print_text(out, value->reason, ',');
	print_text(out, owner->outcome, ',');
	print_index(out, part->pid ?: NONE);
	print_text(out, part->group, '\n');
}

static void print_values(FILE *out, const struct owner *owner, const struct metrics *metrics,
			 const struct parts *parts)
{
	static const struct part whole = { .cpu = NONE, .thread = NONE };

	FOREACH(value, metrics->values, metrics->n)
		print_value(out, owner, &whole, value);
	FOREACH(part, parts->items, parts->n)
		FOREACH(value, part->metrics.values, part->metrics.n)
			print_value(out, owner, part, value);
}

static int print_interval(struct view *view, const struct interval *interval, struct error *err)
{
	if (view->n_intervals == 0)
		fputs(HEADER, view->out);
	print_values(view->out,
		     &(struct owner){ view->variant_name, view->run_index, interval, NULL },
		     &interval->metrics, &interval->parts);
	return 0;
}

static int print_totals(struct view *view, const struct result *result, struct error *err)
{
	notes_log_user_only(result);
	if (view->n_intervals == 0 && result_has_rows(result))
		return rows_print_csv(view, result, NULL, err);

	if (view->n_intervals == 0)
		fputs(HEADER, view->out);
	FOREACH(variant, result->variants, result->n_variants) {
		FOREACH(run, variant->runs, variant->n_runs) {
			struct label ending = notes_ending(run);
			struct owner owner = { variant->name, run - variant->runs, NULL,
					       ending.text[0] ? ending.text : "ok" };

			print_values(view->out, &owner, &run->metrics, &run->parts);
		}
	}
	return 0;
}

const struct format format_csv = {
	.name = "csv",
	.summary = "A row for each value of each interval, run and part",
	.interval = print_interval,
	.result = print_totals,
};
