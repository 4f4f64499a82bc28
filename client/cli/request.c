#include "client/cli/request.h"

#include <limits.h>
#include <sys/syscall.h>

#include "client/source/daemon/unit.h"
#include "client/source/tables/vendor.h"
#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/cpulist.h"
#include "common/base/text.h"
#include "common/model/metric.h"

#define TARGET_FLAGS "-p PID, -a, -C LIST, -G CGROUP and -u UNIT"

static int count_targets(const struct shared_options *options)
{
	return (options->pid > 0) + options->all_cpus + !!options->cpus + !!options->cgroup +
	       !!options->unit;
}

bool request_names_target(const struct shared_options *options)
{
	return count_targets(options) > 0;
}

static int set_process(struct request *request, const struct shared_options *options,
		       struct error *err)
{
	struct target_spec *target = &request->spec.target;

	target->children = options->children;
	errno = ESRCH;
	if (options->pid <= INT_MAX) {
		/* A pidfd names the process in any pid namespace, and cannot come to name another.
		 */
		request->pidfd =
			options->address.host ? -1 : (int)syscall(SYS_pidfd_open, options->pid, 0);
		target->pidfd = request->pidfd >= 0;
		if (target->pidfd)
			return 0;
		/* Otherwise the daemon judges the number: it may be remote, or a thread's. */
		if (options->address.host || errno != ESRCH) {
			target->pid = (pid_t)options->pid;
			return 0;
		}
	}
	error_fill(err, ERROR_NO_SUCH_TARGET, "", "no process has the pid %ju",
		   (uintmax_t)options->pid);
	return error_advise(err, -ESRCH, "ps or pgrep shows the pids");
}

/* As /proc/PID/cgroup has it, however it was typed. */
static char *cgroup_path(const char *typed)
{
	const char *rest = text_after(typed, "/sys/fs/cgroup");

	if (rest && (!*rest || *rest == '/'))
		typed = rest;
	return xasprintf("%s%s", typed[0] == '/' ? "" : "/", typed);
}

static int set_target(struct request *request, const struct invocation *call, struct error *err)
{
	const struct shared_options *options = &call->shared;
	struct target_spec *target = &request->spec.target;
	struct cpulist cpus;

	if (count_targets(options) > 1)
		return usage_error(call, err, "give only one of " TARGET_FLAGS);
	if (options->pids.n > 1)
		return usage_error(call, err, "-p: %s counts one process; attach counts several",
				   call->verb->name);
	if (options->children && !options->pid)
		return usage_error(call, err, "--children needs -p PID");
	if (options->cpus && cpulist_parse(options->cpus, &cpus) < 0)
		return usage_error(call, err, "-C: \"%s\" is not a list of CPUs such as 0,2-3",
				   options->cpus);
	if (options->cgroup && !options->cgroup[0])
		return usage_error(call, err, "-G: the path is empty");

	if (options->pid)
		return set_process(request, options, err);
	if (options->unit)
		return unit_cgroup(options->unit, options->address.host, &target->cgroup, err);
	target->cpus = xstrdup(options->all_cpus ? "all" : options->cpus);
	target->cgroup = options->cgroup ? cgroup_path(options->cgroup) : NULL;
	return 0;
}

static int set_parts(struct start_spec *spec, const struct invocation *call, struct error *err)
{
	FOREACH(name, call->shared.by.items, call->shared.by.n) {
		if (streq(*name, "cpu"))
			spec->by_cpu = true;
		else if (streq(*name, "thread"))
			spec->by_thread = true;
		else if (streq(*name, "process"))
			spec->by_process = true;
		else if (streq(*name, "function"))
			spec->by_function = true;
		else
			return usage_error(
				call, err,
				"--by: \"%s\" is none of cpu, thread, process and function", *name);
	}
	bool is_sampled = spec->by_process || spec->by_function;
	if (is_sampled && (spec->by_cpu || spec->by_thread))
		return usage_error(
			call, err,
			"--by: process and function come from samples, and do not combine with cpu or thread");
	if ((spec->by_thread || is_sampled) && (spec->target.cpus || spec->target.cgroup))
		return usage_error(
			call, err,
			"--by %s needs a process: counters on CPUs cannot tell threads apart",
			spec->by_thread    ? "thread"
			: spec->by_process ? "process"
					   : "function");
	return 0;
}

/* What perf stat -d counts, after the defaults. */
static void add_details(struct start_spec *spec, const struct invocation *call)
{
	bool is_command = call->verb->takes_command && !request_names_target(&call->shared);

	if (spec->metrics.n == 0)
		metric_defaults(spec->target.cpus || spec->target.cgroup ? DEFAULTS_OF_CPUS
				: is_command                             ? DEFAULTS_OF_COMMAND
									 : DEFAULTS_OF_PROCESS,
				&spec->optional_metrics);
	metric_split_list(
		"branches,branch-misses,L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		&spec->optional_metrics);
}

int request_from_flags(struct request *request, const struct invocation *call, struct error *err)
{
	const struct shared_options *options = &call->shared;
	struct start_spec *spec = &request->spec;

	strv_extend(&spec->metrics, &options->metrics);
	dict_extend(&spec->tags, &options->tags);
	spec->interval_ns = options->interval_ns;
	spec->duration_ns = options->duration_ns;
	spec->sample_period = options->sample_period;
	spec->user_only = options->user_only;
	spec->no_save = options->no_save;

	int r = set_target(request, call, err);
	if (options->detailed)
		add_details(spec, call);
	if (r == 0)
		r = set_parts(spec, call, err);
	return r < 0 ? r
		     : vendor_resolve(&(struct vendor_options){ &options->address, options->tables,
								options->latencies },
				      spec, err);
}

int request_for_target(struct request *request, const struct invocation *call, struct error *err)
{
	if (!request_names_target(&call->shared))
		return usage_error(call, err, "nothing to count: give one of " TARGET_FLAGS);
	return request_from_flags(request, call, err);
}

void request_clear(struct request *request)
{
	if (request->spec.target.pidfd)
		close_fd(&request->pidfd);
	start_spec_clear(&request->spec);
}
