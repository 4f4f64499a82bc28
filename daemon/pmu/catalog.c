#include "daemon/pmu/catalog.h"

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/model/metric.h"
#include "daemon/pmu/native.h"
#include "daemon/pmu/probe.h"
#include "daemon/pmu/topdown.h"
#include "daemon/pmu/tracepoint.h"

static struct catalog_entry *entries;
static size_t n_entries;

static struct catalog_entry *add(const char *name, const char *description)
{
	struct catalog_entry *entry = PUSH(entries, n_entries);

	entry->name = xstrdup(name);
	entry->description = xstrdup(description);
	return entry;
}

static void refuse(struct catalog_entry *entry, int code, const struct error *err)
{
	string_set(&entry->reason,
		   code == -EACCES ? "the daemon lacks the privilege" : err->message);
}

/* Fill in what the event tells of the entry, which may be a metric that is derived from it. */
static void examine(struct catalog_entry *entry, const char *spelling, bool try_it)
{
	struct error err = { .message = "unknown event" };
	SCOPED(event) struct event event = { 0 };

	int r = event_parse(spelling, try_it && !probe_may_count(true), &event, &err);
	if (r == 0 && streq(entry->name, spelling))
		TEXT_COPY(entry->unit, event.unit);
	if (r == 0)
		entry->system_wide = event_is_system_wide(&event);
	if (r == 0 && try_it)
		r = probe_adapt(&event, 0, &err);
	if (r < 0) {
		refuse(entry, r, &err);
	} else if (event.remark && !strstr(entry->description, event.remark)) {
		AUTO_FREE char *plain = entry->description;

		entry->description = xasprintf("%s; %s", plain, event.remark);
	}
}

static void add_generic(void *userdata, const char *name, const char *description)
{
	examine(add(name, description), name, true);
}

static void add_native(void *userdata, const char *name, const char *description)
{
	examine(add(name, description), name, false);
}

static void add_tracepoint(void *userdata, const char *name, const char *description)
{
	add(name, description)->system_wide = true;
}

static void add_metrics(void)
{
	FOREACH(metric, metric_table, metric_table_size) {
		struct catalog_entry *entry = add(metric->name, metric->description);

		TEXT_COPY(entry->unit, metric->unit ?: "");
		if (metric->above)
			examine(entry, metric->above, true);
		if (metric->below)
			examine(entry, metric->below, true);
	}
}

static void add_topdown(void)
{
	struct error err;
	int r = topdown_check(&err);
	size_t first = n_entries;

	add("topdown", "Where the pipeline's slots go: level 1 of top-down analysis");
	add("topdown2", "Levels 1 and 2 of top-down analysis");
	add(TOPDOWN_SLOTS, "Pipeline slots: the operations that the CPU could have issued");
	FOREACH(category, topdown_categories, TOPDOWN_CATEGORIES) {
		struct catalog_entry *entry = add(category->metric, category->description);

		if (!topdown_has(category))
			entry->reason = xstrdup(REASON_NO_CATEGORY);
	}
	for (size_t i = first; i < n_entries; i++)
		if (r < 0 || !probe_may_count(false))
			refuse(&entries[i], r < 0 ? r : -EACCES, &err);
}

static void add_listed(const struct pmu *pmu)
{
	FOREACH(listed, pmu->events.items, pmu->events.n) {
		AUTO_FREE char *name = xasprintf("%s/%s/", pmu->name, *listed);
		AUTO_FREE char *terms = pmu_read_event(pmu, *listed, "");
		AUTO_FREE char *description = xasprintf("Listed by the kernel as %s", terms ?: "?");

		/* The boxes of a family are alike, and a server has hundreds. */
		const char *box = pmu->name + pmu_family_length(pmu);
		examine(add(name, description), name, !box[0] || streq(box, "_0"));
	}
}

const struct catalog_entry *catalog_get(size_t *ret_n)
{
	if (n_entries == 0) {
		const struct pmus *pmus = pmus_get();

		add_metrics();
		add_topdown();
		generic_list(add_generic, NULL);
		FOREACH(pmu, pmus->items, pmus->n)
			add_listed(*pmu);
		/* libpfm4 goes by the CPU's model, even where a hypervisor hides the counters. */
		if (probe_has_hardware())
			native_list(add_native, NULL);
		tracepoint_list(add_tracepoint, NULL);
	}
	*ret_n = n_entries;
	return entries;
}

void catalog_forget(void)
{
	FOREACH(entry, entries, n_entries) {
		free(entry->name);
		free(entry->description);
		free(entry->reason);
	}
	free(STEAL(entries));
	n_entries = 0;
}

void catalog_rebuild(void)
{
	size_t n;

	catalog_forget();
	native_forget();
	pmus_rescan();
	catalog_get(&n);
}

int catalog_explain_unknown(const char *name, struct error *err)
{
	const char *colon = strrchr(name, ':');
	const char *modifiers = colon && event_is_modifiers(colon + 1) ? colon : "";
	AUTO_FREE char *bare = xstrndup(name, strlen(name) - strlen(modifiers));
	struct suggestion suggestion = { .word = bare };
	size_t n;
	const struct catalog_entry *all = catalog_get(&n);

	FOREACH(entry, all, n)
		suggestion_offer(&suggestion, entry->name);
	error_fill(err, ERROR_METRIC_UNAVAILABLE, name, "unknown metric \"%s\"", name);
	if (suggestion.best[0])
		return error_advise(err, -ENOENT, "did you mean \"%s%s\"?", suggestion.best,
				    modifiers);
	return error_advise(err, -ENOENT, "perfmonctl events lists them");
}
