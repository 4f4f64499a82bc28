#include "client/analysis/gate.h"

#include <math.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "common/model/metric.h"

/* 1.01 - 1 is above 0.01 in binary, and a rise of exactly the limit must pass. */
#define ROUNDING 1e-13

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

int gates_parse(struct gates *gates, const char *text, struct error *err)
{
	/* The last one, since an event's terms have their own. */
	const char *equals = strrchr(text, '=');
	struct gate gate = { 0 };

	if (!equals || equals == text || !parse_limit(equals + 1, &gate)) {
		error_fill(err, ERROR_LOCAL, "", "\"%s\" is not METRIC=LIMIT", text);
		return error_advise(err, -EINVAL,
				    "write it like instructions=1%%, wall-clock=2.5ms or "
				    "maxrss=10MiB, one to a flag");
	}

	AUTO_FREE char *name = xstrndup(text, equals - text);
	const struct metric *metric = metric_find(name);
	if (metric && metric->higher_is_better) {
		error_fill(err, ERROR_LOCAL, "", "a rise of %s is not a regression", name);
		return error_advise(err, -EINVAL, "set a limit on cpi or cycles instead");
	}
	gate.metric = STEAL(name);
	gate.text = xstrdup(equals + 1);
	*PUSH(gates->items, gates->n) = gate;
	return 0;
}

void gates_clear(struct gates *gates)
{
	FOREACH(gate, gates->items, gates->n) {
		free(gate->metric);
		free(gate->text);
	}
	free(gates->items);
	*gates = (struct gates){ 0 };
}

static bool is_over(const struct gate *gate, const struct change *change)
{
	double base = fabs(change->base.summary.mean);
	double allowed = gate->relative ? gate->limit * base : gate->limit;

	return change->estimate.difference > allowed + (allowed > 0 ? ROUNDING * base : 0);
}

struct judgement gate_judge(const struct gate *gate, const struct change *change)
{
	struct judgement judgement = { .gate = gate, .change = change };

	if (change->verdict == VERDICT_INCOMPARABLE) {
		judgement.outcome = OUTCOME_UNJUDGED;
		judgement.problem = xstrdup(change->problem);
	} else if (gate->unit[0] && !streq(gate->unit, change_unit(change))) {
		judgement.outcome = OUTCOME_UNJUDGED;
		judgement.problem = xasprintf("the limit is a %s, and the metric is not",
					      streq(gate->unit, "s") ? "time" : "size");
	} else if (!is_over(gate, change)) {
		judgement.outcome = OUTCOME_PASSED;
	} else if (change->verdict == VERDICT_NO_DIFFERENCE) {
		judgement.outcome = OUTCOME_INCONCLUSIVE;
		judgement.runs_needed =
			welch_runs_needed(&change->base.summary, &change->new.summary);
	} else {
		judgement.outcome = OUTCOME_FAILED;
	}
	return judgement;
}
