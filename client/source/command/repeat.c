#include "client/source/command/repeat.h"

#include "client/source/interrupt.h"
#include "client/source/remote/ssh.h"
#include "common/base/alloc.h"

char *repeat_name(const struct strv *words)
{
	struct buffer name = { 0 };

	FOREACH(word, words->items, words->n) {
		if (word != words->items)
			buffer_putc(&name, ' ');
		if (**word && !strpbrk(*word, " \t\n'\"\\$`;&|<>()*?#"))
			buffer_puts(&name, *word);
		else
			shell_quote(&name, *word);
	}
	return buffer_steal(&name);
}

static void add_shell_step(struct strv *words, const char *text)
{
	if (!text)
		return;
	strv_add(words, "sh");
	strv_add(words, "-c");
	strv_add(words, text);
}

int repeat_run(struct repeat *repeat, struct trial *trial, struct result *result, struct error *err)
{
	SCOPED(contender) struct contender contender = { .name = repeat_name(repeat->words) };
	struct variant *variant = result_add_variant(result, contender.name);
	const struct launch_outcome *outcome = &trial->measure.outcome;

	strv_extend(&variant->command, repeat->words);
	strv_extend(&contender.command, repeat->words);
	add_shell_step(&contender.steps[STEP_PREPARE], repeat->pre);
	add_shell_step(&contender.steps[STEP_CONCLUDE], repeat->post);
	trial->repeats = repeat->runs > 1;

	int r = repeat->pre || repeat->post ? trial_rehearse(trial, NULL, err) : 0;
	for (uint64_t i = 0; i < repeat->runs && r == 0; i++) {
		/* Intervals are printed as they come, under the number of their run. */
		if (trial->measure.spec->interval_ns)
			r = measure_settle(&trial->measure, err);
		*repeat->run_index = variant->n_runs;
		r = r ?: trial_measure(trial, &contender, i, result, variant, err);
		repeat->status = repeat->status ?: outcome->status;
	}

	bool was_interrupted = r == -EINTR;
	int finished = trial_finish(trial, r < 0 && !was_interrupted ? &(struct error){ 0 } : err);
	if (was_interrupted && variant->n_runs < repeat->runs)
		repeat->status = repeat->status ?: 128 + interrupt_signal();
	if (variant->n_runs > 0 && variant->n_runs < repeat->runs)
		strv_add_once(&result->warnings, "only %zu of %ju runs were made", variant->n_runs,
			      (uintmax_t)repeat->runs);
	return r < 0 && !was_interrupted ? r : finished;
}
