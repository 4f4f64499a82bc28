#include "client/source/import/catalog.h"

#include <math.h>
#include <stdio.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/metric.h"

#define MODIFIER_LETTERS "ukhIGHpPSDWebR"

struct alias {
	const char *theirs, *ours;
};

static const struct alias aliases[] = {
	{ "cpu-cycles", "cycles" },         { "cpu_cycles", "cycles" },
	{ "CPU_CYCLES", "cycles" },         { "inst_retired", "instructions" },
	{ "INST_RETIRED", "instructions" },
};

/* The Arm architecture fixes these two codes for every core. */
static const struct alias arm_codes[] = {
	{ "event=0x11", "cycles" },
	{ "event=0x8", "instructions" },
	{ "event=0x08", "instructions" },
};

static const struct alias tool_events[] = {
	{ "duration_time", "wall-clock" },
	{ "user_time", "user-time" },
	{ "system_time", "system-time" },
};

static const char *look_up(const struct alias *table, size_t n, const char *name)
{
	FOREACH(alias, table, n)
		if (streq(alias->theirs, name))
			return alias->ours;
	return NULL;
}

static bool is_core_pmu(const char *pmu)
{
	return streq(pmu, "cpu") || text_after(pmu, "cpu_") || text_after(pmu, "armv") ||
	       text_after(pmu, "apple_");
}

static bool are_modifiers(const char *text)
{
	return text[0] && !text[strspn(text, MODIFIER_LETTERS)];
}

static void cut_modifiers(struct event_label *label, char *name)
{
	char *colon = strrchr(name, ':');

	if (colon && are_modifiers(colon + 1)) {
		TEXT_COPY(label->modifiers, colon);
		*colon = '\0';
	}
}

/* Whether these terms, which commas separate, leave what is counted as it is. */
static bool only_set_sampling(char *terms)
{
	while (terms) {
		const char *term = strsep(&terms, ",");

		if (!text_after(term, "period=") && !text_after(term, "freq="))
			return false;
	}
	return true;
}

/* Reduce CORE_PMU/NAME/MODIFIERS to its parts. Any other spelling stays whole. */
static void unwrap_pmu(struct event_label *label)
{
	AUTO_FREE char *copy = xstrdup(label->name);
	char *rest = copy;
	const char *pmu = strsep(&rest, "/");
	char *terms = strsep(&rest, "/");

	if (!rest || !is_core_pmu(pmu) || (rest[0] && !are_modifiers(rest)))
		return;

	char *name = strsep(&terms, ",");
	const char *coded =
		text_after(pmu, "armv") ? look_up(arm_codes, ARRAY_SIZE(arm_codes), name) : NULL;
	if (!name[0] || (strchr(name, '=') && !coded) || !only_set_sampling(terms))
		return;
	cut_modifiers(label, name);
	if (rest[0])
		snprintf(label->modifiers, sizeof(label->modifiers), ":%s", rest);
	TEXT_COPY(label->pmu, pmu);
	TEXT_COPY(label->name, coded ?: name);
}

void event_label_parse(const char *text, struct event_label *label)
{
	*label = (struct event_label){ 0 };
	TEXT_COPY(label->name, text);

	char *bracket = strstr(label->name, " [");
	if (bracket) {
		*bracket = '\0';
		TEXT_COPY(label->pmu, bracket + 2);
		label->pmu[strcspn(label->pmu, "]")] = '\0';
	}
	cut_modifiers(label, label->name);
	unwrap_pmu(label);

	const char *alias = look_up(aliases, ARRAY_SIZE(aliases), label->name);
	if (alias)
		TEXT_COPY(label->name, alias);
}

bool event_label_is_for_cpi(const struct event_label *label)
{
	return streq(label->name, "cycles") || streq(label->name, "instructions");
}

static int set_unit(struct catalog_metric *metric, const struct event_label *label,
		    const char *unit, double scale, struct error *err)
{
	bool is_time = metric->of_whole || streq(label->name, "task-clock") ||
		       streq(label->name, "cpu-clock");

	TEXT_COPY(metric->given_unit, unit);
	metric->factor = 1;
	if (event_label_is_for_cpi(label))
		return 0;
	metric->factor = streq(unit, "msec") ? scale * (double)NS_PER_MS : scale;
	metric->in_seconds = streq(unit, "msec") || streq(unit, "ns") || (is_time && !unit[0]);
	TEXT_COPY(metric->unit, metric->in_seconds ? "s" : unit);
	if (!is_time || metric->in_seconds)
		return 0;
	error_fill(err, ERROR_LOCAL, "", "%.200s is in '%s', where perf has msec or ns",
		   metric->name, unit);
	return error_advise(err, -EBADMSG, ADVICE_AS_WRITTEN);
}

