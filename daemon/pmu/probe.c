#include "daemon/pmu/probe.h"

#include <assert.h>

#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "daemon/pmu/group.h"
#include "daemon/pmu/kernel.h"

#define REMEMBERED 128
#define REMEMBERED_GROUP 2 /* cycles and instructions are asked for in nearly every session */

struct trial {
	struct event_code codes[REMEMBERED_GROUP];
	size_t n;
	bool sampled;
	int result;
};

static struct trial trials[REMEMBERED];
static size_t n_trials;

static int try_opening(const struct event_code *codes, size_t n, const struct pmu *pmu,
		       uint64_t sample_period)
{
	struct open_request requests[GROUP_MAX] = { 0 };
	int fds[GROUP_MAX], result = 0;
	bool on_cpu = pmu && pmu->is_uncore;

	assert(n <= GROUP_MAX);
	for (size_t i = 0; i < n; i++)
		requests[i] = (struct open_request){
			.code = codes[i],
			.sample_period = sample_period,
			.pid = on_cpu ? -1 : 0,
			.cpu = on_cpu ? cpulist_next(&pmu->cpus, -1) : -1,
			.mode = i > 0 ? OPEN_MEMBER : 0,
		};
	kernel.open_events(requests, n, -1, fds);
	FOREACH(fd, fds, n) {
		if (*fd >= 0)
			kernel.close(*fd, false);
		else if (result == 0)
			result = *fd == -EPERM ? -EACCES : *fd;
	}
	return result;
}

static bool means_unsupported(int result)
{
	return result == -ENOENT || result == -EOPNOTSUPP || result == -ENODEV ||
	       result == -EINVAL || result == -ENXIO;
}

static int try_once(const struct event_code *codes, size_t n, const struct pmu *pmu,
		    uint64_t sample_period)
{
	bool sampled = sample_period > 0;

	FOREACH(trial, trials, MIN(n_trials, REMEMBERED))
		if (trial->n == n && trial->sampled == sampled &&
		    memcmp(trial->codes, codes, n * sizeof(*codes)) == 0)
			return trial->result;

	int result = try_opening(codes, n, pmu, sample_period);
	/* Other answers can change: the administrator may lower the paranoia, or descriptors
	 * return. */
	if (n <= REMEMBERED_GROUP && (result == 0 || (means_unsupported(result) && !sampled))) {
		struct trial *trial = &trials[n_trials++ % REMEMBERED];

		*trial = (struct trial){ .n = n, .sampled = sampled, .result = result };
		memcpy(trial->codes, codes, n * sizeof(*codes));
	}
	return result;
}

void probe_forget(void)
{
	n_trials = 0;
}

bool probe_may_count(bool kernel_mode)
{
	struct event_code code = DUMMY_EVENT;

	if (kernel_mode)
		code.flags = 0;
	return try_once(&code, 1, NULL, 0) == 0;
}

bool probe_has_hardware(void)
{
	struct error ignored;
	struct event cycles;

	return event_parse("cycles:u", false, &cycles, &ignored) == 0 &&
	       try_once(&cycles.encodings[0].code, 1, NULL, 0) == 0;
}

int probe_paranoid(void)
{
	AUTO_FREE char *text = file_read_text("%s/sys/kernel/perf_event_paranoid", kernel.procfs);
	double level = 2;

	if (text)
		parse_double(text, &level);
	return (int)level;
}

int probe_explain_refusal(bool is_private, struct error *err)
{
	probe_forget();
	bool user_mode_works = probe_may_count(false);
	const char *what = !user_mode_works        ? "anything"
			   : probe_may_count(true) ? "this"
						   : "kernel mode";

	error_fill(err, ERROR_NOT_ALLOWED, "",
		   "%s may not count %s, since kernel.perf_event_paranoid is %d",
		   is_private ? "a private daemon" : "the daemon", what, probe_paranoid());
	return error_advise(err, -EACCES, "ask an administrator to %s or to lower that setting%s",
			    is_private ? "install the perfmond service"
				       : "restart perfmond with CAP_PERFMON and CAP_SYS_ADMIN",
			    user_mode_works ? ", or use --user-only to leave kernel mode out"
					    : " (at 2, --user-only works)");
}

static int explain_unsupported(const struct encoding *encoding, uint64_t sample_period, int result,
			       struct error *err)
{
	const struct pmu *pmu = encoding->pmu;
	struct event_code plain = encoding->code;

	if (!means_unsupported(result))
		return error_set(err, result, "the kernel cannot open it: %s", strerror(-result));
	if (pmu && pmu->is_core && !probe_has_hardware())
		return error_set(err, -ENOENT, "this machine has no hardware counters");
	if (sample_period > 0 && try_once(&plain, 1, pmu, 0) == 0)
		return error_set(err, -ENOENT, "this machine can count it, but not sample it");
	plain.precise = 0;
	if (encoding->code.precise > 0 && try_once(&plain, 1, pmu, 0) == 0)
		return error_set(err, -ENOENT, "this machine has it, but not as a precise event");
	if (pmu && !pmu->is_core && plain.flags)
		return error_set(err, -ENOENT, "the PMU %s cannot tell user from kernel mode",
				 pmu->name);
	return error_set(err, -ENOENT, "this machine has no such event");
}

int probe_event(const struct event *event, uint64_t sample_period, struct error *err)
{
	FOREACH(encoding, event->encodings, event->n_encodings) {
		/* tracefs has vouched for a tracepoint, and closing one is slow. */
		if (encoding->code.type == PERF_TYPE_TRACEPOINT)
			continue;

		int result = try_once(&encoding->code, 1, encoding->pmu, sample_period);
		if (result < 0)
			return result == -EACCES
				       ? result
				       : explain_unsupported(encoding, sample_period, result, err);
	}
	return 0;
}

bool probe_group_fits(const struct event_code *codes, size_t n, const struct pmu *pmu)
{
	return try_once(codes, n, pmu, 0) == 0;
}
