#include "client/view/export/hyperfine_export.h"

#include <math.h>

#include "client/analysis/change.h"
#include "client/view/layout/grid.h"
#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/wire/json_writer.h"

#define SIGNAL_BASE 128

struct timing {
	const struct variant *variant;
	struct observations wall;
	double user, system; /* NaN if unknown */
};

struct timings {
	struct timing *items;
	size_t n;
};

static void timings_clear(struct timings *timings)
{
	FOREACH(timing, timings->items, timings->n)
		observations_clear(&timing->wall);
	free(timings->items);
}

/* A result that came from hyperfine has its mean CPU times on the first run alone. */
static double mean_of(const struct variant *variant, const char *metric)
{
	SCOPED(series) struct series series = series_collect(variant, metric);

	if (series.n == 0 || series.worst->status > STATUS_SCALED)
		return NAN;
	return summary_of(series.numbers, series.n).mean;
}

static int collect(const struct result *result, struct timings *into, struct error *err)
{
	FOREACH(variant, result->variants, result->n_variants) {
		SCOPED(observations)
		struct observations wall = observations_of(variant, "wall-clock");

		if (!observations_is_sound(&wall)) {
			log_warning("left out of hyperfine's format: \"%s\" has no wall-clock time",
				    variant->name);
			continue;
		}
		*PUSH(into->items, into->n) = (struct timing){
			.variant = variant,
			.wall = observations_copy(&wall),
			.user = mean_of(variant, "user-time"),
			.system = mean_of(variant, "system-time"),
		};
	}
	if (into->n > 0)
		return 0;
	return error_set(err, -ENODATA,
			 "hyperfine's format needs wall-clock from a successful run");
}

/* Less the " (KEY = VALUE)" that bench adds for a parameter that is not in the command. */
static char *bare_name(const struct variant *variant)
{
	FOREACH(parameter, variant->parameters.items, variant->parameters.n) {
		AUTO_FREE char *suffix = xasprintf(" (%s = %s", parameter->key, parameter->value);
		const char *start = strstr(variant->name, suffix);

		if (start)
			return xstrndup(variant->name, start - variant->name);
	}
	return xstrdup(variant->name);
}

/* Always with a point, since a typed reader of hyperfine's files expects a float. */
static void add_seconds(struct json_writer *w, const char *key, double seconds)
{
	SCOPED(buffer) struct buffer text = { 0 };

	if (!isfinite(seconds)) {
		jw_raw(w, key, "null");
		return;
	}
	json_append_number(&text, seconds);
	if (!strpbrk(text.data, ".e"))
		buffer_puts(&text, ".0");
	jw_raw(w, key, text.data);
}

static void add_exit_codes(struct json_writer *w, const struct variant *variant)
{
	jw_array(w, "exit_codes");
	FOREACH(run, variant->runs, variant->n_runs) {
		int code = run->signal > 0 ? SIGNAL_BASE + run->signal : run->exit_code;

		if (!variant_run_succeeded(variant, run))
			continue;
		if (code >= 0)
			jw_uint(w, NULL, code);
		else
			jw_raw(w, NULL, "null");
	}
	jw_end_array(w);
}

static void add_timing(struct json_writer *w, const struct timing *timing)
{
	const struct summary *wall = &timing->wall.summary;
	AUTO_FREE char *command = bare_name(timing->variant);

	jw_object(w, NULL);
	jw_string(w, "command", command);
	add_seconds(w, "mean", wall->mean);
	add_seconds(w, "stddev", wall->n > 1 ? wall->stdev : NAN);
	add_seconds(w, "median", wall->median);
	add_seconds(w, "user", timing->user);
	add_seconds(w, "system", timing->system);
	add_seconds(w, "min", wall->min);
	add_seconds(w, "max", wall->max);
	jw_array(w, "times");
	FOREACH(time, timing->wall.numbers, wall->n)
		add_seconds(w, NULL, *time);
	jw_end_array(w);
	add_exit_codes(w, timing->variant);
	if (timing->variant->parameters.n > 0)
		jw_dict(w, "parameters", &timing->variant->parameters);
	jw_end_object(w);
}

int hyperfine_export_json(struct view *view, const struct result *result, struct error *err)
{
	SCOPED(timings) struct timings timings = { 0 };
	SCOPED(buffer) struct buffer text = { 0 };
	struct json_writer w = { .out = &text, .pretty = true };

	int r = collect(result, &timings, err);
	if (r < 0)
		return r;
	jw_object(&w, NULL);
	jw_array(&w, "results");
	FOREACH(timing, timings.items, timings.n)
		add_timing(&w, timing);
	jw_end_array(&w);
	jw_end_object(&w);
	fprintf(view->out, "%s\n", text.data);
	return 0;
}

