/* The table of retirement latencies that toplev reads with --ret-latency, as genretlat writes it.
 */
#include <ctype.h>
#include <inttypes.h>

#include "client/analysis/distribution.h"
#include "client/view/layout/format.h"
#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/wire/json_writer.h"

#define SPARK_BARS 8
#define SPARK_FIXED_POINT 256

/* genretlat's fixed-point width of one step of a sparkline. */
static uint64_t spark_step(const struct distribution *d)
{
	return MAX((d->max - d->min) * SPARK_FIXED_POINT / (SPARK_BARS - 1), 1);
}

/* genretlat takes eight samples at random. Evenly spaced quantiles repeat from run to run. */
static void write_spark(struct json_writer *w, const char *key, const struct histogram *histogram,
			const struct distribution *d)
{
	SCOPED(buffer) struct buffer bars = { 0 };
	uint64_t n = MIN(d->count, SPARK_BARS);

	for (uint64_t i = 0; i < n; i++) {
		uint64_t sample = histogram_quantile(histogram, ((double)i + 0.5) / (double)n);

		buffer_printf(&bars, "%s%" PRIu64, i ? "," : "",
			      (sample - d->min) * SPARK_FIXED_POINT / spark_step(d));
	}
	jw_string(w, key, bars.data ?: "");
}

static void write_event(struct json_writer *w, const struct value *value)
{
	const struct histogram *histogram = &value->sampling->histogram;
	struct histogram nonzero = histogram_nonzero(histogram);
	struct distribution all = distribution_of(histogram), nz = distribution_of(&nonzero);
	AUTO_FREE char *mean = xasprintf("%.2f", all.mean);

	jw_object(w, value->name);
	jw_uint(w, "BUCKETS", all.distinct);
	jw_uint(w, "COUNT", all.count);
	jw_uint(w, "F", spark_step(&all));
	jw_uint(w, "F_NZ", spark_step(&nz));
	jw_uint(w, "MAX", all.max);
	jw_raw(w, "MEAN", mean);
	jw_uint(w, "MEDIAN", all.median);
	jw_uint(w, "MIN", all.min);
	jw_uint(w, "MIN_NZ", nz.min);
	jw_uint(w, "MODE", all.mode);
	jw_uint(w, "MODE_COUNT", all.mode_count);
	jw_uint(w, "NZ_MEDIAN", nz.median);
	jw_uint(w, "NZ_MODE", nz.mode);
	jw_uint(w, "NZ_MODE_COUNT", nz.mode_count);
	write_spark(w, "SPARK_BUCKETS", histogram, &all);
	write_spark(w, "SPARK_BUCKETS_NZ", &nonzero, &nz);
	jw_end_object(w);
}

/* Add the value's samples to those of its name in upper case. Returns whether any is above 0. */
static bool pool(struct metrics *events, const struct value *value)
{
	AUTO_FREE char *name = xstrdup(value->name);

	if (!value->sampling || value->sampling->histogram.n == 0)
		return false;
	for (char *c = name; *c; c++)
		*c = (char)toupper((unsigned char)*c);

	struct value *event = metrics_find(events, name) ?: metrics_add(events, name, NULL, 0);
	histogram_merge(&value_sampling(event)->histogram, &value->sampling->histogram);
	if (value->sampling->lost > 0)
		log_warning("%s: %" PRIu64 " samples were lost", name, value->sampling->lost);
	if (value->sampling->throttled)
		log_warning("%s: sampling was throttled; raise the period", name);
	return histogram_nonzero(&value->sampling->histogram).n > 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct value *)a)->name, ((const struct value *)b)->name);
}

static int print_table(struct view *view, const struct result *result, struct error *err)
{
	SCOPED(metrics) struct metrics events = { 0 };
	SCOPED(buffer) struct buffer text = { 0 };
	struct json_writer w = { .out = &text, .pretty = true };
	bool any_latency = false;

	FOREACH(variant, result->variants, result->n_variants)
		FOREACH(run, variant->runs, variant->n_runs)
			FOREACH(value, run->metrics.values, run->metrics.n)
				any_latency |= pool(&events, value);
	if (!any_latency) {
		error_fill(err, ERROR_LOCAL, "", "the result has no retirement latency above 0");
		return error_advise(err, -ENODATA, "perfmonctl retlat measures them");
	}

	qsort(events.values, events.n, sizeof(*events.values), compare_names);
	jw_object(&w, NULL);
	jw_object(&w, "Data");
	FOREACH(event, events.values, events.n)
		write_event(&w, event);
	jw_end_object(&w);
	jw_end_object(&w);
	fprintf(view->out, "%s\n", text.data);
	return 0;
}

const struct format format_toplev = {
	.name = "toplev",
	.summary = "Retirement latencies, for toplev --ret-latency",
	.result = print_table,
};
