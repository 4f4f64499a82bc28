#include "client/analysis/history.h"

#include <assert.h>
#include <math.h>

#include "client/analysis/steps.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

static struct trend *find_trend(struct history *history, const char *metric,
				const struct variant *variant, const char *variant_key)
{
	AUTO_FREE char *key = xasprintf("%s %s", variant_key, metric);
	size_t place = lookup_number(&history->places, key);

	if (place == history->n_trends) {
		struct trend *trend = PUSH(history->trends, history->n_trends);

		trend->metric = xstrdup(metric);
		trend->variant = xstrdup(variant->name);
		dict_extend(&trend->parameters, &variant->parameters);
	}
	return &history->trends[place];
}

static bool is_sound(const struct trend_point *point)
{
	return !point->flaw && observations_is_sound(&point->change.new);
}

static bool are_alike(const struct trend *trend, const struct trend_point *a,
		      const struct trend_point *b)
{
	return conditions_mismatch(&a->conditions, &b->conditions, trend->metric) ==
		       MISMATCH_NONE &&
	       streq(a->change.new.unit, b->change.new.unit);
}

static const struct trend_point *last_sound_point(const struct trend *trend)
{
	return trend->n_to_last_sound > 0 ? &trend->points[trend->n_to_last_sound - 1] : NULL;
}

/* Takes over `observations`, which is that of `to`. */
static struct change change_between(const char *metric, const struct trend_point *from,
				    const struct trend_point *to, struct observations observations)
{
	if (!from || to->flaw) {
		struct change lone = { .metric = xstrdup(metric), .new = observations };

		change_refuse(&lone, "%s", to->flaw ?: "nothing earlier");
		return lone;
	}

	struct change change =
		change_of(metric, observations_copy(&from->change.new), observations);
	enum mismatch mismatch = conditions_mismatch(&from->conditions, &to->conditions, metric);
	if (mismatch != MISMATCH_NONE)
		change_refuse(&change, "%s", mismatch_texts[mismatch]);
	return change;
}

/* Where failures were expected, a failed result is compared only with one that failed too. */
static char *flaw_of(const struct trend *trend, const struct result *result,
		     const struct variant *variant)
{
	const struct trend_point *last = last_sound_point(trend);
	char *flaw;

	if (variant_flaw(result, variant, &flaw) == FLAW_NONE && last &&
	    !last->conditions.all_failed && conditions_of(result, variant).all_failed)
		return xstrdup("every run failed");
	return flaw;
}

static void add_point(struct trend *trend, const struct result *result,
		      const struct variant *variant, struct observations observations)
{
	char *flaw = flaw_of(trend, result, variant);
	struct trend_point *point = PUSH(trend->points, trend->n_points);

	point->id = xstrdup(result->id);
	point->created_at = xstrdup(result->created_at);
	point->conditions = conditions_of(result, variant);
	point->conditions.cpu_model = point->cpu_model = xstrdup(result_cpu_model(result));
	point->flaw = flaw;
	dict_extend(&point->tags, &result->tags);
	point->change = change_between(trend->metric, last_sound_point(trend), point, observations);
	if (is_sound(point))
		trend->n_to_last_sound = trend->n_points;
}

/* A run that failed counts too: its result gets a point that says so. */
static bool has_metric(const struct variant *variant, const char *metric)
{
	FOREACH(run, variant->runs, variant->n_runs)
		if (metrics_find(&run->metrics, metric))
			return true;
	return false;
}

static bool is_wanted(const struct history *history, const struct variant *variant)
{
	return !history->benchmark || variant_is_called(variant, history->benchmark);
}

bool history_wants(const struct history *history, const struct result *result)
{
	FOREACH(variant, result->variants, result->n_variants)
		if (is_wanted(history, variant))
			return true;
	return !history->benchmark;
}

