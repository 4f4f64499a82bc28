#include "client/view/export/comparison_json.h"

#include <math.h>

#include "client/view/layout/change_text.h"
#include "common/wire/encode.h"

#define SCHEMA 1

static void add_observations(struct json_writer *w, const char *key,
			     const struct observations *observations)
{
	const struct summary *summary = &observations->summary;

	if (!observations->present) {
		jw_raw(w, key, "null");
		return;
	}
	jw_object(w, key);
	jw_uint(w, "n", summary->n);
	jw_double(w, "mean", summary->n > 0 ? summary->mean : NAN);
	jw_double(w, "median", summary->n > 0 ? summary->median : NAN);
	jw_double(w, "stdev", summary->n > 1 ? summary->stdev : NAN);
	jw_double(w, "min", summary->n > 0 ? summary->min : NAN);
	jw_double(w, "max", summary->n > 0 ? summary->max : NAN);
	jw_uint(w, "outliers", outliers_count(observations->numbers, &observations->summary));
	jw_string(w, "status", status_names[observations->status]);
	jw_optional_string(w, "reason", observations->reason);
	jw_end_object(w);
}

static void add_estimate(struct json_writer *w, const char *key, const struct change *change,
			 bool relative)
{
	const struct estimate *estimate = relative ? &change->relative : &change->estimate;

	if (change->verdict == VERDICT_INCOMPARABLE ||
	    (relative && change->base.summary.mean == 0)) {
		jw_raw(w, key, "null");
		return;
	}
	jw_object(w, key);
	jw_double(w, "value", estimate->difference);
	jw_double(w, "low", change_has_interval(change) ? estimate->low : NAN);
	jw_double(w, "high", change_has_interval(change) ? estimate->high : NAN);
	jw_end_object(w);
}

static void add_change(struct json_writer *w, const char *key, const struct change *change)
{
	jw_object(w, key);
	jw_optional_string(w, "unit", change_unit(change));
	add_observations(w, "base", &change->base);
	add_observations(w, "new", &change->new);
	jw_string(w, "verdict", verdict_names[change->verdict]);
	jw_optional_string(w, "reason", change->problem);
	jw_optional_bool(w, "tooNoisy", change_is_too_noisy(change));
	jw_optional_uint(w, "window", change->window);
	add_estimate(w, "difference", change, false);
	add_estimate(w, "relative", change, true);
	jw_end_object(w);
}

static void add_changes(struct json_writer *w, const char *key, const struct changes *changes)
{
	jw_object(w, key);
	FOREACH(change, changes->items, changes->n)
		add_change(w, change->metric, change);
	jw_end_object(w);
}

static void add_parts(struct json_writer *w, const char *key, const struct part_changes *parts)
{
	jw_array(w, key);
	FOREACH(part, parts->items, parts->n) {
		jw_object(w, NULL);
		jw_optional_string(w, "name", part->name);
		jw_optional_string(w, "group", part->group);
		if (part->cpu != NONE)
			jw_uint(w, "cpu", part->cpu);
		jw_bool(w, "moved", part->moved);
		add_changes(w, "metrics", &part->changes);
		jw_end_object(w);
	}
	jw_end_array(w);
}

static void add_judgement(struct json_writer *w, const struct judgement *judgement)
{
	AUTO_FREE char *message = text_of_judgement(judgement);

	jw_object(w, NULL);
	jw_string(w, "metric", judgement->gate->metric);
	jw_double(w, "limit", judgement->gate->limit);
	jw_bool(w, "relative", judgement->gate->relative);
	jw_optional_bool(w, "below", judgement->gate->is_below);
	jw_optional_string(w, "region", judgement->gate->region);
	jw_string(w, "outcome", outcome_names[judgement->outcome]);
	jw_optional_uint(w, "runsNeeded", judgement->runs_needed);
	jw_optional_string(w, "cause", judgement->cause ? judgement->cause->name : NULL);
	jw_string(w, "message", message);
	jw_end_object(w);
}

