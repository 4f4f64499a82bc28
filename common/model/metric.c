#include "common/model/metric.h"

#include <errno.h>

#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/model/formula.h"

const struct metric metric_table[] = {
	{ .name = "wall-clock",
	  .unit = "s",
	  .description = "Elapsed time",
	  .kind = METRIC_WALL_CLOCK },
	{ .name = "user-time",
	  .unit = "s",
	  .description = "CPU time of a command in user mode",
	  .kind = METRIC_OF_COMMAND },
	{ .name = "system-time",
	  .unit = "s",
	  .description = "CPU time of a command in kernel mode",
	  .kind = METRIC_OF_COMMAND },
	{ .name = "maxrss",
	  .unit = "B",
	  .description = "Peak resident memory of a command's largest process",
	  .value_kind = VALUE_LEVEL,
	  .kind = METRIC_OF_COMMAND },
	{ .name = "simulated-instructions",
	  .description = "User-mode instructions of a command, from a separate pass under Valgrind",
	  .kind = METRIC_OF_COMMAND },
	{ .name = "cpi",
	  .description = "Cycles per instruction",
	  .kind = METRIC_RATIO,
	  .value_kind = VALUE_FORMULA,
	  .above = "cycles",
	  .below = "instructions" },
	{ .name = "ipc",
	  .description = "Instructions per cycle",
	  .kind = METRIC_RATIO,
	  .value_kind = VALUE_FORMULA,
	  .above = "instructions",
	  .below = "cycles",
	  .higher_is_better = true },
	{ .name = "ghz",
	  .description = "Cycles per nanosecond on a CPU",
	  .kind = METRIC_FREQUENCY,
	  .value_kind = VALUE_FORMULA,
	  .above = "cycles",
	  .higher_is_better = true },
	{ .name = "cpus-utilized",
	  .description = "CPUs kept busy, on average",
	  .kind = METRIC_UTILIZATION,
	  .value_kind = VALUE_FORMULA,
	  .above = "task-clock" },
	{ .name = "branch-miss-rate",
	  .description = "Share of branches that were mispredicted, 0 to 1",
	  .kind = METRIC_RATIO,
	  .value_kind = VALUE_FORMULA,
	  .above = "branch-misses",
	  .below = "branches" },
	{ .name = "cache-miss-rate",
	  .description = "Share of cache references that missed, 0 to 1",
	  .kind = METRIC_RATIO,
	  .value_kind = VALUE_FORMULA,
	  .above = "cache-misses",
	  .below = "cache-references" },
};
const size_t metric_table_size = ARRAY_SIZE(metric_table);

const struct metric *metric_find(const char *name)
{
	FOREACH(metric, metric_table, metric_table_size) {
		const char *rest =
			name[0] == metric->name[0] ? text_after(name, metric->name) : NULL;

		if (rest && (!*rest || *rest == ':' || *rest == '#'))
			return metric;
	}
	return NULL;
}

static void append_event(struct buffer *formula, const char *event, const char *modifiers)
{
	AUTO_FREE char *name = modifiers[0] ? xasprintf("%s%s", event, modifiers) : NULL;

	formula_append_name(formula, name ?: event);
}

char *metric_formula(const struct metric *metric, const char *name)
{
	const char *modifiers = name + strlen(metric->name);
	struct buffer formula = { 0 };

	if (!metric->above)
		return NULL;
	append_event(&formula, metric->above, modifiers);
	buffer_puts(&formula, " / ");
	if (metric->below)
		append_event(&formula, metric->below, modifiers);
	else
		append_event(&formula,
			     metric->kind == METRIC_FREQUENCY ? METRIC_COUNTED_TIME : "wall-clock",
			     "");
	buffer_puts(&formula, metric->kind == METRIC_FREQUENCY ? " / 1e9" : "");
	return buffer_steal(&formula);
}

void metric_defaults(enum metric_defaults which, struct strv *into)
{
	static const char *const times[] = {
		[DEFAULTS_OF_COMMAND] = "wall-clock,user-time,system-time,maxrss,task-clock",
		[DEFAULTS_OF_PROCESS] = "wall-clock,task-clock",
		[DEFAULTS_OF_CPUS] = "wall-clock,cpu-clock,cpus-utilized",
	};

	metric_split_list(times[which], into);
	metric_split_list("cycles,instructions,cpi,page-faults,context-switches", into);
}

char *metric_unique_name(const char *name, bool (*is_taken)(const void *set, const char *name),
			 const void *set)
{
	char *unique = xstrdup(name);

	for (unsigned number = 2; is_taken(set, unique); number++) {
		free(unique);
		unique = xasprintf("%s#%u", name, number);
	}
	return unique;
}

static bool is_in_list(const void *names, const char *name)
{
	return strv_contains(names, name);
}

void metric_add_unique(struct strv *names, const char *name)
{
	AUTO_FREE char *unique = metric_unique_name(name, is_in_list, names);

	strv_add(names, unique);
}

/* The comma or NUL that ends the name at `text`. NULL if its brackets do not match. */
static const char *end_of_name(const char *text)
{
	bool in_terms = false, in_group = false;

	for (; *text && (*text != ',' || in_terms || in_group); text++) {
		if (*text == '/') {
			in_terms = !in_terms;
		} else if (*text == '{' || *text == '}') {
			if (in_group != (*text == '}'))
				return NULL;
			in_group = !in_group;
		}
	}
	return in_terms || in_group ? NULL : text;
}

int metric_split_list(const char *list, struct strv *into)
{
	SCOPED(strv) struct strv names = { 0 };

	for (;;) {
		const char *end = end_of_name(list);
		if (!end)
			return -EINVAL;

		AUTO_FREE char *copy = xstrndup(list, end - list);
		const char *name = text_trim(copy);
		if (!name[0])
			return -EINVAL;
		strv_add(&names, name);
		if (!*end)
			break;
		list = end + 1;
	}
	strv_extend(into, &names);
	return 0;
}

int metric_expand_braces(const char *item, struct strv *into)
{
	SCOPED(strv) struct strv members = { 0 };
	const char *end = strchr(item, '}');

	if (item[0] != '{') {
		strv_add(into, item);
		return 0;
	}
	AUTO_FREE char *inside = end ? xstrndup(item + 1, end - item - 1) : NULL;
	if (!inside || (end[1] && end[1] != ':') || metric_split_list(inside, &members) < 0)
		return -EINVAL;
	FOREACH(member, members.items, members.n) {
		AUTO_FREE char *name = xasprintf("%s%s", *member, end + 1);

		strv_add(into, name);
	}
	return 0;
}