static void add_csv_row(struct grid *grid, const struct timing *timing,
			const struct strv *parameters)
{
	const struct summary *wall = &timing->wall.summary;
	const double numbers[] = { wall->mean,     wall->stdev, wall->median, timing->user,
				   timing->system, wall->min,   wall->max };
	AUTO_FREE char *command = bare_name(timing->variant);

	grid_add_row(grid);
	grid_add(grid, STYLE_PLAIN, "%s", command);
	FOREACH(number, &numbers[0], ARRAY_SIZE(numbers)) {
		SCOPED(buffer) struct buffer text = { 0 };

		if (isfinite(*number))
			json_append_number(&text, *number);
		grid_add(grid, STYLE_PLAIN, "%s", text.data ?: "");
	}
	FOREACH(name, parameters->items, parameters->n)
		grid_add(grid, STYLE_PLAIN, "%s",
			 dict_get(&timing->variant->parameters, *name) ?: "");
}

int hyperfine_export_csv(struct view *view, const struct result *result, struct error *err)
{
	SCOPED(timings) struct timings timings = { 0 };
	SCOPED(strv) struct strv parameters = { 0 };
	SCOPED(grid) struct grid grid = { .alignment = "l" };

	int r = collect(result, &timings, err);
	if (r < 0)
		return r;
	FOREACH(variant, result->variants, result->n_variants)
		FOREACH(parameter, variant->parameters.items, variant->parameters.n)
			strv_add_once(&parameters, "%s", parameter->key);
	strv_sort(&parameters);

	grid_add_header(&grid, "command\tmean\tstddev\tmedian\tuser\tsystem\tmin\tmax");
	FOREACH(name, parameters.items, parameters.n)
		grid_add(&grid, STYLE_PLAIN, "parameter_%s", *name);
	FOREACH(timing, timings.items, timings.n)
		add_csv_row(&grid, timing, &parameters);
	grid_print_csv(&grid, view->out);
	return 0;
}

/* A code span, fenced by more backticks than the text has in a row. */
static void print_code(FILE *out, const char *raw)
{
	AUTO_FREE char *text = text_escape(raw);
	size_t longest = 0;

	for (const char *c = text; *c; c++)
		longest = MAX(longest, strspn(c, "`"));

	AUTO_FREE char *fence = memset(xcalloc(longest + 2, 1), '`', longest + 1);
	fprintf(out, "%s%s", fence, longest ? " " : "");
	for (const char *c = text; *c; c++)
		fprintf(out, "%s%c", *c == '|' ? "\\" : "", *c);
	fprintf(out, "%s%s", longest ? " " : "", fence);
}

static void print_relative(FILE *out, const struct summary *wall, const struct summary *fastest)
{
	if (wall != fastest && fastest->mean <= 0) {
		fputs("n/a", out);
		return;
	}

	double ratio = wall == fastest ? 1 : wall->mean / fastest->mean;
	fprintf(out, "%.2f", ratio);
	if (wall != fastest && wall->n > 1 && fastest->n > 1)
		fprintf(out, " ± %.2f",
			ratio * hypot(wall->stdev / wall->mean, fastest->stdev / fastest->mean));
}

static int by_mean_time(const void *a, const void *b)
{
	const struct timing *x = a, *y = b;
	double first = x->wall.summary.mean, second = y->wall.summary.mean;

	return (first > second) - (first < second)
		       ?: (x->variant > y->variant) - (x->variant < y->variant);
}

int hyperfine_export_markdown_as(struct view *view, const struct result *result,
				 const struct scale *time_scale, bool by_time, struct error *err)
{
	SCOPED(timings) struct timings timings = { 0 };

	int r = collect(result, &timings, err);
	if (r < 0)
		return r;

	if (by_time)
		qsort(timings.items, timings.n, sizeof(*timings.items), by_mean_time);

	const struct summary *fastest = &timings.items[0].wall.summary;
	struct scale scale = time_scale          ? *time_scale
			     : fastest->mean < 1 ? (struct scale){ 1e-3, "ms" }
						 : (struct scale){ 1, "s" };
	int decimals = scale.divisor == 1 ? 3 : 1;
	FOREACH(timing, timings.items, timings.n)
		if (timing->wall.summary.mean < fastest->mean)
			fastest = &timing->wall.summary;

	fprintf(view->out, "| Command | Mean [%s] | Min [%s] | Max [%s] | Relative |\n",
		scale.suffix, scale.suffix, scale.suffix);
	fputs("|:---|---:|---:|---:|---:|\n", view->out);
	FOREACH(timing, timings.items, timings.n) {
		const struct summary *wall = &timing->wall.summary;

		fputs("| ", view->out);
		print_code(view->out, timing->variant->name);
		fprintf(view->out, " | %.*f", decimals, wall->mean / scale.divisor);
		if (wall->n > 1)
			fprintf(view->out, " ± %.*f", decimals, wall->stdev / scale.divisor);
		fprintf(view->out, " | %.*f | %.*f | ", decimals, wall->min / scale.divisor,
			decimals, wall->max / scale.divisor);
		print_relative(view->out, wall, fastest);
		fputs(" |\n", view->out);
	}
	return 0;
}

const struct format format_hyperfine = {
	.name = "hyperfine",
	.summary = "The JSON of hyperfine --export-json",
	.result = hyperfine_export_json,
};
