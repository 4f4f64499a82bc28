#include "common/model/metric.h"

#include <errno.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"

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
	  .kind = METRIC_OF_COMMAND },
	{ .name = "simulated-instructions",
	  .description = "User-mode instructions of a command, from a separate pass under Valgrind",
	  .kind = METRIC_OF_COMMAND },
	{ .name = "cpi",
	  .description = "Cycles per instruction",
	  .kind = METRIC_RATIO,
	  .above = "cycles",
	  .below = "instructions" },
	{ .name = "ipc",
	  .description = "Instructions per cycle",
	  .kind = METRIC_RATIO,
	  .above = "instructions",
	  .below = "cycles",
	  .higher_is_better = true },
	{ .name = "ghz",
	  .description = "Cycles per nanosecond on a CPU",
	  .kind = METRIC_FREQUENCY,
	  .above = "cycles",
	  .higher_is_better = true },
	{ .name = "cpus-utilized",
	  .description = "CPUs kept busy, on average",
	  .kind = METRIC_UTILIZATION,
	  .above = "task-clock" },
	{ .name = "branch-miss-rate",
	  .description = "Share of branches that were mispredicted, 0 to 1",
	  .kind = METRIC_RATIO,
	  .above = "branch-misses",
	  .below = "branches" },
	{ .name = "cache-miss-rate",
	  .description = "Share of cache references that missed, 0 to 1",
	  .kind = METRIC_RATIO,
	  .above = "cache-misses",
	  .below = "cache-references" },
};
const size_t metric_table_size = ARRAY_SIZE(metric_table);

const struct metric *metric_find(const char *name)
{
	FOREACH(metric, metric_table, metric_table_size) {
		const char *rest = text_after(name, metric->name);

		if (rest && (!*rest || *rest == ':' || *rest == '#'))
			return metric;
	}
	return NULL;
}

bool metric_is_derived(const char *name)
{
	const struct metric *metric = metric_find(name);

	return metric && metric->above;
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
