#include "daemon/pmu/native.h"

#include <stdio.h>

/* libpfm4 has a copy of the kernel's header; this keeps it out in favour of the real one. */
#define __PERFMON_PERF_EVENT_H__ /* NOLINT(bugprone-reserved-identifier) */
#include <fnmatch.h>
#include <perfmon/pfmlib_perf_event.h>

static bool started;

/* It takes milliseconds, which a daemon that is asked for generic events alone can spare. */
static bool start(void)
{
	if (!started)
		started = pfm_initialize() == PFM_SUCCESS;
	return started;
}

void native_forget(void)
{
	if (started)
		pfm_terminate();
	started = false;
}

static bool names_guest_or_host(const char *name)
{
	return fnmatch("*[:.]@(mg|mh|g)?([:.=]*)", name, FNM_EXTMATCH) == 0;
}

int native_find(const char *name, struct event_code *code, struct error *err)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t request = { .attr = &attr, .size = sizeof(request) };

	int r = start() ? pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
						    PFM_OS_PERF_EVENT, &request)
			: PFM_ERR_NOTFOUND;
	if (r == PFM_ERR_NOTFOUND)
		return -ENOENT;
	if (r != PFM_SUCCESS)
		return error_set(err, -EINVAL, "libpfm4 says: %s", pfm_strerror(r));

	*code = (struct event_code){
		.type = attr.type,
		.config = { attr.config, attr.config1, attr.config2 },
	};
	if (attr.exclude_user != attr.exclude_kernel)
		code->flags = EVENT_EXCLUDE_HV |
			      (attr.exclude_user ? EVENT_EXCLUDE_USER : EVENT_EXCLUDE_KERNEL);
	/* libpfm4 leaves guests out unless it is told otherwise, and we count them. */
	if (names_guest_or_host(name))
		code->flags |= (attr.exclude_guest ? EVENT_EXCLUDE_GUEST : 0) |
			       (attr.exclude_host ? EVENT_EXCLUDE_HOST : 0);
	return 0;
}

static void list_event(int index, event_visitor *visit, void *userdata)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t attribute = { .size = sizeof(attribute) };
		char name[256];

		if (pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &attribute) !=
			    PFM_SUCCESS ||
		    attribute.type != PFM_ATTR_UMASK)
			continue;
		snprintf(name, sizeof(name), "%s:%s", event.name, attribute.name);
		visit(userdata, name, attribute.desc ?: "");
		has_masks = true;
	}
	if (!has_masks)
		visit(userdata, event.name, event.desc ?: "");
}

void native_list(event_visitor *visit, void *userdata)
{
	for (int id = PFM_PMU_NONE; start() && id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = pmu.first_event; index >= 0; index = pfm_get_event_next(index))
			list_event(index, visit, userdata);
	}
}
