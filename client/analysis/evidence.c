#include "client/analysis/evidence.h"

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/model/metric.h"

const char *const mismatch_texts[] = {
	[MISMATCH_MODE] = "user-only against full counts",
	[MISMATCH_CPU_MODEL] = "another CPU model",
	[MISMATCH_TARGET] = "one side counted the command, and the other something else",
	[MISMATCH_FAILURE] = "every run failed on one side only",
};

size_t variant_count_unsuccessful(const struct variant *variant)
{
	size_t n = 0;

	FOREACH(run, variant->runs, variant->n_runs)
		n += !variant_run_succeeded(variant, run);
	return n;
}

static size_t count_failed(const struct variant *variant)
{
	size_t n = 0;

	FOREACH(run, variant->runs, variant->n_runs)
		n += run->end == END_SIGNALED || run->exit_code > 0;
	return n;
}

static size_t count_lost(const struct variant *variant)
{
	size_t n = 0;

	FOREACH(run, variant->runs, variant->n_runs)
		n += !run->is_repeated && (!variant_run_succeeded(variant, run) ||
					   run->end == END_RUNNING || run->end == END_EXPIRED);
	return n;
}

/* Release 0.1 gave counted zeros for a run that was paused from start to end. */
static bool measured_nothing(const struct run *run)
{
	static const char *const never_zero[] = { "wall-clock", "task-clock" };
	bool has_clock = false;

	FOREACH(value, run->metrics.values, run->metrics.n) {
		if (!value_is_known(value) || value->kind != VALUE_COUNT)
			continue;

		const struct metric *metric = metric_find(value->name);
		if (value->number != 0 && !metric)
			return false;
		FOREACH(name, &never_zero[0], ARRAY_SIZE(never_zero))
			has_clock |= value->number == 0 && streq(value->name, *name);
		has_clock |= value->n_readings > 0 && value->readings[0].reading.enabled_ns == 0;
	}
	return has_clock;
}

enum flaw variant_flaw(const struct result *result, const struct variant *variant, char **ret_text)
{
	size_t lost = count_lost(variant), failed = count_failed(variant), empty = 0;

	FOREACH(run, variant->runs, variant->n_runs)
		empty += variant_run_succeeded(variant, run) && measured_nothing(run);

	if (lost > 0) {
		*ret_text = xasprintf("%zu of %zu runs failed, timed out or were cut short", lost,
				      variant->n_runs);
		return FLAW_LOST_RUNS;
	}
	/* Only our own bench -i says that failures were expected. */
	if (failed > 0 && result->origin == ORIGIN_IMPORTED) {
		*ret_text = xasprintf("%zu of %zu runs failed", failed, variant->n_runs);
		return FLAW_FAILED_RUNS;
	}
	*ret_text = empty > 0 ? xasprintf("nothing was counted in %zu of %zu runs", empty,
					  variant->n_runs)
			      : NULL;
	return empty > 0 ? FLAW_NOTHING_MEASURED : FLAW_NONE;
}

const char *variant_caveat(const struct variant *variant)
{
	if (variant->ignore_failure && count_failed(variant) > 0)
		return "failed runs are among the figures, as bench -i asked";
	FOREACH(run, variant->runs, variant->n_runs)
		if ((run->end == END_EXITED || run->end == END_STOPPED) && run->exit_code == NONE)
			return "the exit status was not recorded, so a crash would go unnoticed";
	return NULL;
}

struct conditions conditions_of(const struct result *result, const struct variant *variant)
{
	return (struct conditions){
		.cpu_model = result_cpu_model(result),
		.user_only = result->user_only,
		.counts_other = variant && variant->counted,
		.all_failed =
			variant && variant->n_runs > 0 && count_failed(variant) == variant->n_runs,
	};
}

enum mismatch conditions_mismatch(const struct conditions *a, const struct conditions *b,
				  const char *metric)
{
	if (a->user_only != b->user_only && (!metric || metric_depends_on_mode(metric)))
		return MISMATCH_MODE;
	if (a->cpu_model && b->cpu_model && !streq(a->cpu_model, b->cpu_model))
		return MISMATCH_CPU_MODEL;
	if (a->counts_other != b->counts_other && (!metric || !streq(metric, "wall-clock")))
		return MISMATCH_TARGET;
	return a->all_failed != b->all_failed ? MISMATCH_FAILURE : MISMATCH_NONE;
}

static bool are_given_and_equal(const char *a, const char *b)
{
	return a && b && streq(a, b);
}

static bool have_same_numbers(const struct run *a, const struct run *b)
{
	FOREACH(value, a->metrics.values, a->metrics.n) {
		const struct value *other = metrics_find(&b->metrics, value->name);

		if (value_is_known(value) && (!other || other->number != value->number))
			return false;
	}
	return true;
}

bool results_are_one(const struct result *a, const struct result *b)
{
	/* Two measurements of an exact metric have the same numbers too. */
	bool has_identity = are_given_and_equal(a->id, b->id);

	if (a->n_variants != b->n_variants)
		return false;
	for (size_t i = 0; i < a->n_variants; i++) {
		const struct variant *x = &a->variants[i], *y = &b->variants[i];

		if (x->n_runs != y->n_runs)
			return false;
		for (size_t j = 0; j < x->n_runs; j++) {
			if (!have_same_numbers(&x->runs[j], &y->runs[j]))
				return false;
			has_identity |=
				are_given_and_equal(x->runs[j].started_at, y->runs[j].started_at) &&
				are_given_and_equal(a->created_at, b->created_at);
		}
	}
	return has_identity;
}

bool metric_depends_on_mode(const char *name)
{
	const struct metric *metric = metric_find(name);

	return !metric || metric->above;
}

const char *result_cpu_model(const struct result *result)
{
	const struct host *host = result->host;

	return host && host->cpu_model && host->cpu_model[0] ? host->cpu_model : NULL;
}