static void add_pair(struct json_writer *w, const struct pair *pair)
{
	jw_object(w, NULL);
	jw_string(w, "base", pair->base->name);
	jw_string(w, "new", pair->new->name);
	if (pair->new->parameters.n > 0)
		jw_dict(w, "parameters", &pair->new->parameters);
	add_changes(w, "metrics", &pair->changes);
	if (pair->slots.n > 0)
		add_changes(w, "slots", &pair->slots);
	add_parts(w, "groups", &pair->breakdown.groups);
	add_parts(w, "rows", &pair->breakdown.rows);
	add_parts(w, "regions", &pair->regions.rows);
	jw_array(w, "gates");
	FOREACH(judgement, pair->judgements, pair->n_judgements)
		add_judgement(w, judgement);
	jw_end_array(w);
	jw_end_object(w);
}

static void add_source(struct json_writer *w, const char *key, const struct result *result)
{
	jw_object(w, key);
	jw_string(w, "id", result->id);
	jw_string(w, "createdAt", result->created_at);
	jw_string(w, "cpuModel", result_cpu_model(result));
	jw_bool(w, "userOnly", result->user_only);
	jw_dict(w, "tags", &result->tags);
	jw_end_object(w);
}

int comparison_print_json(struct view *view, const void *report, struct error *err)
{
	const struct comparison *comparison = report;
	SCOPED(buffer) struct buffer text = { 0 };
	struct json_writer w = { .out = &text, .pretty = true };
	bool has_outcome = comparison->gated || comparison->outcome != OUTCOME_PASSED;

	jw_object(&w, NULL);
	jw_uint(&w, "schema", SCHEMA);
	jw_string(&w, "outcome", has_outcome ? outcome_names[comparison->outcome] : NULL);
	add_source(&w, "base", comparison->base);
	add_source(&w, "new", comparison->new);
	jw_array(&w, "pairs");
	FOREACH(pair, comparison->pairs, comparison->n_pairs)
		add_pair(&w, pair);
	jw_end_array(&w);
	jw_strv(&w, "added", &comparison->added);
	jw_strv(&w, "gone", &comparison->gone);
	jw_strv(&w, "problems", &comparison->problems);
	jw_strv(&w, "warnings", &comparison->warnings);
	jw_end_object(&w);
	fprintf(view->out, "%s\n", text.data);
	return 0;
}

static void add_point(struct json_writer *w, const struct trend_point *point)
{
	jw_object(w, NULL);
	jw_string(w, "id", point->id);
	jw_string(w, "createdAt", point->created_at);
	jw_string(w, "cpuModel", point->cpu_model);
	jw_bool(w, "userOnly", point->conditions.user_only);
	jw_optional_string(w, "flaw", point->flaw);
	jw_dict(w, "tags", &point->tags);
	add_observations(w, "summary", &point->change.new);
	add_change(w, "change", &point->change);
	jw_end_object(w);
}

static void add_step(struct json_writer *w, const struct trend *trend,
		     const struct trend_step *step)
{
	const struct trend_point *point = &trend->points[step->point];
	AUTO_FREE char *message = text_of_step(trend, step);

	jw_object(w, NULL);
	jw_string(w, "id", point->id);
	jw_uint(w, "index", step->point);
	jw_string(w, "createdAt", point->created_at);
	jw_dict(w, "tags", &point->tags);
	add_change(w, "change", &step->change);
	jw_string(w, "message", message);
	jw_end_object(w);
}

int history_print_json(struct view *view, const void *report, struct error *err)
{
	const struct history *history = report;
	SCOPED(buffer) struct buffer text = { 0 };
	struct json_writer w = { .out = &text, .pretty = true };

	jw_object(&w, NULL);
	jw_uint(&w, "schema", SCHEMA);
	jw_bool(&w, "truncated", history->is_cut);
	jw_array(&w, "trends");
	FOREACH(trend, history->trends, history->n_trends) {
		SCOPED(change) struct change overall = trend_overall(trend);

		jw_object(&w, NULL);
		jw_string(&w, "metric", trend->metric);
		jw_string(&w, "variant", trend->variant);
		jw_optional_string(&w, "unit", overall.new.unit);
		if (trend->parameters.n > 0)
			jw_dict(&w, "parameters", &trend->parameters);
		jw_array(&w, "steps");
		FOREACH(step, trend->steps, trend->n_steps)
			add_step(&w, trend, step);
		jw_end_array(&w);
		jw_array(&w, "points");
		FOREACH(point, trend->points, trend->n_points)
			add_point(&w, point);
		jw_end_array(&w);
		add_change(&w, "overall", &overall);
		jw_end_object(&w);
	}
	jw_end_array(&w);
	jw_end_object(&w);
	fprintf(view->out, "%s\n", text.data);
	return 0;
}