int catalog_check_printed(const struct catalog *catalog, size_t event, double number,
			  const char *unit, struct error *err)
{
	const struct catalog_metric *metric = &catalog->metrics[catalog->metric_of[event]];

	if (!streq(unit, metric->given_unit)) {
		error_fill(err, ERROR_LOCAL, "", "the unit of %.200s changes from '%s' to '%s'",
			   metric->name, metric->given_unit, unit);
		return error_advise(err, -EBADMSG, ADVICE_AS_WRITTEN);
	}
	/* A time without a unit is taken as nanoseconds, and those are whole. */
	if (metric->in_seconds && !unit[0] && number != floor(number)) {
		error_fill(err, ERROR_LOCAL, "",
			   "%.200s has a fraction and no unit, so it may be in msec or in ns",
			   metric->name);
		return error_advise(err, -EBADMSG, "write msec or ns into the field for its unit");
	}
	return 0;
}

double catalog_convert(const struct catalog_metric *metric, double number)
{
	number *= metric->factor;
	return metric->in_seconds ? round(number) / (double)NS_PER_S : number;
}

static bool is_unit(const char *text)
{
	char escaped[sizeof(((struct catalog_metric *)NULL)->unit)];

	text_escape_into(escaped, sizeof(escaped), text);
	return streq(escaped, text);
}

static bool can_join(const struct catalog_metric *metric, const char *pmu)
{
	FOREACH(member, metric->members, metric->n_members)
		if (!member->pmu[0] || streq(member->pmu, pmu))
			return false;
	return pmu[0] && metric->n_members < CATALOG_MAX_PMUS;
}

static bool has_name(const void *set, const char *name)
{
	const struct catalog *catalog = set;

	FOREACH(metric, catalog->metrics, catalog->n_metrics)
		if (streq(metric->name, name))
			return true;
	return false;
}

static struct catalog_metric *add_metric(struct catalog *catalog, const char *stem)
{
	char *name = metric_unique_name(stem, has_name, catalog);
	struct catalog_metric *metric = PUSH(catalog->metrics, catalog->n_metrics);

	metric->name = name;
	metric->stem = xstrdup(stem);
	return metric;
}

int catalog_add(struct catalog *catalog, const struct event_label *label, const char *cgroup,
		const char *unit, double scale, struct error *err)
{
	const char *tool = look_up(tool_events, ARRAY_SIZE(tool_events), label->name);
	AUTO_FREE char *stem = tool ? xstrdup(tool)
				    : xasprintf("%s%s%s%s", label->name, label->modifiers,
						cgroup ? ":cgroup=" : "", cgroup ?: "");
	struct catalog_metric *metric = NULL;

	if (!is_unit(unit))
		return error_set(err, -EBADMSG, "the unit of %.200s is too long, or no text", stem);
	FOREACH(known, catalog->metrics, catalog->n_metrics)
		if (!metric && streq(known->stem, stem) && can_join(known, label->pmu))
			metric = known;
	if (catalog->n_events == CATALOG_MAX_EVENTS ||
	    (!metric && catalog->n_metrics == CATALOG_MAX_METRICS))
		return error_set(err, -E2BIG, "more than %d different events, or %d in all",
				 CATALOG_MAX_METRICS, CATALOG_MAX_EVENTS);
	if (!metric) {
		metric = add_metric(catalog, stem);
		metric->of_whole = tool;

		int r = set_unit(metric, label, unit, scale, err);
		if (r < 0)
			return r;
	}

	struct catalog_member *member = PUSH(metric->members, metric->n_members);
	member->event = catalog->n_events;
	TEXT_COPY(member->pmu, label->pmu);
	*PUSH(catalog->metric_of, catalog->n_events) = (size_t)(metric - catalog->metrics);
	return 0;
}

void catalog_clear(struct catalog *catalog)
{
	FOREACH(metric, catalog->metrics, catalog->n_metrics) {
		free(metric->name);
		free(metric->stem);
		free(metric->members);
	}
	free(catalog->metrics);
	free(catalog->metric_of);
	*catalog = (struct catalog){ 0 };
}
