#include "daemon/opener/request.h"

#include <errno.h>
#include <time.h>

static bool is_allowed(const struct open_request *request, const struct probe_types *probes)
{
	const struct event_code *code = &request->code;

	if ((code->flags & ~EVENT_ALL_FLAGS) || (request->mode & ~(uint64_t)OPEN_ALL_MODES) ||
	    code->precise > 3)
		return false;
	if ((request->mode & (OPEN_TASKS | OPEN_PLACES)) &&
	    (request->pid <= 0 || (request->mode & OPEN_CGROUP)))
		return false;
	/* Breakpoints and probes reveal, or patch, what is at an address. */
	if (code->type == PERF_TYPE_BREAKPOINT)
		return false;
	return code->type < PERF_TYPE_MAX ||
	       (code->type != probes->kprobe && code->type != probes->uprobe);
}

static void choose_records(const struct open_request *request, struct perf_event_attr *attr)
{
	bool forks = request->mode & OPEN_FORKS, timed = request->mode & OPEN_TIMED;
	bool tasks = request->mode & OPEN_TASKS, places = request->mode & OPEN_PLACES;

	attr->task = forks;
	attr->comm = attr->comm_exec = forks && tasks;
	attr->mmap = attr->mmap2 = attr->build_id = forks && places;
	attr->sample_id_all = tasks;
	attr->use_clockid = timed;
	attr->clockid = timed ? CLOCK_MONOTONIC : 0;
	if (request->sample_period > 0 || tasks)
		attr->sample_type = PERF_SAMPLE_IDENTIFIER | (places ? PERF_SAMPLE_IP : 0) |
				    (timed ? PERF_SAMPLE_TIME : 0) |
				    (tasks ? PERF_SAMPLE_TID : PERF_SAMPLE_WEIGHT_STRUCT);
}

int request_to_attr(const struct open_request *request, const struct probe_types *probes,
		    struct perf_event_attr *ret_attr)
{
	const struct event_code *code = &request->code;
	bool leads = !(request->mode & OPEN_MEMBER);

	if (!is_allowed(request, probes))
		return -EPERM;

	*ret_attr = (struct perf_event_attr){
		.size = sizeof(*ret_attr),
		.type = code->type,
		.config = code->config[0],
		.config1 = code->config[1],
		.config2 = code->config[2],
		.exclude_user = !!(code->flags & EVENT_EXCLUDE_USER),
		.exclude_kernel = !!(code->flags & EVENT_EXCLUDE_KERNEL),
		.exclude_hv = !!(code->flags & EVENT_EXCLUDE_HV),
		.exclude_guest = !!(code->flags & EVENT_EXCLUDE_GUEST),
		.exclude_host = !!(code->flags & EVENT_EXCLUDE_HOST),
		.pinned = leads && (code->flags & EVENT_PINNED),
		.precise_ip = code->precise,
		.read_format = (leads ? PERF_FORMAT_GROUP : 0) | PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = leads,
		.enable_on_exec = leads && (request->mode & OPEN_ON_EXEC),
		.inherit = !!(request->mode & OPEN_INHERIT),

		.sample_period = request->sample_period,
	};
	choose_records(request, ret_attr);
	return 0;
}
