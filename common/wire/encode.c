#include "common/wire/encode.h"

#include <math.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/model/metric.h"
#include "common/model/summary.h"

static void encode_readings(struct json_writer *w, const struct value *value)
{
	jw_array(w, "readings");
	FOREACH(kept, value->readings, value->n_readings) {
		jw_object(w, NULL);
		jw_string(w, "pmu", kept->pmu);
		jw_uint(w, "count", kept->reading.count);
		jw_uint(w, "enabledNs", kept->reading.enabled_ns);
		jw_uint(w, "runningNs", kept->reading.running_ns);
		jw_end_object(w);
	}
	jw_end_array(w);
}

static void encode_pair(struct json_writer *w, const char *key1, uint64_t number1, const char *key2,
			uint64_t number2)
{
	jw_object(w, NULL);
	jw_uint(w, key1, number1);
	jw_uint(w, key2, number2);
	jw_end_object(w);
}

static void encode_sampling(struct json_writer *w, const struct sampling *sampling)
{
	jw_array(w, "bins");
	FOREACH(bin, sampling->histogram.bins, sampling->histogram.n)
		encode_pair(w, "value", bin->value, "count", bin->count);
	jw_end_array(w);
	if (sampling->n_samples > 0) {
		jw_array(w, "samples");
		FOREACH(sample, sampling->samples, sampling->n_samples)
			encode_pair(w, "timeNs", sample->time_ns, "weight", sample->weight);
		jw_end_array(w);
	}
	jw_uint(w, "lostSamples", sampling->lost);
	jw_bool(w, "throttled", sampling->throttled);
}

/* What a built-in name implies is left out, since the decoder supplies it. */
static void encode_meaning(struct json_writer *w, const struct value *value)
{
	const struct metric *metric = metric_find(value->name);
	AUTO_FREE char *usual = metric ? metric_formula(metric, value->name) : NULL;

	if (value->kind != (metric ? metric->value_kind : VALUE_COUNT))
		jw_string(w, "kind", value_kind_names[value->kind]);
	if (value->higher_is_better != (metric && metric->higher_is_better))
		jw_bool(w, "higherIsBetter", value->higher_is_better);
	if (value->formula && !(usual && streq(usual, value->formula)))
		jw_string(w, "formula", value->formula);
	if (value->inputs.n > 0)
		encode_metrics(w, "inputs", &value->inputs);
	jw_optional_bool(w, "upperBound", value->is_upper_bound);
	jw_optional_bool(w, "implausible", value->is_implausible);
	jw_optional_uint(w, "sampleCount", value->n_samples);
	jw_optional_uint(w, "runCount", value->n_runs);
	if (value->error > 0)
		jw_double(w, "standardError", value->error);
}

static void encode_value(struct json_writer *w, const struct value *value)
{
	bool overflowed = value_is_known(value) && !isfinite(value->number);

	jw_object(w, value->name);
	jw_double(w, "value", value_is_known(value) ? value->number : NAN);
	jw_optional_string(w, "unit", value->unit);
	jw_string(w, "status", status_names[overflowed ? STATUS_NOT_COUNTED : value->status]);
	jw_optional_string(w, "reason", overflowed ? "the number is out of range" : value->reason);
	encode_meaning(w, value);
	if (value->n_readings > 0)
		encode_readings(w, value);
	if (value->sampling)
		encode_sampling(w, value->sampling);
	jw_end_object(w);
}

void encode_metrics(struct json_writer *w, const char *key, const struct metrics *metrics)
{
	jw_object(w, key);
	FOREACH(value, metrics->values, metrics->n)
		encode_value(w, value);
	jw_end_object(w);
}

static void encode_unless_none(struct json_writer *w, const char *key, int number)
{
	if (number >= 0)
		jw_uint(w, key, number);
}

static void begin_part(struct json_writer *w, const struct part *part)
{
	jw_object(w, NULL);
	encode_unless_none(w, "cpu", part->cpu);
	encode_unless_none(w, "thread", part->thread);
	jw_optional_uint(w, "pid", part->pid);
	jw_optional_bool(w, "function", part->is_function);
	jw_optional_string(w, "name", part->name);
	jw_optional_string(w, "group", part->group);
}

void encode_part(struct json_writer *w, const struct part *part)
{
	begin_part(w, part);
	encode_metrics(w, "metrics", &part->metrics);
	jw_end_object(w);
}

static void encode_parts(struct json_writer *w, const struct parts *parts)
{
	SCOPED(buffer) struct buffer borrowed = { 0 };
	const struct value *written = NULL;

	if (parts->n == 0)
		return;
	jw_array(w, "parts");
	FOREACH(part, parts->items, parts->n) {
		if (!part->borrows_metrics || part->metrics.n == 0 || w->pretty) {
			encode_part(w, part);
			continue;
		}
		if (written != part->metrics.values) {
			buffer_clear(&borrowed);
			encode_metrics(&(struct json_writer){ .out = &borrowed }, NULL,
				       &part->metrics);
			written = part->metrics.values;
		}
		begin_part(w, part);
		jw_raw(w, "metrics", borrowed.data);
		jw_end_object(w);
	}
	jw_end_array(w);
}

