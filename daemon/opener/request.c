#include "daemon/opener/request.h"

#include <errno.h>
#include <time.h>

static bool is_allowed(const struct open_request *request, const struct probe_types *probes)
{
	const struct event_code *code = &request->code;

	if ((code->flags & ~EVENT_ALL_FLAGS) || (request->mode & ~(uint64_t)OPEN_ALL_MODES) ||
	    code->precise > 3)
		return false;
	/* Breakpoints and probes reveal, or patch, what is at an address. */
	if (code->type == PERF_TYPE_BREAKPOINT)
		return false;
	return code->type < PERF_TYPE_MAX ||
	       (code->type != probes->kprobe && code->type != probes->uprobe);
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
		.precise_ip = code->precise,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = leads,
		.enable_on_exec = leads && (request->mode & OPEN_ON_EXEC),
		.inherit = !!(request->mode & OPEN_INHERIT),
		.task = !!(request->mode & OPEN_FORKS),
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.sample_period = request->sample_period,
	};
	if (request->sample_period > 0)
		ret_attr->sample_type =
			PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_WEIGHT_STRUCT;
	return 0;
}
