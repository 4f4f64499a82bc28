#include "client/source/tables/offers.h"

#include <strings.h>

#include "client/source/daemon/catalogue.h"
#include "client/source/tables/expand.h"
#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/model/formula.h"

struct survey {
	struct machine_tables *tables;
	const struct offers *daemons;
};

/* Why an event, as the daemon takes it, cannot be counted; or NULL. The caller frees it. */
static char *find_obstacle(const struct survey *s, const char *event)
{
	const struct description *daemon = &s->tables->daemon;
	SCOPED(spelling) struct spelling spelling = { 0 };

	if (!spelling_parse(event, &spelling))
		return NULL;

	const char *pmu_name = spelling.terms.n > 0 ? spelling.head : NULL;
	const struct described_pmu *pmu = pmu_name ? machine_tables_pmu(s->tables, pmu_name) : NULL;
	if (pmu_name && !pmu)
		return xasprintf("this machine has no PMU named %s", pmu_name);
	if (pmu && (!pmu->is_core || strstr(event, ",any=")) &&
	    !strv_contains(&daemon->allowed_targets, "cpus"))
		return xstrdup("it needs root or the system-wide group");
	if (pmu && strchr(event, '='))
		return NULL;

	const char *name = pmu ? spelling.terms.items[0] : spelling.head;
	const struct offer *offer = offers_find(s->daemons, name);
	return offer ? xstrdup(offer->reason) : xasprintf("this machine has no event %s", name);
}

static struct offer *add_row_offer(const struct table_row *row, const char *name,
				   struct offers *into)
{
	struct offer *offer = PUSH(into->items, into->n);

	offer->name = xstrdup(name);
	offer->description = xstrdup(dict_get(&row->fields, "BriefDescription")
					     ?: dict_get(&row->fields, "PublicDescription") ?: "");
	return offer;
}

static void judge_offer(const struct survey *s, const struct strv *events, struct offer *offer)
{
	for (size_t i = 0; !offer->reason && i < events->n; i++)
		offer->reason = find_obstacle(s, events->items[i]);
	offer->available = !offer->reason;
}

static void offer_metric(struct survey *s, struct table_row *row, struct offers *into)
{
	AUTO(formula) struct formula *formula = NULL;
	SCOPED(strv) struct strv events = { 0 };
	struct formula_spec spec = { .name = machine_tables_metric_name(s->tables, row, NULL, "") };
	struct error ignored;

	expand_metric(s->tables, row, "", &spec);
	if (spec.formula && formula_parse(spec.formula, &formula, &ignored) == 0)
		formula_names(formula, &events);

	struct offer *offer = add_row_offer(row, spec.name, into);
	offer->unit = STEAL(spec.unit);
	offer->reason = STEAL(spec.reason);
	offer->formula = xstrdup(dict_get(&row->fields, "MetricExpr"));
	offer->groups = xstrdup(row->groups);
	judge_offer(s, &events, offer);
	formula_spec_release(&spec);
}

static void offer_event(const struct survey *s, struct table_row *row, struct offers *into)
{
	SCOPED(strv) struct strv encodings = { 0 };
	struct table_row *last;
	struct error err;

	int r = expand_event(s->tables, &(struct spelling){ .head = row->name, .modifiers = "" },
			     NULL, &encodings, &last, &err);
	/* An event of several kinds of core is offered once. */
	if (r == 0 && last != row)
		return;

	struct offer *offer = add_row_offer(row, row->name, into);
	offer->reason = r < 0 ? xstrdup(err.message) : NULL;
	offer->formula = r < 0 ? NULL : strv_join(&encodings, "+");
	judge_offer(s, &encodings, offer);
}

/* A group is available if any of its members is. */
static void offer_group(const char *group, const struct offers *metrics, struct offers *into)
{
	SCOPED(strv) struct strv members = { 0 };
	bool is_available = false;

	FOREACH(metric, metrics->items, metrics->n) {
		SCOPED(strv) struct strv groups = { 0 };

		table_split_groups(metric->groups, &groups);
		if (strv_contains(&groups, group)) {
			strv_add(&members, metric->name);
			is_available |= metric->available;
		}
	}
	*PUSH(into->items, into->n) = (struct offer){
		.name = xstrdup(group),
		.description =
			xasprintf("A group of %zu metric%s", members.n, members.n == 1 ? "" : "s"),
		.reason =
			is_available ? NULL : xstrdup("none of the group's metrics can be counted"),
		.formula = strv_join(&members, ", "),
		.available = is_available,
	};
}

static bool is_wanted(const struct offer *metric, const char *pattern)
{
	SCOPED(strv) struct strv groups = { 0 };

	table_split_groups(metric->groups, &groups);
	FOREACH(group, groups.items, groups.n)
		if (pattern && strcasecmp(*group, pattern) == 0)
			return true;
	return catalogue_matches(metric->name, pattern);
}

/* libpfm4's names of events that a table has: the table's encoding is the one that is used. */
static void drop_overridden(const struct table *table, struct offers *offers)
{
	SCOPED(offers) struct offers old = *offers;
	size_t n;

	*offers = (struct offers){ 0 };
	FOREACH(offer, old.items, old.n) {
		const struct table_row *row = table_find(table, offer->name, &n);

		if (!row || row->is_metric) {
			*PUSH(offers->items, offers->n) = *offer;
			*offer = (struct offer){ 0 };
		}
	}
}

void tables_add_offers(struct machine_tables *tables, const struct offers *daemons,
		       const char *pattern, struct offers *into)
{
	SCOPED(offers) struct offers metrics = { 0 };
	SCOPED(strv) struct strv groups = { 0 };
	struct survey s = { tables, daemons };

	drop_overridden(&tables->table, into);
	FOREACH(row, tables->table.rows, tables->table.n_rows) {
		if (!row->is_metric && catalogue_matches(row->name, pattern))
			offer_event(&s, row, into);
		if (machine_tables_has_metric(tables, row)) {
			offer_metric(&s, row, &metrics);
			table_split_groups(row->groups, &groups);
		}
	}
	strv_sort(&groups);
	FOREACH(group, groups.items, groups.n)
		if (catalogue_matches(*group, pattern))
			offer_group(*group, &metrics, into);
	FOREACH(metric, metrics.items, metrics.n) {
		if (is_wanted(metric, pattern)) {
			*PUSH(into->items, into->n) = *metric;
			*metric = (struct offer){ 0 };
		}
	}
}
