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
			meter->total.wanted = meter->interval.wanted |= bit;
			if (!bit)
				strv_add(others, *item);
		}
	}
}

void rusage_select(struct rusage_meter *meter, const struct start_spec *spec,
		   struct strv *ret_metrics, struct strv *ret_optional)
{
	if (spec->metrics.n + spec->optional_metrics.n == 0) {
		meter->total.wanted = (1U << N_METRICS) - 1;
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

void rusage_begin(struct rusage_meter *meter, pid_t pid)
{
	if (meter->total.wanted)
		meter->total.has_times = meter->interval.has_times = read_proc(pid, &meter->last);
}

void rusage_poll(struct rusage_meter *meter, pid_t pid, bool counts)
{
	const struct rusage_reading *last = &meter->last;
	struct rusage_reading now;

	if (!meter->total.has_times)
		return;
	bool is_gone = !read_proc(pid, &now) || now.start_time != last->start_time;
	if (is_gone)
		now = *last;

	/* The kernel's peak is of the process's whole life: it counts only if it just rose. */
	bool is_peak = now.peak_rss > last->peak_rss;
	const struct rusage_span used = {
		.lacks_times = is_gone,
		.lacks_rss = is_gone || now.rss == 0,
		.saw_peak = is_peak,
		.user_ticks = now.user_ticks - MIN(now.user_ticks, last->user_ticks),
		.system_ticks = now.system_ticks - MIN(now.system_ticks, last->system_ticks),
		.highest_rss = is_peak ? now.peak_rss : MAX(now.rss, last->rss),
	};
	if (counts) {
		rusage_add(&meter->total, &used);
		rusage_add(&meter->interval, &used);
	}
	meter->last = now;
}

struct rusage_span rusage_cut(struct rusage_meter *meter)
{
	struct rusage_span span = meter->interval;

	meter->interval =
		(struct rusage_span){ .wanted = span.wanted, .has_times = span.has_times };
	return span;
}

void rusage_add(struct rusage_span *sum, const struct rusage_span *next)
{
	sum->lacks_times = next->lacks_times;
	sum->lacks_rss = next->lacks_rss;
	sum->saw_peak |= next->saw_peak;
	sum->user_ticks += next->user_ticks;
	sum->system_ticks += next->system_ticks;
	sum->highest_rss = MAX(sum->highest_rss, next->highest_rss);
}

void rusage_add_names(const struct rusage_span *span, struct strv *into)
{
	for (unsigned i = 0; i < N_METRICS; i++)
		if (span->wanted & 1U << i)
			strv_add(into, names[i]);
}

void rusage_render(const struct rusage_span *span, struct metrics *into)
{
	double ticks_per_s = (double)sysconf(_SC_CLK_TCK);
	const double numbers[N_METRICS] = { (double)span->user_ticks / ticks_per_s,
					    (double)span->system_ticks / ticks_per_s,
					    (double)span->highest_rss };

	for (unsigned i = 0; i < N_METRICS; i++) {
		if (!(span->wanted & 1U << i))
			continue;

		struct value *value =
			metrics_add(into, names[i], i == MAX_RSS ? "B" : "s", numbers[i]);
		if (!span->has_times || (i == MAX_RSS && span->highest_rss == 0))
			value_degrade(value, STATUS_NOT_COUNTED,
				      "/proc gave no reading of it, or the session was paused");
		else if (i == MAX_RSS ? span->lacks_rss : span->lacks_times)
			value_degrade(value, STATUS_PARTIAL,
				      "up to a second before the process exited is missing");
		else if (i == MAX_RSS && !span->saw_peak)
			value->reason = xstrdup(
				"the highest of readings up to a second apart, without child processes");
		else
			value->reason = xstrdup("without child processes");
	}
}
