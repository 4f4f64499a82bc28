/* What bench and compare share: the limits, --strict, and the exit status that follows. */
#pragma once

#include "client/analysis/comparison.h"
#include "client/cli/verb.h"

struct judge_options {
	struct comparison_rules rules;
	bool strict;
};

/* clang-format off */
#define JUDGE_FLAGS(offset)                                                                        \
	{ 0, "fail-above", "METRIC=LIMIT", "Exit 1 on a rise of more than, say, 1% or 10MiB; repeatable", \
	  judge_set_gate, (offset) + offsetof(struct judge_options, rules.gates) },                \
	{ 0, "fail-below", "METRIC=LIMIT", "The same for a fall; end either in @BENCHMARK or @region:NAME", \
	  judge_set_gate_below, (offset) + offsetof(struct judge_options, rules.gates) },          \
	{ 0, "strict", NULL, "Exit 2 if a change is over its limit but inconclusive", flag_bool,   \
	  (offset) + offsetof(struct judge_options, strict) }
/* clang-format on */

flag_setter judge_set_gate, judge_set_gate_below; /* struct gates */
void judge_options_clear(struct judge_options *options);

/* Log the problems, and unless `were_seen`, the gates that did not pass. Gives the exit status. */
int judge_conclude(const struct comparison *comparison, const struct judge_options *options,
		   bool were_seen);
