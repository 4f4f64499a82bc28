#include "client/analysis/history.h"

#include "client/analysis/comparison.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

static struct trend *find_trend(struct history *history, const char *metric, const char *variant)
{
	FOREACH(trend, history->trends, history->n_trends)
		if (streq(trend->metric, metric) && streq(trend->variant, variant))
			return trend;

	struct trend *trend = PUSH(history->trends, history->n_trends);
	trend->metric = xstrdup(metric);
	trend->variant = xstrdup(variant);
	return trend;
}

/* NULL if the two were measured alike. */
static const char *obstacle(const char *metric, const struct trend_point *a,
			    const struct trend_point *b)
{
	if (a->cpu_model && b->cpu_model && !streq(a->cpu_model, b->cpu_model))
		return "another CPU model";
	if (a->user_only != b->user_only && metric_depends_on_mode(metric))
		return "user-only against full counts";
	return NULL;
}

/* Among the first n points. NULL if there is none. */
static const struct trend_point *last_sound_point(const struct trend *trend, size_t n)
{
	while (n-- > 0)
		if (observations_is_sound(&trend->points[n].change.new))
			return &trend->points[n];
	return NULL;
}

/* Takes over `observations`, which is that of `to`. */
static struct change change_between(const char *metric, const struct trend_point *from,
				    const struct trend_point *to, struct observations observations)
{
	if (!from) {
		struct change first = { .metric = xstrdup(metric), .new = observations };

		change_refuse(&first, "nothing earlier");
		return first;
	}

	struct change change =
		change_of(metric, observations_copy(&from->change.new), observations);
	const char *why = obstacle(metric, from, to);
	if (why)
		change_refuse(&change, "%s", why);
	return change;
}

static void add_point(struct trend *trend, const struct result *result,
		      struct observations observations)
{
	struct trend_point *point = PUSH(trend->points, trend->n_points);

	point->id = xstrdup(result->id);
	point->created_at = xstrdup(result->created_at);
	point->cpu_model = xstrdup(result_cpu_model(result));
	point->user_only = result->user_only;
	dict_extend(&point->tags, &result->tags);
	point->change = change_between(trend->metric, last_sound_point(trend, trend->n_points - 1),
				       point, observations);
}

void history_add(struct history *history, const struct result *result, const struct strv *metrics)
{
	FOREACH(metric, metrics->items, metrics->n) {
		FOREACH(variant, result->variants, result->n_variants) {
			struct observations observations = observations_of(variant, *metric);

			if (observations.present)
				add_point(find_trend(history, *metric, variant->name), result,
					  observations);
			else
				observations_clear(&observations);
		}
	}
}

struct change trend_overall(const struct trend *trend)
{
	const struct trend_point *last =
		last_sound_point(trend, trend->n_points) ?: &trend->points[0];
	const struct trend_point *first = trend->points;

	while (first < last &&
	       (!observations_is_sound(&first->change.new) || obstacle(trend->metric, first, last)))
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
			dict_clear(&point->tags);
			change_clear(&point->change);
		}
		free(trend->points);
		free(trend->metric);
		free(trend->variant);
	}
	free(history->trends);
	*history = (struct history){ 0 };
}
