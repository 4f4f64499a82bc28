/* What perf stat prints with -x, and with -j, for the programs that parse it. */
#include <inttypes.h>
#include <math.h>

#include "client/view/layout/digest.h"
#include "client/view/layout/escape.h"
#include "client/view/layout/format.h"
#include "client/view/layout/notes.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/model/metric.h"
#include "common/wire/json_writer.h"

struct line {
	const struct interval *interval; /* NULL for totals */
	int cpu;
	const char *thread;  /* NAME-TID, or NULL */
	const char *missing; /* what stands for an unknown count; NULL for a known one */
	double count;
	int decimals;
	const char *unit, *event;
	bool has_spread;
	double spread_percent; /* the standard error of the mean */
	uint64_t runtime_ns;
	double running_percent;
	double metric;
	const char *metric_unit; /* empty if there is no metric */
};

typedef void line_printer(const struct view *view, const struct line *line);

/* What the lines of one interval, or of the totals, share. */
struct batch {
	const struct view *view;
	line_printer *print;
	const struct interval *interval;
	const struct digest *digest; /* of the totals, if they are means */
	double wall_s;               /* 0 if unknown */
};

static void print_csv_line(const struct view *view, const struct line *line)
{
	FILE *out = view->out;
	char gap = view->separator ?: ',';

	if (line->interval)
		fprintf(out, "%16.9f%c", ns_to_s(line->interval->end_ns), gap);
	if (line->cpu != NONE)
		fprintf(out, "CPU%d%c", line->cpu, gap);
	if (line->thread) {
		escape_csv(out, line->thread);
		fputc(gap, out);
	}
	if (line->missing)
		fprintf(out, "%s%c", line->missing, gap);
	else
		fprintf(out, "%.*f%c", line->decimals, line->count, gap);
	escape_csv(out, line->unit);
	fputc(gap, out);
	escape_csv(out, line->event);
	if (line->has_spread)
		fprintf(out, "%c%.2f%%", gap, line->spread_percent);
	fprintf(out, "%c%" PRIu64 "%c%.2f%c", gap, line->runtime_ns, gap, line->running_percent,
		gap);
	if (line->metric_unit[0])
		fprintf(out, "%.3f", line->metric);
	fprintf(out, "%c%s\n", gap, line->metric_unit);
}

static void print_json_string(FILE *out, const char *key, const char *text)
{
	SCOPED(buffer) struct buffer quoted = { 0 };

	jw_string(&(struct json_writer){ .out = &quoted }, NULL, text);
	fprintf(out, "\"%s\" : %s, ", key, quoted.data);
}

static void print_json_line(const struct view *view, const struct line *line)
{
	FILE *out = view->out;

	fputc('{', out);
	if (line->interval)
		fprintf(out, "\"interval\" : %.9f, ", ns_to_s(line->interval->end_ns));
	if (line->cpu != NONE)
		fprintf(out, "\"cpu\" : \"%d\", ", line->cpu);
	if (line->thread)
		print_json_string(out, "thread", line->thread);
	if (line->missing)
		print_json_string(out, "counter-value", line->missing);
	else
		fprintf(out, "\"counter-value\" : \"%f\", ", line->count);
	print_json_string(out, "unit", line->unit);
	print_json_string(out, "event", line->event);
	if (line->has_spread)
		fprintf(out, "\"variance\" : %.2f, ", line->spread_percent);
	fprintf(out,
		"\"event-runtime\" : %" PRIu64 ", \"pcnt-running\" : %.2f, \"metric-value\" : %f, "
		"\"metric-unit\" : \"%s\"}\n",
		line->runtime_ns, line->running_percent, line->metric, line->metric_unit);
}

static void set_count(struct line *line, const struct value *value)
{
	static const char *const tool_events[][2] = { { "wall-clock", "duration_time" },
						      { "user-time", "user_time" },
						      { "system-time", "system_time" } };

	line->event = value->name;
	line->unit = value->unit;
	line->count = value->number;
	line->decimals = value->kind == VALUE_FORMULA                 ? 6
			 : value->unit[0] && !streq(value->unit, "B") ? 2
								      : 0;
	if (!value_is_known(value))
		line->missing =
			value->status == STATUS_UNSUPPORTED ? "<not supported>" : "<not counted>";
	if (!streq(value->unit, "s"))
		return;

	line->unit = "msec";
	line->count = value->number * 1e3;
	for (size_t i = 0; i < ARRAY_SIZE(tool_events); i++) {
		if (!streq(value->name, tool_events[i][0]))
			continue;
		line->event = tool_events[i][1];
		line->unit = "ns";
		line->count = round(value->number * 1e9);
		line->runtime_ns =
			line->count > 0 && line->count < 1e19 ? (uint64_t)line->count : 0;
		line->decimals = 0;
	}
}

/* 0 if it is unknown. */
static double number_of(const struct metrics *metrics, const char *name)
{
	const struct value *value = metrics_find(metrics, name);

	return value_is_known(value) ? value->number : 0;
}

static void set_quotient(struct line *line, double above, double below, const char *unit)
{
	if (below > 0 && isfinite(above / below)) {
		line->metric = above / below;
		line->metric_unit = unit;
	}
}

