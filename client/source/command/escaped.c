#include "client/source/command/escaped.h"

#include "common/base/macro.h"

/*
 * rusage is always somewhat higher. It has the start of the first exec, a part of each context
 * switch, and the time in which each process frees its memory, after its counters have stopped.
 * It also has the faults that the kernel takes for a process, as in exec and for MAP_POPULATE. So
 * neither gap proves anything alone until it is far too large for those causes.
 */
#define START_S 3e-3
#define START_FAULTS 200
#define EXEC_FAULT_SHARE 0.15
#define TEARDOWN_S_PER_FAULT 4e-6 /* of a tiny process, which costs the most for its faults */
#define TEARDOWN_SHARE 0.4
#define NOISE_SHARE 0.2
#define SWITCH_S 15e-6    /* in a virtual machine, where it costs the most */
#define REAL_FAULT_S 1e-6 /* above the cost of freeing a page, below that of a fault */
#define PROGRAM_FAULTS 20 /* the fewest that a program takes to start */
#define STALL_S 0.5 /* what the host of a virtual machine may take, which is billed as CPU time */

bool work_escaped(const struct work *counted, const struct work *used)
{
	double missing_s = used->cpu_s - SWITCH_S * used->switches - counted->cpu_s;
	double missing_faults = used->faults - counted->faults;

	/* Every program faults its first page in. */
	if (counted->faults == 0 && used->faults > 0)
		return true;
	if (missing_faults < PROGRAM_FAULTS)
		missing_s -= STALL_S;
	if (missing_s > START_S + NOISE_SHARE * used->cpu_s + TEARDOWN_S_PER_FAULT * used->faults)
		return true;
	if (missing_faults <= START_FAULTS + EXEC_FAULT_SHARE * counted->faults)
		return false;

	/* Faults that an uncounted process took come with its time. */
	return missing_s > MIN(TEARDOWN_SHARE * used->cpu_s * missing_faults / used->faults,
			       REAL_FAULT_S * missing_faults);
}
