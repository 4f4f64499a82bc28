#include "daemon/pmu/busy.h"

#include <errno.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/cpulist.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "daemon/pmu/kernel.h"

/* One reading of the file serves all the CPUs of a tick. */
#define FRESH_NS NS_PER_MS

static uint64_t busy_ns[CPULIST_MAX], stale_at_ns;
static struct cpulist listed;

/* What follows "cpu": its number, then user, nice, system, idle, iowait, irq and softirq time. */
static void parse_line(char *line)
{
	static const bool is_work[] = { true, true, true, false, false, true, true };
	uint64_t cpu, ticks, total = 0;

	if (parse_u64(strsep(&line, " "), &cpu) < 0 || cpu >= CPULIST_MAX)
		return;
	FOREACH(work, is_work, ARRAY_SIZE(is_work)) {
		if (!line || parse_u64(strsep(&line, " "), &ticks) < 0)
			return;
		total += *work ? ticks : 0;
	}
	busy_ns[cpu] = total * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
	cpulist_add(&listed, (int)cpu);
}

int busy_read(int cpu, uint64_t *ret_ns)
{
	if (kernel.now_ns() >= stale_at_ns) {
		AUTO_FREE char *text = file_read_text("%s/stat", kernel.procfs);

		listed = (struct cpulist){ 0 };
		for (char *rest = text; rest && text_after(rest, "cpu");)
			parse_line(strsep(&rest, "\n") + strlen("cpu"));
		stale_at_ns = kernel.now_ns() + FRESH_NS;
	}
	if (!cpulist_has(&listed, cpu))
		return -ENODEV;
	*ret_ns = busy_ns[cpu];
	return 0;
}