/* The figure that perf puts after the #. Its rates are per second on a CPU. */
static void set_metric(struct line *line, const struct value *value, const struct metrics *metrics,
		       double wall_s)
{
	double cpu_s = number_of(metrics, "task-clock");
	double n = value->number;

	if (cpu_s == 0)
		cpu_s = number_of(metrics, "cpu-clock");
	if (!value_is_known(value) || value->kind != VALUE_COUNT || metric_find(value->name))
		return;
	if (streq(value->unit, "s"))
		set_quotient(line, n, wall_s, "CPUs utilized");
	else if (streq(value->name, "cycles"))
		set_quotient(line, n, cpu_s * 1e9, "GHz");
	else if (streq(value->name, "instructions"))
		set_quotient(line, n, number_of(metrics, "cycles"), "insn per cycle");
	else if (n >= cpu_s * 1e9)
		set_quotient(line, n, cpu_s * 1e9, "G/sec");
	else if (n >= cpu_s * 1e6)
		set_quotient(line, n, cpu_s * 1e6, "M/sec");
	else if (n >= cpu_s * 1e3)
		set_quotient(line, n, cpu_s * 1e3, "K/sec");
	else
		set_quotient(line, n, cpu_s, "/sec");
}

static void set_spread(struct line *line, const struct digest *digest, size_t index)
{
	const struct summary *summary = &digest->summaries[index];

	line->has_spread = true;
	if (summary->n > 1 && summary->mean != 0)
		line->spread_percent =
			100 * summary->stdev / sqrt((double)summary->n) / summary->mean;
}

static void print_part(const struct batch *batch, const struct part *part)
{
	AUTO_FREE char *thread =
		part->thread != NONE ? xasprintf("%s-%d", part->name ?: "", part->thread) : NULL;

	FOREACH(value, part->metrics.values, part->metrics.n) {
		struct line line = { .interval = batch->interval,
				     .cpu = part->cpu,
				     .thread = thread,
				     .running_percent = 100 * value_running_share(value),
				     .metric_unit = "" };

		FOREACH(kept, value->readings, value->n_readings)
			line.runtime_ns += kept->reading.running_ns;
		if (batch->digest)
			set_spread(&line, batch->digest, value - part->metrics.values);
		set_count(&line, value);
		set_metric(&line, value, &part->metrics, batch->wall_s);
		batch->print(batch->view, &line);
	}
}

/* perf prints the parts in place of the whole. */
static void print_batch(const struct batch *batch, const struct metrics *metrics,
			const struct parts *parts)
{
	bool has_parts = parts->n > 0 && !batch->digest &&
			 (parts->items[0].cpu != NONE || parts->items[0].thread != NONE);

	if (!has_parts)
		print_part(batch,
			   &(struct part){ .cpu = NONE, .thread = NONE, .metrics = *metrics });
	FOREACH(part, parts->items, has_parts ? parts->n : 0)
		print_part(batch, part);
}

static int print_interval(struct view *view, const struct interval *interval, line_printer *print)
{
	struct batch batch = { .view = view,
			       .print = print,
			       .interval = interval,
			       .wall_s = ns_to_s(interval->end_ns - interval->start_ns) };

	print_batch(&batch, &interval->metrics, &interval->parts);
	return 0;
}

static int print_totals(struct view *view, const struct result *result, line_printer *print,
			struct error *err)
{
	SCOPED(digest) struct digest digest = { 0 };

	if (result->n_variants != 1) {
		error_fill(err, ERROR_LOCAL, "",
			   "perf's formats hold one variant, and this result has %zu",
			   result->n_variants);
		return error_advise(err, -EINVAL, "use -f csv or -f json");
	}
	digest_make(&digest, result->variants);

	/* These formats have no place for either. */
	notes_log_user_only(result);
	FOREACH(value, digest.metrics.values, digest.metrics.n)
		if (value->status == STATUS_PARTIAL)
			log_warning("%s is partial: %s", value->name, value->reason ?: "");

	/* perf stat -I prints no totals, and a parser would take them for one more interval. */
	if (view->n_intervals == 0 && digest.last)
		print_batch(&(struct batch){ .view = view,
					     .print = print,
					     .digest = digest.n_runs > 1 ? &digest : NULL,
					     .wall_s = number_of(&digest.metrics, "wall-clock") },
			    &digest.metrics, &digest.last->parts);
	return 0;
}

static int print_csv_interval(struct view *view, const struct interval *interval, struct error *err)
{
	return print_interval(view, interval, print_csv_line);
}

static int print_json_interval(struct view *view, const struct interval *interval,
			       struct error *err)
{
	return print_interval(view, interval, print_json_line);
}

static int print_csv_totals(struct view *view, const struct result *result, struct error *err)
{
	return print_totals(view, result, print_csv_line, err);
}

static int print_json_totals(struct view *view, const struct result *result, struct error *err)
{
	return print_totals(view, result, print_json_line, err);
}

const struct format format_perf_csv = {
	.name = "perf-csv",
	.summary = "The lines of perf stat -x,",
	.interval = print_csv_interval,
	.result = print_csv_totals,
};

const struct format format_perf_json = {
	.name = "perf-json",
	.summary = "The lines of perf stat -j",
	.interval = print_json_interval,
	.result = print_json_totals,
};
