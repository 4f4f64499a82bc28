#include "client/analysis/gate.h"

#include <math.h>

#include "client/analysis/pairing.h"
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "common/model/metric.h"

/* 1.01 - 1 is above 0.01 in binary, and a rise of exactly the limit must pass. */
#define ROUNDING 1e-13

/* maxrss is an upper bound for any command that is smaller than the process that starts it. */
#define LAUNCHER_BYTES 0x1p22

#define REGION_PREFIX "region:"

const char *const outcome_names[] = {
	[OUTCOME_PASSED] = "passed",
	[OUTCOME_INCONCLUSIVE] = "inconclusive",
	[OUTCOME_FAILED] = "failed",
	[OUTCOME_UNJUDGED] = "unjudged",
};

static bool parse_limit(const char *text, struct gate *gate)
{
	AUTO_FREE char *number = xstrdup(text);
	size_t length = strlen(number);
	uint64_t whole;

	gate->relative = length > 0 && number[length - 1] == '%';
	if (gate->relative)
		number[length - 1] = '\0';

	if (parse_double(number, &gate->limit) == 0) {
		gate->limit /= gate->relative ? 100 : 1;
	} else if (parse_duration(text, &whole) == 0) {
		gate->limit = ns_to_s(whole);
		TEXT_COPY(gate->unit, "s");
	} else if (parse_size(text, &whole) == 0) {
		gate->limit = (double)whole;
		TEXT_COPY(gate->unit, "B");
	} else {
		return false;
	}
	return gate->limit >= 0;
}

/* What follows the limit's @. */
static bool parse_scope(const char *text, struct gate *gate)
{
	const char *mark = strstr(text, "@" REGION_PREFIX);

	gate->region = xstrdup(text_after(text, REGION_PREFIX));
	if (!gate->region) {
		gate->benchmark = xstrndup(text, mark ? (size_t)(mark - text) : strlen(text));
		gate->region = mark ? xstrdup(mark + strlen("@" REGION_PREFIX)) : NULL;
	}
	return (!gate->benchmark || gate->benchmark[0]) && (!gate->region || gate->region[0]);
}

/* Events and benchmarks may have = in their names, so take the first = that a limit follows. */
static bool parse_gate(const char *text, struct gate *gate)
{
	for (const char *equals = text; (equals = strchr(equals, '=')); equals++) {
		const char *end = strchrnul(equals, '@');
		AUTO_FREE char *limit = xstrndup(equals + 1, end - equals - 1);

		gate->unit[0] = '\0';
		if (equals == text || !parse_limit(limit, gate))
			continue;
		gate->metric = xstrndup(text, equals - text);
		gate->text = STEAL(limit);
		return !*end || parse_scope(end + 1, gate);
	}
	return false;
}

static void gate_clear(struct gate *gate)
{
	free(gate->metric);
	free(gate->text);
	free(gate->benchmark);
	free(gate->region);
}

static int add_gate(struct gates *gates, const char *text, bool is_below, struct error *err)
{
	SCOPED(gate) struct gate gate = { .is_below = is_below };

	if (!parse_gate(text, &gate)) {
		error_fill(err, ERROR_LOCAL, "", "\"%s\" is not METRIC=LIMIT", text);
		return error_advise(err, -EINVAL,
				    "write it like instructions=1%%, wall-clock=2.5ms@BENCHMARK or "
				    "maxrss=10MiB, one to a flag");
	}

	const struct metric *metric = metric_find(gate.metric);
	if (!is_below && metric && metric->higher_is_better) {
		error_fill(err, ERROR_LOCAL, "", "a rise of %s is not a regression", gate.metric);
		return error_advise(err, -EINVAL, "limit its fall with --fail-below");
	}
	*PUSH(gates->items, gates->n) = gate;
	gate = (struct gate){ 0 };
	return 0;
}

int gates_parse(struct gates *gates, const char *text, struct error *err)
{
	return add_gate(gates, text, false, err);
}

