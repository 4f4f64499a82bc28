/*
 * What benchmark trackers read: radar, Bencher and github-action-benchmark. None has a place for a
 * status, so a value that is unknown or partial is left out, and stderr says so.
 */
#include "client/analysis/comparison.h"
#include "client/view/layout/format.h"
#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/model/metric.h"
#include "common/wire/json_writer.h"

#define BENCHER_LONGEST_BENCHMARK 1024
#define BENCHER_LONGEST_MEASURE 64

struct measure {
	char *name;
	struct observations observations;
};

/* A variant's sound metrics, to be written under each of its names. */
struct benchmark {
	struct strv names;
	struct measure *measures;
	size_t n_measures;
};

struct benchmarks {
	struct benchmark *items;
	size_t n;
	struct strv names; /* of all of them */
};

static void benchmarks_clear(struct benchmarks *benchmarks)
{
	FOREACH(benchmark, benchmarks->items, benchmarks->n) {
		FOREACH(measure, benchmark->measures, benchmark->n_measures) {
			free(measure->name);
			observations_clear(&measure->observations);
		}
		free(benchmark->measures);
		strv_clear(&benchmark->names);
	}
	free(benchmarks->items);
	strv_clear(&benchmarks->names);
}

/* A tracker would add up or overwrite two values of one name. */
static void add_name(struct benchmarks *all, struct benchmark *benchmark, const char *wanted)
{
	metric_add_unique(&all->names, wanted);
	strv_add(&benchmark->names, all->names.items[all->names.n - 1]);
}

static void add_names(struct benchmarks *all, struct benchmark *benchmark,
		      const struct strv *topics, const char *variant, bool is_alone)
{
	SCOPED(strv) struct strv names = { 0 };

	FOREACH(topic, topics->items, topics->n)
		strv_add_once(&names, "%s%s%s", *topic, is_alone ? "" : "/",
			      is_alone ? "" : variant);
	if (names.n == 0)
		strv_add(&names, variant);
	FOREACH(name, names.items, names.n)
		add_name(all, benchmark, *name);
}

/* A user-only count must not continue the history of a full one. Clocks run in both modes. */
static char *measure_name(const struct result *result, const char *metric, const char *unit)
{
	bool marked = result->user_only && metric_depends_on_mode(metric) && !streq(unit, "s") &&
		      !streq(strrchr(metric, ':') ?: "", ":u");

	return xasprintf("%s%s", metric, marked ? ":u" : "");
}

static bool has_measure(const struct benchmark *benchmark, const char *name)
{
	FOREACH(measure, benchmark->measures, benchmark->n_measures)
		if (streq(measure->name, name))
			return true;
	return false;
}

static void add_measures(struct benchmark *benchmark, const struct result *result,
			 const struct variant *variant, struct strv *left_out)
{
	SCOPED(strv) struct strv metrics = { 0 };

	variant_metric_names(variant, &metrics);
	FOREACH(metric, metrics.items, metrics.n) {
		SCOPED(observations)
		struct observations observations = observations_of(variant, *metric);
		AUTO_FREE char *name = measure_name(result, *metric, observations.unit);

		if (!observations_is_sound(&observations))
			strv_add_once(left_out, "%s (%s)", *metric,
				      status_names[observations.status]);
		else if (!has_measure(benchmark, name))
			*PUSH(benchmark->measures, benchmark->n_measures) =
				(struct measure){ STEAL(name), observations_copy(&observations) };
	}
}

static int collect(const struct view *view, const struct result *result, struct benchmarks *into,
		   struct error *err)
{
	SCOPED(strv) struct strv left_out = { 0 };
	size_t n_measures = 0;

	FOREACH(variant, result->variants, result->n_variants) {
		struct benchmark *benchmark = PUSH(into->items, into->n);
		AUTO_FREE char *flaw = NULL;

		add_names(into, benchmark, &view->topics, variant->name, result->n_variants == 1);
		if (variant_flaw(result, variant, &flaw) != FLAW_NONE)
			strv_add_once(&left_out, "\"%s\" (%s)", variant->name, flaw);
		else
			add_measures(benchmark, result, variant, &left_out);
		n_measures += benchmark->n_measures;
	}

	AUTO_FREE char *list = strv_join(&left_out, ", ");
	if (n_measures == 0)
		return error_set(err, -ENODATA, "nothing to write: %s",
				 left_out.n > 0 ? list : "the result has no totals");
	if (left_out.n > 0)
		log_warning("left out: %s", list);
	return 0;
}

static int print_text(const struct view *view, const struct buffer *text)
{
	if (text->size > 0)
		fprintf(view->out, "%s\n", text->data);
	return 0;
}

/* Spaced as Python's json module does it, and with counts as floats, like Lean's measure.py. */
static void add_radar_line(struct buffer *text, const char *topic, const struct measure *measure)
{
	AUTO_FREE char *name = xasprintf("%s//%s", topic, measure->name);
	const struct observations *observations = &measure->observations;

	buffer_puts(text, text->size > 0 ? "\n{\"metric\": " : "{\"metric\": ");
	jw_string(&(struct json_writer){ .out = text }, NULL, name);
	buffer_puts(text, ", \"value\": ");

	size_t start = text->size;
	json_append_number(text, observations->summary.mean);
	if (!observations->unit[0] && !strpbrk(text->data + start, ".e"))
		buffer_puts(text, ".0");
	if (observations->unit[0]) {
		buffer_puts(text, ", \"unit\": ");
		jw_string(&(struct json_writer){ .out = text }, NULL, observations->unit);
	}
	buffer_putc(text, '}');
}

