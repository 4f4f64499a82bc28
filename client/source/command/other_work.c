#include "client/source/command/other_work.h"

#include <fcntl.h>
#include <math.h>
#include <time.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"

#define WINDOW_NS (250 * NS_PER_MS)
#define SHORTEST_WINDOW_NS (100 * NS_PER_MS)
#define LEAST_JUDGED_S 1.0
#define MATTERS_SHARE 0.1 /* of all CPUs */

struct logged_run {
	struct variant *variant;
	size_t index, window;
	uint64_t wall_ns;
};

/* The columns of /proc/stat. Time for guests is in the first two. */
enum stat_column {
	STAT_USER,
	STAT_NICE,
	STAT_SYSTEM,
	STAT_IDLE,
	STAT_IOWAIT,
	STAT_IRQ,
	STAT_SOFTIRQ,
	STAT_STEAL,
	STAT_COLUMNS
};

static struct cpu_usage read_cpu_usage(double commands_s)
{
	AUTO_CLOSE int fd = open("/proc/stat", O_RDONLY | O_CLOEXEC);
	struct cpu_usage usage = { .at_ns = clock_monotonic_ns() };
	double tick_s = 1 / (double)sysconf(_SC_CLK_TCK);
	char line[256] = "", *rest = line + sizeof("cpu");
	struct timespec own;

	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 0)
		return usage;
	for (int column = 0; column < STAT_COLUMNS; column++) {
		double seconds = (double)strtoull(rest, &rest, 10) * tick_s;

		usage.all_s += seconds;
		if (column == STAT_STEAL)
			usage.steal_s = seconds;
		else if (column != STAT_IDLE && column != STAT_IOWAIT)
			usage.busy_s += seconds;
	}
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);
	usage.ours_s = commands_s + (double)own.tv_sec + ns_to_s(own.tv_nsec);
	return usage;
}

static void close_window(struct other_work_log *log, double commands_s)
{
	struct cpu_usage then = log->opened, now = read_cpu_usage(commands_s);
	struct other_work *rate = PUSH(log->rates, log->n_windows);
	double seconds = ns_to_s(now.at_ns - then.at_ns);

	log->opened = now;
	/* Some sandboxes hide the file, or fill it with zeros. */
	if (then.all_s == 0 || now.all_s <= then.all_s)
		return;
	rate->cpu_s = fmax(now.busy_s - then.busy_s - (now.ours_s - then.ours_s), 0) / seconds;
	rate->steal_s = fmax(now.steal_s - then.steal_s, 0) / seconds;
	rate->cpus = (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
}

static bool is_open_for(const struct other_work_log *log, uint64_t ns)
{
	return log->opened.at_ns && clock_monotonic_ns() - log->opened.at_ns >= ns;
}

void other_work_begin(struct other_work_log *log, double commands_s)
{
	if (!log->opened.at_ns)
		log->opened = read_cpu_usage(commands_s);
}

size_t other_work_end(struct other_work_log *log, double commands_s)
{
	size_t window = log->n_windows;

	if (is_open_for(log, WINDOW_NS))
		close_window(log, commands_s);
	return window;
}

void other_work_add_run(struct other_work_log *log, size_t window, struct variant *variant,
			uint64_t wall_ns)
{
	*PUSH(log->runs, log->n_runs) =
		(struct logged_run){ variant, variant->n_runs, window, wall_ns };
}

/* The CPU time of the target, where that is not the command. NAN if it is not known. */
static double target_cpu_s(const struct run *run, const struct target_spec *target)
{
	const struct value *clock = metrics_find(&run->metrics, "task-clock")
					    ?: metrics_find(&run->metrics, "cpu-clock");

	if (!target->pid && !target->pidfd && !target->cgroup)
		return target->cpus ? NAN : 0;
	return value_is_known(clock) ? clock->number : NAN;
}

void other_work_share_out(struct other_work_log *log, double commands_s,
			  const struct start_spec *spec)
{
	if (is_open_for(log, SHORTEST_WINDOW_NS))
		close_window(log, commands_s);
	FOREACH(logged, log->runs, log->n_windows > 0 ? log->n_runs : 0) {
		const struct other_work *rate =
			&log->rates[MIN(logged->window, log->n_windows - 1)];
		struct run *run = &logged->variant->runs[logged->index];
		double wall_s = ns_to_s(logged->wall_ns),
		       target_s = target_cpu_s(run, &spec->target);

		if (isnan(target_s) || rate->cpus == 0)
			continue;
		run->other_work = (struct other_work){
			.cpu_s = round(fmax(rate->cpu_s * wall_s - target_s, 0) * 1e6) / 1e6,
			.steal_s = round(rate->steal_s * wall_s * 1e6) / 1e6,
			.cpus = rate->cpus,
		};
		log->sum.cpu_s += run->other_work.cpu_s;
		log->sum.steal_s += run->other_work.steal_s;
		log->sum.cpus = rate->cpus;
		log->sum_wall_s += wall_s;
	}
	other_work_log_clear(log);
}

void other_work_log_clear(struct other_work_log *log)
{
	free(log->rates);
	free(log->runs);
	*log = (struct other_work_log){ .sum = log->sum, .sum_wall_s = log->sum_wall_s };
}

void other_work_warn(const struct other_work_log *log, struct strv *warnings)
{
	const struct other_work sum = log->sum;
	double wall_s = log->sum_wall_s;

	if (wall_s < LEAST_JUDGED_S)
		return;

	/* The daemon's own work is among it, and weighs on a small machine. */
	double share = MATTERS_SHARE * sum.cpus, least = fmax(share, 0.25 * MIN(sum.cpus, 2));
	double taken = fmin((sum.cpu_s + sum.steal_s) / wall_s, sum.cpus);
	double stolen = sum.steal_s / wall_s;
	AUTO_FREE char *steal =
		stolen >= 0.05 ? xasprintf(" (%.1f went to other virtual machines)", stolen) : NULL;

	if (taken >= least || stolen >= share)
		strv_add_once(
			warnings,
			"other work took %.1f of the %u CPUs meanwhile%s, so times may be too "
			"high; measure on a quiet machine, or count instructions",
			taken, sum.cpus, steal ?: "");
}
