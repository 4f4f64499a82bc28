#include "daemon/session/rusage.h"

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "common/model/metric.h"
#include "daemon/pmu/kernel.h"

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
#define FIELD_NAME 2
#define FIELD_USER 14
#define FIELD_SYSTEM 15
#define FIELD_START 22

enum {
	USER_TIME,
	SYSTEM_TIME,
	MAX_RSS,
	N_METRICS
};

static const char *const names[N_METRICS] = { "user-time", "system-time", "maxrss" };

/* A list that cannot be split is passed on whole, for the plan to refuse. */
static void select_from(struct rusage_meter *meter, const struct strv *lists, struct strv *others)
{
	FOREACH(list, lists->items, lists->n) {
		SCOPED(strv) struct strv items = { 0 };

		if (metric_split_list(*list, &items) < 0)
			strv_add(others, *list);
		FOREACH(item, items.items, items.n) {
			unsigned bit = 0;

			for (unsigned i = 0; i < N_METRICS; i++)
				bit |= streq(*item, names[i]) ? 1U << i : 0;
			meter->wanted |= bit;
			if (!bit)
				strv_add(others, *item);
		}
	}
}

void rusage_select(struct rusage_meter *meter, const struct start_spec *spec,
		   struct strv *ret_metrics, struct strv *ret_optional)
{
	if (spec->metrics.n + spec->optional_metrics.n == 0) {
		meter->wanted = (1U << N_METRICS) - 1;
		return;
	}
	select_from(meter, &spec->metrics, ret_metrics);
	select_from(meter, &spec->optional_metrics, ret_optional);
	/* Two empty lists would mean the defaults. */
	if (ret_metrics->n + ret_optional->n == 0)
		strv_add(ret_metrics, "wall-clock");
}

/* 0 if the process has let go of its memory. */
static uint64_t size_after(const char *status, const char *key)
{
	const char *found = status ? strstr(status, key) : NULL;

	return found ? strtoull(found + strlen(key), NULL, 10) * 1024 : 0;
}

static bool read_proc(pid_t pid, struct rusage_reading *ret_reading)
{
	/* In this order, the start time vouches for both files. */
	AUTO_FREE char *status = file_read_text("%s/%d/status", kernel.procfs, pid);
	AUTO_FREE char *stat = file_read_text("%s/%d/stat", kernel.procfs, pid);
	char *rest = stat ? strrchr(stat, ')') : NULL;
	uint64_t fields[FIELD_START + 1] = { 0 };

	for (size_t i = FIELD_NAME; rest && i <= FIELD_START; i++)
		parse_u64(strsep(&rest, " "), &fields[i]);
	*ret_reading = (struct rusage_reading){ fields[FIELD_USER], fields[FIELD_SYSTEM],
						fields[FIELD_START], size_after(status, "\nVmRSS:"),
						size_after(status, "\nVmHWM:") };
	return rest;
}

void rusage_poll(struct rusage_meter *meter, pid_t pid, bool counts)
{
	const struct rusage_reading *last = &meter->last;
	struct rusage_reading now;

	if (!meter->wanted || (meter->is_stale && !meter->has_begun))
		return;
	if (counts)
		meter->highest_rss = MAX(meter->highest_rss, last->rss);
	if (!read_proc(pid, &now) || (meter->has_begun && now.start_time != last->start_time)) {
		meter->is_stale |= counts || !meter->has_begun;
		return;
	}
	if (counts) {
		meter->user_ticks += now.user_ticks - MIN(now.user_ticks, last->user_ticks);
		meter->system_ticks += now.system_ticks - MIN(now.system_ticks, last->system_ticks);
		/* The kernel's peak is of the whole life, so it is ours only if it has just risen.
		 */
		bool is_peak = now.peak_rss > last->peak_rss;
		uint64_t highest = is_peak ? now.peak_rss : now.rss;

		meter->saw_peak |= is_peak;
		meter->highest_rss = MAX(meter->highest_rss, highest);
		meter->is_stale = false;
	}
	meter->last = now;
	meter->has_begun = true;
}

void rusage_render(const struct rusage_meter *meter, struct metrics *into)
{
	double ticks_per_s = (double)sysconf(_SC_CLK_TCK);
	const double numbers[N_METRICS] = { (double)meter->user_ticks / ticks_per_s,
					    (double)meter->system_ticks / ticks_per_s,
					    (double)meter->highest_rss };

	for (unsigned i = 0; i < N_METRICS; i++) {
		if (!(meter->wanted & 1U << i))
			continue;

		struct value *value =
			metrics_add(into, names[i], i == MAX_RSS ? "B" : "s", numbers[i]);
		if (!meter->has_begun || (i == MAX_RSS && meter->highest_rss == 0))
			value_degrade(value, STATUS_NOT_COUNTED, "/proc gave no reading of it");
		else if (meter->is_stale || (i == MAX_RSS && meter->last.rss == 0))
			value_degrade(value, STATUS_PARTIAL,
				      "up to a second before the process exited is missing");
		else if (i == MAX_RSS && !meter->saw_peak)
			value->reason = xstrdup(
				"the highest of readings a second apart, without child processes");
		else
			value->reason = xstrdup("without child processes");
	}
}