static int print_radar(struct view *view, const struct result *result, struct error *err)
{
	SCOPED(benchmarks) struct benchmarks benchmarks = { 0 };
	SCOPED(buffer) struct buffer text = { 0 };

	int r = collect(view, result, &benchmarks, err);
	if (r < 0)
		return r;
	FOREACH(benchmark, benchmarks.items, benchmarks.n)
		FOREACH(measure, benchmark->measures, benchmark->n_measures)
			FOREACH(topic, benchmark->names.items, benchmark->names.n)
				add_radar_line(&text, *topic, measure);
	return print_text(view, &text);
}

static int check_bencher_name(const char *name, size_t longest, struct error *err)
{
	if (strlen(name) <= longest)
		return 0;
	error_fill(err, ERROR_LOCAL, "",
		   "Bencher takes at most %zu bytes for the name \"%.40s...\"", longest, name);
	return error_advise(err, -ENAMETOOLONG,
			    "give a shorter one with bench -n, run -t or an event's name= term");
}

static int add_bencher_benchmark(struct json_writer *w, const char *name,
				 const struct benchmark *benchmark, struct error *err)
{
	int r = check_bencher_name(name, BENCHER_LONGEST_BENCHMARK, err);

	jw_object(w, name);
	FOREACH(measure, benchmark->measures, benchmark->n_measures) {
		const struct summary *summary = &measure->observations.summary;

		r = r ?: check_bencher_name(measure->name, BENCHER_LONGEST_MEASURE, err);
		jw_object(w, measure->name);
		jw_double(w, "value", summary->mean);
		if (summary->n > 1) {
			jw_double(w, "lower_value", summary->min);
			jw_double(w, "upper_value", summary->max);
		}
		jw_end_object(w);
	}
	jw_end_object(w);
	return r;
}

static int print_bencher(struct view *view, const struct result *result, struct error *err)
{
	SCOPED(benchmarks) struct benchmarks benchmarks = { 0 };
	SCOPED(buffer) struct buffer text = { 0 };
	struct json_writer w = { .out = &text, .pretty = true };

	int r = collect(view, result, &benchmarks, err);
	jw_object(&w, NULL);
	FOREACH(benchmark, benchmarks.items, benchmarks.n)
		FOREACH(name, benchmark->names.items, benchmark->names.n)
			if (r == 0 && benchmark->n_measures > 0)
				r = add_bencher_benchmark(&w, *name, benchmark, err);
	jw_end_object(&w);
	return r ?: print_text(view, &text);
}

static void add_github_entry(struct json_writer *w, const char *benchmark,
			     const struct measure *measure)
{
	const struct observations *observations = &measure->observations;
	AUTO_FREE char *name = xasprintf("%s: %s", benchmark, measure->name);
	AUTO_FREE char *range = xasprintf("± %.6g", observations->summary.stdev);
	AUTO_FREE char *extra = xasprintf("mean of %zu, %s", observations->summary.n,
					  status_names[observations->status]);

	jw_object(w, NULL);
	jw_string(w, "name", name);
	jw_string(w, "unit",
		  observations->unit[0]                 ? observations->unit
		  : observations->kind == VALUE_FORMULA ? "ratio"
							: "count");
	jw_double(w, "value", observations->summary.mean);
	if (observations->summary.n > 1)
		jw_string(w, "range", range);
	jw_string(w, "extra", extra);
	jw_end_object(w);
}

static int print_github(struct view *view, const struct result *result, struct error *err)
{
	SCOPED(benchmarks) struct benchmarks benchmarks = { 0 };
	SCOPED(buffer) struct buffer text = { 0 };
	struct json_writer w = { .out = &text, .pretty = true };
	bool all_bigger = true;

	int r = collect(view, result, &benchmarks, err);
	if (r < 0)
		return r;
	FOREACH(benchmark, benchmarks.items, benchmarks.n)
		FOREACH(measure, benchmark->measures, benchmark->n_measures)
			all_bigger &= measure->observations.higher_is_better;

	/* The action applies one direction to the whole file. */
	jw_array(&w, NULL);
	FOREACH(benchmark, benchmarks.items, benchmarks.n) {
		FOREACH(measure, benchmark->measures, benchmark->n_measures) {
			if (measure->observations.higher_is_better != all_bigger) {
				log_warning("left out: %s (bigger is better, unlike the rest)",
					    measure->name);
				continue;
			}
			FOREACH(name, benchmark->names.items, benchmark->names.n)
				add_github_entry(&w, *name, measure);
		}
	}
	jw_end_array(&w);
	return print_text(view, &text);
}

const struct format format_radar = {
	.name = "radar",
	.summary = "Lines for Lean's radar, appended to measurements.jsonl",
	.appends = true,
	.default_file = "measurements.jsonl",
	.result = print_radar,
};

const struct format format_bencher = {
	.name = "bencher",
	.summary = "Bencher Metric Format",
	.result = print_bencher,
};

const struct format format_github = {
	.name = "github",
	.summary = "JSON for github-action-benchmark's customSmallerIsBetter",
	.result = print_github,
};
