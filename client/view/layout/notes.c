#include "client/view/layout/notes.h"

#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/log.h"
#include "common/base/text.h"

char *notes_tags(const struct dict *tags)
{
	struct buffer text = { 0 };

	FOREACH(tag, tags->items, tags->n)
		buffer_printf(&text, "%s%s=%s", text.size ? " " : "", tag->key, tag->value);
	return buffer_steal(&text);
}

struct label notes_ending(const struct run *run)
{
	struct label label = { 0 };

	if (run->end == END_TIMED_OUT)
		TEXT_COPY(label.text, "timed out");
	else if (run->end == END_INTERRUPTED)
		TEXT_COPY(label.text, "interrupted");
	else if (run->end == END_EXPIRED)
		TEXT_COPY(label.text, "its lease ran out");
	else if (run->end == END_RUNNING)
		TEXT_COPY(label.text, "still running");
	else if (run->signal > 0 && sigabbrev_np(run->signal))
		snprintf(label.text, sizeof(label.text), "killed by SIG%s",
			 sigabbrev_np(run->signal));
	else if (run->signal > 0)
		snprintf(label.text, sizeof(label.text), "killed by signal %d", run->signal);
	else if (run->exit_code > 0)
		snprintf(label.text, sizeof(label.text), "exit status %d", run->exit_code);
	return label;
}

void notes_on_runs(const struct variant *variant, struct strv *into)
{
	SCOPED(strv) struct strv endings = { 0 };
	bool any_succeeded = false;

	FOREACH(run, variant->runs, variant->n_runs) {
		any_succeeded |= variant_run_succeeded(variant, run);
		if (notes_ending(run).text[0])
			strv_add_once(&endings, "%s", notes_ending(run).text);
	}
	FOREACH(ending, endings.items, endings.n) {
		size_t n = 0, left_out = 0;

		FOREACH(run, variant->runs, variant->n_runs) {
			if (!streq(notes_ending(run).text, *ending))
				continue;
			n++;
			left_out += any_succeeded && !variant_run_succeeded(variant, run);
		}
		if (variant->n_runs == 1)
			strv_add(into, *ending);
		else
			strv_add_once(into, "%s in %zu of %zu runs%s", *ending, n, variant->n_runs,
				      left_out ? "; left out of the figures" : "");
	}
}

static bool share_a_note(const struct value *a, const struct value *b)
{
	return a->status == b->status && streq(a->reason ?: "", b->reason ?: "");
}

static void add_note(const struct value *value, struct strv *names, bool could_simulate,
		     struct strv *into)
{
	static const char *const verdicts[] = { [STATUS_COUNTED] = "",
						[STATUS_SCALED] = " (scaled)",
						[STATUS_PARTIAL] = " (partial)",
						[STATUS_NOT_COUNTED] = " (not counted)",
						[STATUS_UNSUPPORTED] = " (unsupported)" };
	AUTO_FREE char *list = strv_join(names, ", ");
	const char *reason = value->reason ?: "no reason was given";

	if (value->status == STATUS_UNSUPPORTED && streq(list, "cycles, instructions, cpi"))
		strv_add_once(into, "no CPI: %s%s", reason,
			      could_simulate ? "; try -m simulated-instructions" : "");
	else
		strv_add_once(into, "%s%s: %s", list, verdicts[value->status], reason);
}

void notes_on_values(const struct variant *variant, const struct metrics *metrics,
		     struct strv *into)
{
	/* Only a command that we start and count can be run under Valgrind. */
	bool could_simulate = variant->command.n > 0 && !variant->counted &&
			      !metrics_find(metrics, "simulated-instructions");

	FOREACH(value, metrics->values, metrics->n) {
		SCOPED(strv) struct strv names = { 0 };

		if (!value->reason && value_is_known(value))
			continue;
		FOREACH(other, metrics->values, metrics->n)
			if (share_a_note(value, other))
				strv_add(&names, other->name);
		add_note(value, &names, could_simulate, into);
	}
}

void notes_log_user_only(const struct result *result)
{
	if (result->user_only)
		log_notice(NOTE_USER_ONLY);
}
