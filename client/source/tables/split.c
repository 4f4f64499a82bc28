#include "client/source/tables/split.h"

#include "client/source/tables/expand.h"
#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/model/formula.h"
#include "common/model/metric.h"

#define TOPDOWN_EVENTS 6 /* level 1 takes about so many, where the CPU has no special counter */

/* Times, the kernel's own events and the top-down fractions take none of the general counters. */
static bool takes_counter(const char *event)
{
	static const char *const free_words[] = { "-clock",         "-time",      "_time",
						  "faults",         "-switches",  "migrations",
						  "maxrss",         "simulated-", "topdown-",
						  "TOPDOWN.SLOTS/", "msr/",       "power/",
						  "uncore_",        "cstate_" };
	SCOPED(spelling) struct spelling spelling = { 0 };

	FOREACH(word, free_words, ARRAY_SIZE(free_words))
		if (strstr(event, *word))
			return false;
	if (!spelling_parse(event, &spelling))
		return strstr(event, "::") || !strchr(event, ':') ||
		       (event[0] >= 'A' && event[0] <= 'Z');
	return !streq(spelling.head, "cs") && !streq(spelling.head, "slots");
}

static void add_events_of(const struct start_spec *spec, const char *name, struct strv *into)
{
	const struct metric *row = metric_find(name);
	AUTO_FREE char *text = row ? metric_formula(row, name) : NULL;
	AUTO(formula) struct formula *formula = NULL;
	SCOPED(strv) struct strv names = { 0 };
	struct error ignored;

	FOREACH(defined, spec->formulas, spec->n_formulas)
		if (streq(defined->name, name))
			string_set(&text, defined->formula ?: "0");
	if (text && formula_parse(text, &formula, &ignored) == 0)
		formula_names(formula, &names);
	else
		strv_add(&names, name);

	FOREACH(event, names.items, names.n)
		if (takes_counter(*event))
			strv_add_once(into, "%s", *event);
	/* The daemon chooses these events. Its shares belong together, and so get one run. */
	for (int i = 0;
	     !text && text_after(name, "topdown") && name[7] != '-' && i < TOPDOWN_EVENTS; i++)
		strv_add_once(into, "topdown#%d", i);
}

static size_t count_new(const struct strv *events, const struct strv *known)
{
	size_t n = 0;

	FOREACH(event, events->items, events->n)
		n += !strv_contains(known, *event);
	return n;
}

/* The list that the events add least to, among those where they fit; or n. */
static size_t choose_list(const struct strv *taken, size_t n, const struct strv *events,
			  unsigned counters)
{
	size_t best = n, fewest = SIZE_MAX;

	for (size_t i = 0; i < n; i++) {
		size_t added = count_new(events, &taken[i]);
		bool fits = events->n == 0 || taken[i].n == 0 || taken[i].n + added <= counters ||
			    (added == 0 && events->n > counters);

		if (fits && added < fewest) {
			best = i;
			fewest = added;
		}
	}
	return best;
}

size_t split_metrics(const struct start_spec *spec, unsigned counters, struct strv **ret_lists)
{
	struct strv *lists = xcalloc(spec->metrics.n + 1, sizeof(*lists));
	AUTO_FREE struct strv *taken = xcalloc(spec->metrics.n + 1, sizeof(*taken));
	size_t n = 1;

	FOREACH(item, spec->metrics.items, spec->metrics.n) {
		SCOPED(strv) struct strv members = { 0 }, events = { 0 };

		metric_expand_braces(*item, &members);
		FOREACH(member, members.items, members.n)
			add_events_of(spec, *member, &events);

		size_t i = choose_list(taken, n, &events, counters);
		n = MAX(n, i + 1);
		strv_add(&lists[i], *item);
		FOREACH(event, events.items, events.n)
			strv_add_once(&taken[i], "%s", *event);
	}
	FOREACH(events, taken, n)
		strv_clear(events);
	*ret_lists = lists;
	return n;
}