void encode_interval(struct json_writer *w, const char *key, const struct interval *interval)
{
	jw_object(w, key);
	jw_uint(w, "startNs", interval->start_ns);
	jw_uint(w, "endNs", interval->end_ns);
	jw_uint(w, "ticks", interval->ticks);
	jw_optional_uint(w, "pausedNs", interval->paused_ns);
	jw_optional_bool(w, "userOnly", interval->user_only);
	encode_metrics(w, "metrics", &interval->metrics);
	encode_parts(w, &interval->parts);
	jw_end_object(w);
}

void encode_run(struct json_writer *w, const char *key, const struct run *run, unsigned flags)
{
	jw_object(w, key);
	jw_optional_string(w, "startedAt", run->started_at);
	jw_string(w, "end", run_end_names[run->end]);
	encode_unless_none(w, "exitCode", run->exit_code);
	encode_unless_none(w, "signal", run->signal);
	jw_optional_bool(w, "repeated", run->is_repeated);
	if (run->other_work.cpus > 0) {
		jw_object(w, "otherWork");
		jw_double(w, "cpuSeconds", run->other_work.cpu_s);
		jw_double(w, "stealSeconds", run->other_work.steal_s);
		jw_uint(w, "cpus", run->other_work.cpus);
		jw_end_object(w);
	}
	encode_metrics(w, "metrics", &run->metrics);
	encode_parts(w, &run->parts);
	if ((flags & ENCODE_INTERVALS) && run->n_intervals > 0) {
		jw_array(w, "intervals");
		FOREACH(interval, run->intervals, run->n_intervals)
			encode_interval(w, NULL, interval);
		jw_end_array(w);
	}
	jw_end_object(w);
}

static void encode_summaries(struct json_writer *w, const struct variant *variant)
{
	SCOPED(strv) struct strv names = { 0 };

	variant_metric_names(variant, &names);
	jw_object(w, "summary");
	FOREACH(name, names.items, names.n) {
		SCOPED(series) struct series series = series_collect(variant, *name);
		if (series.n == 0)
			continue;

		struct summary summary = summary_of(series.numbers, series.n);
		jw_object(w, *name);
		jw_uint(w, "n", summary.n);
		jw_double(w, "mean", summary.mean);
		jw_double(w, "median", summary.median);
		jw_double(w, "stdev", summary.n > 1 ? summary.stdev : NAN);
		jw_double(w, "min", summary.min);
		jw_double(w, "max", summary.max);
		/* Runs with no number are not in it, so it covers only a part. */
		jw_string(
			w, "status",
			status_names[series.n_unknown > 0 ? STATUS_PARTIAL : series.worst->status]);
		jw_end_object(w);
	}
	jw_end_object(w);
}

static void encode_variant(struct json_writer *w, const struct variant *variant, unsigned flags)
{
	jw_object(w, NULL);
	jw_string(w, "name", variant->name);
	if (variant->command.n > 0)
		jw_strv(w, "command", &variant->command);
	if (variant->parameters.n > 0)
		jw_dict(w, "parameters", &variant->parameters);
	jw_optional_string(w, "counted", variant->counted);
	jw_optional_bool(w, "ignoreFailure", variant->ignore_failure);
	jw_array(w, "runs");
	FOREACH(run, variant->runs, flags & ENCODE_NO_RUNS ? 0 : variant->n_runs)
		encode_run(w, NULL, run, flags);
	jw_end_array(w);
	if (flags & ENCODE_SUMMARY)
		encode_summaries(w, variant);
	jw_end_object(w);
}

void encode_host(struct json_writer *w, const char *key, const struct host *host)
{
	jw_object(w, key);
	jw_string(w, "name", host->name ?: "");
	jw_string(w, "kernel", host->kernel ?: "");
	jw_string(w, "cpuModel", host->cpu_model ?: "");
	jw_optional_string(w, "cpuId", host->cpu_id);
	jw_uint(w, "cpus", host->cpus);
	jw_bool(w, "private", host->is_private);
	jw_end_object(w);
}

void encode_result(struct json_writer *w, const char *key, const struct result *result,
		   unsigned flags)
{
	jw_object(w, key);
	jw_uint(w, "schema", RESULT_SCHEMA);
	jw_string(w, "id", result->id);
	jw_string(w, "origin", origin_names[result->origin]);
	jw_string(w, "createdAt", result->created_at);
	if (result->host)
		encode_host(w, "host", result->host);
	jw_bool(w, "userOnly", result->user_only);
	jw_dict(w, "tags", &result->tags);
	jw_optional_string(w, "against", result->against);
	jw_array(w, "variants");
	FOREACH(variant, result->variants, result->n_variants)
		encode_variant(w, variant, flags);
	jw_end_array(w);
	jw_strv(w, "warnings", &result->warnings);
	jw_end_object(w);
}

void encode_entries(struct json_writer *w, const char *key, const struct entries *entries)
{
	jw_array(w, key);
	FOREACH(entry, entries->items, entries->n) {
		jw_object(w, NULL);
		jw_string(w, "id", entry->id);
		jw_uint(w, "ownerUid", entry->owner_uid);
		jw_string(w, "createdAt", entry->created_at);
		jw_optional_string(w, "storedAt", entry->stored_at);
		jw_string(w, "title", entry->title);
		jw_dict(w, "tags", &entry->tags);
		jw_optional_string(w, "state", entry->state);
		if (entry->metrics.n > 0)
			jw_strv(w, "metrics", &entry->metrics);
		jw_optional_uint(w, "leaseSeconds", entry->lease_s);
		jw_optional_uint(w, "leaseLeftSeconds", entry->lease_left_s);
		jw_end_object(w);
	}
	jw_end_array(w);
}
