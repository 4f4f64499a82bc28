#include "client/cli/judge.h"

#include "client/view/layout/change_text.h"
#include "common/base/log.h"

int judge_set_gate(void *field, char *const *values, struct error *err)
{
	return gates_parse(field, values[0], err);
}

int judge_set_gate_below(void *field, char *const *values, struct error *err)
{
	return gates_parse_below(field, values[0], err);
}

void judge_options_clear(struct judge_options *options)
{
	gates_clear(&options->rules.gates);
	strv_clear(&options->rules.metrics);
}

static void log_judgements(const struct comparison *comparison)
{
	FOREACH(pair, comparison->pairs, comparison->n_pairs) {
		FOREACH(judgement, pair->judgements, pair->n_judgements) {
			AUTO_FREE char *line =
				comparison_describe_judgement(comparison, pair, judgement);

			if (judgement->outcome == OUTCOME_INCONCLUSIVE)
				log_warning("%s", line);
			else if (judgement->outcome != OUTCOME_PASSED)
				log_error("%s", line);
		}
	}
}

int judge_conclude(const struct comparison *comparison, const struct judge_options *options,
		   bool were_seen)
{
	if (!were_seen)
		log_judgements(comparison);
	FOREACH(problem, comparison->problems.items, comparison->problems.n)
		log_error("%s", *problem);

	switch (comparison->outcome) {
	case OUTCOME_PASSED:
		return 0;
	case OUTCOME_INCONCLUSIVE:
		return options->strict ? EXIT_TROUBLE : 0;
	case OUTCOME_FAILED:
		return EXIT_REGRESSION;
	default:
		return EXIT_TROUBLE;
	}
}