void history_add(struct history *history, const struct result *result, const struct strv *metrics)
{
	SCOPED(strv) struct strv keys = { 0 };

	history->n_results++;
	variant_keys(result, &keys);
	FOREACH(metric, metrics->items, metrics->n) {
		for (size_t i = 0; i < keys.n; i++) {
			const struct variant *variant = &result->variants[i];

			if (is_wanted(history, variant) && has_metric(variant, *metric))
				add_point(find_trend(history, *metric, variant, keys.items[i]),
					  result, variant, observations_of(variant, *metric));
		}
	}
}

/* Among the sound points that were measured like `first`, which it marks as `done`. */
static void find_steps(struct trend *trend, size_t first, bool *done)
{
	AUTO_FREE size_t *places = xcalloc(trend->n_points, sizeof(*places));
	AUTO_FREE double *means = xcalloc(trend->n_points, sizeof(*means));
	const struct observations *like = &trend->points[first].change.new;
	double error = 0;
	size_t n = 0;

	for (size_t i = first; i < trend->n_points; i++) {
		const struct trend_point *point = &trend->points[i];

		if (done[i] || !is_sound(point) || !are_alike(trend, &trend->points[first], point))
			continue;
		done[i] = true;
		/* A bound may be any number below it, so it says nothing of a level. */
		if (point->change.new.slack > 0)
			continue;
		places[n] = i;
		means[n++] = point->change.new.summary.mean;
		error = hypot(error, observations_mean(&point->change.new).error);
	}
	if (n == 0)
		return;

	SCOPED(levels) struct levels levels = levels_find(means, n, error / sqrt((double)n));
	FOREACH(level, levels.items + 1, levels.n - 1)
		*PUSH(trend->steps, trend->n_steps) = (struct trend_step){
			places[level->start],
			change_of(trend->metric,
				  observations_of_numbers(level[-1].numbers, level[-1].n, like),
				  observations_of_numbers(level->numbers, level->n, like)),
		};
}

static int by_point(const void *a, const void *b)
{
	size_t x = ((const struct trend_step *)a)->point, y = ((const struct trend_step *)b)->point;

	return (x > y) - (x < y);
}

static size_t *count_of_namesakes(struct lookup *counts, const struct trend *trend)
{
	AUTO_FREE char *key = xasprintf("%s\n%s", trend->metric, trend->variant);

	return lookup_slot(counts, key);
}

void history_finish(struct history *history)
{
	SCOPED(lookup) struct lookup counts = { 0 };

	FOREACH(trend, history->trends, history->n_trends)
		++*count_of_namesakes(&counts, trend);
	FOREACH(trend, history->trends, history->n_trends) {
		AUTO_FREE bool *done = xcalloc(trend->n_points, sizeof(*done));

		trend->label = variant_label(trend->variant, &trend->parameters,
					     *count_of_namesakes(&counts, trend) > 1);
		for (size_t i = 0; i < trend->n_points; i++)
			if (!done[i] && is_sound(&trend->points[i]))
				find_steps(trend, i, done);
		if (trend->n_steps > 1)
			qsort(trend->steps, trend->n_steps, sizeof(*trend->steps), by_point);
	}
}

struct change trend_overall(const struct trend *trend)
{
	assert(trend->points);
	const struct trend_point *last = last_sound_point(trend) ?: &trend->points[0];
	const struct trend_point *first = trend->points;

	while (first < last && (!is_sound(first) || !are_alike(trend, first, last)))
		first++;
	return change_between(trend->metric, first < last ? first : NULL, last,
			      observations_copy(&last->change.new));
}

void history_clear(struct history *history)
{
	FOREACH(trend, history->trends, history->n_trends) {
		FOREACH(point, trend->points, trend->n_points) {
			free(point->id);
			free(point->created_at);
			free(point->cpu_model);
			free(point->flaw);
			dict_clear(&point->tags);
			change_clear(&point->change);
		}
		FOREACH(step, trend->steps, trend->n_steps)
			change_clear(&step->change);
		free(trend->points);
		free(trend->steps);
		free(trend->metric);
		free(trend->variant);
		free(trend->label);
		dict_clear(&trend->parameters);
	}
	free(history->trends);
	lookup_clear(&history->places);
	*history = (struct history){ 0 };
}
