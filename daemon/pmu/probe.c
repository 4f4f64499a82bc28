#include "daemon/pmu/probe.h"

#include <assert.h>

#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "daemon/pmu/cpu.h"
#include "daemon/pmu/generic.h"
#include "daemon/pmu/kernel.h"
#include "daemon/pmu/terms.h"

#define REMEMBERED 128

struct trial {
	struct event_code codes[PROBE_MOST_EVENTS];
	size_t n;
	bool sampled;
	int result;
};

static struct trial trials[REMEMBERED];
static size_t n_trials;

static int try_opening(const struct event_code *codes, size_t n, const struct pmu *pmu,
		       uint64_t sample_period)
{
	struct open_request requests[PROBE_MOST_EVENTS] = { 0 };
	int fds[PROBE_MOST_EVENTS], result = 0;
	bool on_cpu = pmu && pmu->is_uncore;

	assert(n <= PROBE_MOST_EVENTS);
	for (size_t i = 0; i < n; i++)
		requests[i] = (struct open_request){
			.code = codes[i],
			.sample_period = sample_period,
			.pid = on_cpu ? -1 : 0,
			.cpu = on_cpu ? cpulist_next(&pmu->cpus, -1) : -1,
			/* Arm checks for a counter only if the leader is enabled, or will be. */
			.mode = i > 0 ? OPEN_MEMBER : OPEN_ON_EXEC,
		};
	kernel.open_events(requests, n, -1, fds);
	FOREACH(fd, fds, n) {
		if (*fd >= 0)
			kernel.close(*fd, false);
		else if (result == 0)
			result = *fd == -EPERM || *fd == -ENOSYS ? -EACCES : *fd;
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
	/* Other answers can change: the paranoia may be lowered, or descriptors return. */
	if (result == 0 || (means_unsupported(result) && !sampled)) {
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

/* The kernel's own refusal is EACCES. Filters answer EPERM, as Docker's does, or ENOSYS. */
bool probe_is_filtered(void)
{
	int fd;

	kernel.open_events(&(struct open_request){ .code = DUMMY_EVENT, .cpu = -1 }, 1, -1, &fd);
	if (fd >= 0)
		kernel.close(fd, false);
	if (fd != -EPERM && fd != -ENOSYS && fd != -EACCES)
		return false;

	AUTO_FREE char *status = file_read_text("%s/self/status", kernel.procfs);
	return status && strstr(status, "\nSeccomp:\t2") &&
	       (fd != -EACCES || probe_paranoid() <= 2);
}

static int try_encoding(const struct encoding *encoding, uint64_t sample_period)
{
	const struct event_code *code = &encoding->code;
	const struct event_code led[] = { pmu_slots_for(code), *code };

	if (pmu_is_fraction(encoding->pmu, code))
		return try_once(led, 2, encoding->pmu, sample_period);
	return try_once(code, 1, encoding->pmu, sample_period);
}

/* Before Linux 6.6, Arm's driver cannot be told which kind of core a generic event is for. */
static bool respell_for_arm(struct encoding *encoding)
{
	const char *name = generic_arm_name(&encoding->code);
	struct event_code code = encoding->code;

	code.type = encoding->pmu->type;
	code.config[0] = 0;
	if (!name || terms_apply_listed(encoding->pmu, name, &(struct event){ 0 }, &code) < 0)
		return false;
	encoding->code = code;
	return true;
}

/* Try the encoding, and then the other ways in which a core PMU may want it. */
static int adapt_encoding(struct event *event, struct encoding *encoding, uint64_t sample_period)
{
	struct encoding other = *encoding;

	int result = try_encoding(encoding, sample_period);
	if (!means_unsupported(result) || !other.pmu || !other.pmu->is_core)
		return result;
	if (pmus_get()->is_hybrid && respell_for_arm(&other) &&
	    try_encoding(&other, sample_period) == 0) {
		*encoding = other;
		return 0;
	}
	if (result != -EOPNOTSUPP ||
	    (other.code.flags & (EVENT_EXCLUDE_GUEST | EVENT_EXCLUDE_HOST)))
		return result;

	/* Apple's PMU insists. */
	other.code.flags |= EVENT_EXCLUDE_GUEST;
	if (try_encoding(&other, sample_period) < 0)
		return result;
	*encoding = other;
	event->remark = "this PMU does not count inside virtual machines";
	return 0;
}

bool probe_generic(const struct pmu *pmu, const char *name, struct event_code *ret_code)
{
	SCOPED(event) struct event event = { 0 };

	if (event_parse(name, true, &event, &(struct error){ 0 }) < 0)
		return false;
	FOREACH(encoding, event.encodings, event.n_encodings) {
		if (encoding->pmu == pmu && adapt_encoding(&event, encoding, 0) == 0) {
			*ret_code = encoding->code;
			return true;
		}
	}
	return false;
}

bool probe_has_hardware(void)
{
	const struct pmus *pmus = pmus_get();
	struct event_code cycles;

	FOREACH(core, pmus->cores, pmus->n_cores)
		if (probe_generic(*core, "cycles", &cycles))
			return true;
	return false;
}

int probe_paranoid(void)
{
	AUTO_FREE char *text = file_read_text("%s/sys/kernel/perf_event_paranoid", kernel.procfs);
	double level = 2;

	if (text)
		parse_double(text, &level);
	return (int)level;
}

static int explain_filter(struct error *err)
{
	error_fill(err, ERROR_NOT_ALLOWED, "",
		   "a seccomp filter denies perf_event_open, as Docker's default one does");
	err->cause = CAUSE_SECCOMP;
	return error_advise(
		err, -EACCES,
		"allow that call (docker run --cap-add PERFMON), or use -m with wall-clock, user-time, system-time, maxrss or simulated-instructions, which need no counter");
}

int probe_explain_refusal(bool is_private, struct error *err)
{
	probe_forget();
	if (probe_is_filtered())
		return explain_filter(err);

	bool user_mode_works = probe_may_count(false);
	const char *what = !user_mode_works        ? "anything"
			   : probe_may_count(true) ? "this"
						   : "kernel mode";

	error_fill(err, ERROR_NOT_ALLOWED, "",
		   "%s may not count %s, since kernel.perf_event_paranoid is %d",
		   is_private ? "a private daemon" : "the daemon", what, probe_paranoid());
	err->cause = CAUSE_PARANOID;
	return error_advise(err, -EACCES, "ask an administrator to %s or to lower that setting%s",
			    is_private ? "install the perfmond service"
				       : "restart perfmond with CAP_PERFMON and CAP_SYS_ADMIN",
			    user_mode_works ? ", or use --user-only to leave kernel mode out"
					    : " (at 2, --user-only works)");
}

int probe_explain_no_hardware(struct error *err)
{
	error_fill(err, ERROR_LOCAL, "", "this machine has no hardware counters");
	err->cause = CAUSE_NO_HARDWARE;
	return -ENOENT;
}

static int explain_unsupported(const struct encoding *encoding, uint64_t sample_period, int result,
			       struct error *err)
{
	const struct pmu *pmu = encoding->pmu;
	struct encoding plain = *encoding;

	if (!means_unsupported(result))
		return error_set(err, result, "the kernel cannot open it: %s", strerror(-result));
	if (pmu && pmu->is_core && !probe_has_hardware())
		return probe_explain_no_hardware(err);
	if (sample_period > 0 && try_encoding(&plain, 0) == 0)
		return error_set(err, -ENOENT, "this machine can count it, but not sample it");
	plain.code.precise = 0;
	if (encoding->code.precise > 0 && try_encoding(&plain, 0) == 0)
		return error_set(err, -ENOENT, "this machine has it, but not as a precise event");
	if (pmu && !pmu->is_core && (plain.code.flags & (EVENT_EXCLUDE_GUEST | EVENT_EXCLUDE_HOST)))
		return error_set(err, -ENOENT, "the PMU %s cannot tell guests from the host",
				 pmu->name);
	if (pmu && !pmu->is_core && plain.code.flags)
		return error_set(err, -ENOENT, "the PMU %s cannot tell user from kernel mode",
				 pmu->name);
	return error_set(err, -ENOENT, "this machine has no such event");
}

int probe_event(const struct event *event, uint64_t sample_period, struct error *err)
{
	FOREACH(encoding, event->encodings, event->n_encodings) {
		int result = encoding->code.type == PERF_TYPE_TRACEPOINT
				     ? 0
				     : try_encoding(encoding, sample_period);

		if (result < 0)
			return result == -EACCES
				       ? result
				       : explain_unsupported(encoding, sample_period, result, err);
	}
	return 0;
}

int probe_adapt(struct event *event, uint64_t sample_period, struct error *err)
{
	size_t kept = 0;

	/* tracefs has vouched for a tracepoint, and closing one is slow. */
	if (event->asked.type == PERF_TYPE_TRACEPOINT)
		return 0;
	FOREACH(encoding, event->encodings, event->n_encodings) {
		const struct pmu *pmu = encoding->pmu;
		bool is_of_a_kind = pmu && pmu->is_core && pmus_get()->is_hybrid;
		bool is_last_hope =
			kept == 0 && encoding + 1 == event->encodings + event->n_encodings;

		if (is_of_a_kind && cpulist_next(&pmu->cpus, -1) < 0) {
			if (is_last_hope)
				return error_set(err, -ENOENT, "the PMU %s has no CPUs", pmu->name);
			continue;
		}

		int result = adapt_encoding(event, encoding, sample_period);
		if (result == 0)
			event->encodings[kept++] = *encoding;
		else if (result == -EACCES)
			return result;
		else if (!is_of_a_kind || is_last_hope || !means_unsupported(result))
			return explain_unsupported(encoding, sample_period, result, err);
	}
	event->n_encodings = kept;
	return 0;
}

bool probe_group_fits(const struct event_code *codes, size_t n, const struct pmu *pmu)
{
	return try_once(codes, n, pmu, 0) == 0;
}

unsigned probe_counters(const struct pmu *pmu)
{
	struct event_code codes[PROBE_MOST_EVENTS], general;
	size_t taken = cpu_has_watchdog() && probe_generic(pmu, "cycles", &codes[0]), n = taken;

	/* Intel has a fixed counter for instructions, but none for mispredicts. */
	if (!probe_generic(pmu, "branch-misses", &general) &&
	    !probe_generic(pmu, "instructions", &general))
		return 0;
	for (; n < PROBE_MOST_EVENTS; n++) {
		codes[n] = general;
		if (!probe_group_fits(codes, n + 1, pmu))
			break;
	}
	return (unsigned)(n - taken);
}
