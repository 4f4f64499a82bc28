#include "client/view/layout/digest.h"

#include "common/base/alloc.h"

static size_t count_successes(const struct variant *variant)
{
	size_t n = 0;

	FOREACH(run, variant->runs, variant->n_runs)
		n += variant_run_succeeded(variant, run);
	return n;
}

static struct summary add_mean(struct digest *digest, const struct variant *variant, bool take_all,
			       const char *name)
{
	AUTO_FREE double *numbers = xcalloc(variant->n_runs, sizeof(*numbers));
	struct value *mean = NULL;
	size_t n = 0;

	FOREACH(run, variant->runs, variant->n_runs) {
		const struct value *value = metrics_find(&run->metrics, name);

		if (!value || !(take_all || variant_run_succeeded(variant, run)))
			continue;
		if (mean)
			value_accumulate(mean, value);
		else
			mean = metrics_add_copy(&digest->metrics, value);
		if (value_is_known(value))
			numbers[n++] = value->number;
	}
	if (n == 0)
		return (struct summary){ 0 };

	struct summary summary = summary_of(numbers, n);
	mean->number = summary.mean;
	FOREACH(kept, mean->readings, mean->n_readings) {
		kept->reading.count /= n;
		kept->reading.enabled_ns /= n;
		kept->reading.running_ns /= n;
	}
	if (n < digest->n_runs) {
		AUTO_FREE char *reason =
			xasprintf("only %zu of the %zu runs have a number", n, digest->n_runs);
		mean->status = STATUS_PARTIAL;
		string_set(&mean->reason, reason);
	}
	return summary;
}

void digest_make(struct digest *digest, const struct variant *variant)
{
	SCOPED(strv) struct strv names = { 0 };
	size_t successes = count_successes(variant);

	digest->n_runs = successes ?: variant->n_runs;
	FOREACH(run, variant->runs, variant->n_runs)
		if (successes == 0 || variant_run_succeeded(variant, run))
			digest->last = run;

	variant_metric_names(variant, &names);
	digest->summaries = xcalloc(names.n, sizeof(*digest->summaries));
	FOREACH(name, names.items, names.n) {
		size_t next = digest->metrics.n;

		digest->summaries[next] = add_mean(digest, variant, successes == 0, *name);
	}
}

void digest_clear(struct digest *digest)
{
	metrics_clear(&digest->metrics);
	free(digest->summaries);
	*digest = (struct digest){ 0 };
}
