#include "client/cli/verb.h"

#include "common/base/text.h"

const struct verb_group verb_groups[] = {
	{ "Measure", { &verb_run, &verb_attach, &verb_top, &verb_bench } },
	{ "Sessions that outlive the client",
	  { &verb_start, &verb_watch, &verb_pause, &verb_resume, &verb_stop, &verb_sessions } },
	{ "Results",
	  { &verb_list, &verb_show, &verb_compare, &verb_history, &verb_import, &verb_delete } },
	{ "Special reports", { &verb_cpi, &verb_retlat, &verb_callstats } },
	{ "This machine and others", { &verb_events, &verb_doctor, &verb_export, &verb_bridge } },
};
const size_t verb_groups_size = ARRAY_SIZE(verb_groups);

int verb_find(const char *name, const struct verb **ret_verb, struct error *err)
{
	struct suggestion suggestion = { .word = name };

	FOREACH(group, verb_groups, verb_groups_size) {
		FOREACH(verb, group->verbs, ARRAY_SIZE(group->verbs)) {
			if (!*verb)
				continue;
			if (streq((*verb)->name, name)) {
				*ret_verb = *verb;
				return 0;
			}
			suggestion_offer(&suggestion, (*verb)->name);
		}
	}
	error_fill(err, ERROR_LOCAL, "", "unknown verb \"%s\"", name);
	if (suggestion.best[0])
		return error_advise(err, -EINVAL, "did you mean \"%s\"?", suggestion.best);
	return error_advise(err, -EINVAL, "see perfmonctl --help");
}