int gates_parse_below(struct gates *gates, const char *text, struct error *err)
{
	return add_gate(gates, text, true, err);
}

void gates_add_metrics(const struct gates *gates, struct strv *into)
{
	FOREACH(gate, gates->items, gates->n)
		if (!gate->region || !streq(gate->metric, "calls"))
			strv_add_once(into, "%s", gate->metric);
}

static bool names_either(const struct gate *gate, const struct variant *base,
			 const struct variant *new)
{
	return gate->benchmark && (variant_is_called(new, gate->benchmark) ||
				   (base && variant_is_called(base, gate->benchmark)));
}

bool gate_applies(const struct gate *gate, const struct gates *gates, const struct variant *base,
		  const struct variant *new)
{
	if (gate->benchmark)
		return names_either(gate, base, new);
	FOREACH(other, gates->items, gates->n)
		if (streq(other->metric, gate->metric) && other->is_below == gate->is_below &&
		    streq(other->region ?: "", gate->region ?: "") &&
		    names_either(other, base, new))
			return false;
	return true;
}

void gates_clear(struct gates *gates)
{
	FOREACH(gate, gates->items, gates->n)
		gate_clear(gate);
	free(gates->items);
	*gates = (struct gates){ 0 };
}

/* `amount` is new - base, and may be for a base other than the measured one. */
static bool is_over(const struct gate *gate, double amount, double base)
{
	double allowed = gate->relative ? gate->limit * fabs(base) : gate->limit;

	return (gate->is_below ? -amount : amount) >
	       allowed + (allowed > 0 ? ROUNDING * fabs(base) : 0);
}

/* Whether the truth could be over the limit, somewhere below the upper bounds. */
static bool bounds_may_hide(const struct gate *gate, const struct change *change)
{
	double base = change->base.summary.mean, new = change->new.summary.mean;

	/* No share of so little memory can be measured, and none would matter. */
	if (gate->relative && fmax(base, new) <= LAUNCHER_BYTES)
		return false;
	if (gate->is_below)
		new -= change->new.slack;
	else
		base -= change->base.slack;
	return change->base.slack + change->new.slack > 0 && is_over(gate, new - base, base);
}

static void decide_excess(struct judgement *judgement, double risk)
{
	const struct change *change = judgement->change;
	bool has_noise = change_has_interval(change);

	if (change->verdict != VERDICT_NO_DIFFERENCE &&
	    (!has_noise || change_chance(change) <= risk)) {
		judgement->outcome = OUTCOME_FAILED;
		return;
	}
	judgement->outcome = OUTCOME_INCONCLUSIVE;
	if (change->verdict != VERDICT_NO_DIFFERENCE)
		judgement->n_comparisons = (size_t)lround(RISK / risk);
	if (change->base.summary.n > 1 && change->new.summary.n > 1 && change->window == 0)
		judgement->runs_needed =
			welch_runs_needed(&change->base.summary, &change->new.summary, risk);
}

void judgement_decide(struct judgement *judgement, double risk)
{
	const struct gate *gate = judgement->gate;
	const struct change *change = judgement->change;

	judgement->outcome = OUTCOME_UNJUDGED;
	if (judgement->problem)
		return;
	if (change->verdict == VERDICT_INCOMPARABLE)
		judgement->problem = xstrdup(change->problem);
	else if (gate->unit[0] && !streq(gate->unit, change_unit(change)))
		judgement->problem = xasprintf("the limit is a %s, and the metric is not",
					       streq(gate->unit, "s") ? "time" : "size");
	else if (is_over(gate, change->estimate.difference, change->base.summary.mean))
		decide_excess(judgement, risk);
	else if (bounds_may_hide(gate, change))
		judgement->problem = xstrdup(
			"only an upper bound is known, and a change over the limit could hide below it");
	else
		judgement->outcome = OUTCOME_PASSED;
}

void judgement_clear(struct judgement *judgement)
{
	if (judgement->region_change)
		change_clear(judgement->region_change);
	free(judgement->region_change);
	free(judgement->problem);
}
