/*
 * The encodings and model numbers are from Intel's event files (github.com/intel/perfmon, at
 * 6dadedf3aa48). The events are those for which toplev, of pmu-tools, asks a latency.
 */
#include "client/source/retlat/retlat.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"

#define INTEL_FAMILY 6
#define MODEL_NAMES "mtl, gnr, lnl, arl or ptl"

enum {
	MTL = 1 << 0,
	GNR = 1 << 1,
	LNL = 1 << 2,
	ARL = 1 << 3,
	PTL = 1 << 4
};
#define ALL (MTL | GNR | LNL | ARL | PTL)

static const struct retlat_model models[] = {
	{ "mtl", "Meteor Lake", "cpu_core", { 0xaa, 0xac, 0xb5 }, MTL },
	{ "gnr", "Granite Rapids", "cpu", { 0xad, 0xae }, GNR },
	{ "lnl", "Lunar Lake", "cpu_core", { 0xbd }, LNL },
	{ "arl", "Arrow Lake", "cpu_core", { 0xc5, 0xc6 }, ARL },
	{ "ptl", "Panther Lake", "cpu_core", { 0xcc, 0xd5, 0xe5 }, PTL },
};

static const struct retlat_event events[] = {
	{ "BR_MISP_RETIRED.COND_NTAKEN_COST", 0x50c5, 0, MTL | GNR | LNL | ARL },
	{ "BR_MISP_RETIRED.COND_TAKEN_BWD_COST", 0x41c5, 0, LNL | ARL },
	{ "BR_MISP_RETIRED.COND_TAKEN_COST", 0x41c5, 0, MTL | GNR },
	{ "BR_MISP_RETIRED.COND_TAKEN_FWD_COST", 0x100000040c5, 0, LNL | ARL },
	{ "BR_MISP_RETIRED.INDIRECT_CALL_COST", 0x42c5, 0, MTL | GNR | LNL | ARL },
	{ "BR_MISP_RETIRED.INDIRECT_COST", 0xc0c5, 0, MTL | GNR | LNL | ARL },
	{ "BR_MISP_RETIRED.RET_COST", 0x48c5, 0, MTL | GNR | LNL | ARL },
	{ "FRONTEND_RETIRED.ANY_DSB_MISS", 0x3c6, 0x1, ALL },
	{ "FRONTEND_RETIRED.ITLB_MISS", 0x3c6, 0x14, ALL },
	{ "FRONTEND_RETIRED.L1I_MISS", 0x3c6, 0x12, ALL },
	{ "FRONTEND_RETIRED.L2_MISS", 0x3c6, 0x13, ALL },
	{ "FRONTEND_RETIRED.MS_FLOWS", 0x3c6, 0x8, ALL },
	{ "FRONTEND_RETIRED.STLB_MISS", 0x3c6, 0x15, ALL },
	{ "FRONTEND_RETIRED.UNKNOWN_BRANCH", 0x3c6, 0x17, ALL },
	{ "MEM_INST_RETIRED.LOCK_LOADS", 0x21d0, 0, ALL },
	{ "MEM_INST_RETIRED.SPLIT_LOADS", 0x41d0, 0, ALL },
	{ "MEM_INST_RETIRED.SPLIT_STORES", 0x42d0, 0, ALL },
	{ "MEM_INST_RETIRED.STLB_HIT_LOADS", 0x9d0, 0, ALL },
	{ "MEM_INST_RETIRED.STLB_HIT_STORES", 0xad0, 0, ALL },
	{ "MEM_INST_RETIRED.STLB_MISS_LOADS", 0x11d0, 0, ALL },
	{ "MEM_INST_RETIRED.STLB_MISS_STORES", 0x12d0, 0, ALL },
	{ "MEM_LOAD_L3_HIT_RETIRED.XSNP_FWD", 0x4d2, 0, MTL | GNR },
	{ "MEM_LOAD_L3_HIT_RETIRED.XSNP_FWD", 0x10d2, 0, LNL | ARL | PTL },
	{ "MEM_LOAD_L3_HIT_RETIRED.XSNP_HITM", 0x4d2, 0, LNL | ARL | PTL },
	{ "MEM_LOAD_L3_HIT_RETIRED.XSNP_MISS", 0x1d2, 0, ALL },
	{ "MEM_LOAD_L3_HIT_RETIRED.XSNP_NO_FWD", 0x2d2, 0, ALL },
	{ "MEM_LOAD_L3_MISS_RETIRED.LOCAL_DRAM", 0x1d3, 0, GNR },
	{ "MEM_LOAD_L3_MISS_RETIRED.REMOTE_DRAM", 0x2d3, 0, GNR },
	{ "MEM_LOAD_L3_MISS_RETIRED.REMOTE_FWD", 0x8d3, 0, GNR },
	{ "MEM_LOAD_L3_MISS_RETIRED.REMOTE_HITM", 0x4d3, 0, GNR },
	{ "MEM_LOAD_RETIRED.L1_HIT_L1", 0x100000000d1, 0, LNL | ARL | PTL },
	{ "MEM_LOAD_RETIRED.L2_HIT", 0x2d1, 0, ALL },
	{ "MEM_LOAD_RETIRED.L3_HIT", 0x4d1, 0, ALL },
};

int retlat_model_find(const char *name, const struct retlat_model **ret_model, struct error *err)
{
	FOREACH(model, models, ARRAY_SIZE(models)) {
		if (strcasecmp(model->name, name) == 0) {
			*ret_model = model;
			return 0;
		}
	}
	error_fill(err, ERROR_LOCAL, "", "unknown CPU \"%s\"", name);
	return error_advise(err, -EINVAL, "give " MODEL_NAMES);
}

static const struct retlat_model *model_of(unsigned long family, unsigned long number)
{
	FOREACH(model, models, ARRAY_SIZE(models))
		FOREACH(known, model->numbers, ARRAY_SIZE(model->numbers))
			if (family == INTEL_FAMILY && number != 0 && *known == number)
				return model;
	return NULL;
}

const struct retlat_model *retlat_model_from_cpuid(const char *cpuid)
{
	const char *rest = text_after(cpuid, "GenuineIntel");
	char *end;

	if (!rest || !rest[0])
		return NULL;

	unsigned long family = strtoul(rest + 1, &end, 10);
	return *end ? model_of(family, strtoul(end + 1, NULL, *end == '-' ? 16 : 10)) : NULL;
}

/* The number on the first line of /proc/cpuinfo with this key; 0 if there is none. */
static unsigned long cpuinfo_number(const char *cpuinfo, const char *key)
{
	AUTO_FREE char *start = xasprintf("\n%s\t", key);
	const char *line = strstr(cpuinfo, start);
	const char *colon = line ? strchr(line, ':') : NULL;

	return colon ? strtoul(colon + 1, NULL, 10) : 0;
}

int retlat_model_from_cpuinfo(const char *cpuinfo, const struct retlat_model **ret_model,
			      struct error *err)
{
	unsigned long family = cpuinfo_number(cpuinfo, "cpu family");
	unsigned long number = cpuinfo_number(cpuinfo, "model");

	if (!strstr(cpuinfo, "GenuineIntel")) {
		error_fill(err, ERROR_LOCAL, "",
			   "this CPU is not Intel's, and reports no retirement latency");
	} else if (!model_of(family, number)) {
		error_fill(
			err, ERROR_LOCAL, "",
			"this CPU (family %lu, model 0x%lX) is not known to report retirement latency",
			family, number);
	} else {
		*ret_model = model_of(family, number);
		return 0;
	}
	return error_advise(err, -ENODEV,
			    "retlat needs Meteor Lake, Granite Rapids, Lunar Lake, Arrow Lake or "
			    "Panther Lake; --cpu MODEL overrides this check");
}

const struct retlat_event *retlat_next_event(const struct retlat_model *model,
					     const struct retlat_event *after)
{
	for (size_t i = after ? (size_t)(after - events) + 1 : 0; i < ARRAY_SIZE(events); i++)
		if (events[i].models & model->bit)
			return &events[i];
	return NULL;
}

char *retlat_spelling(const struct retlat_event *event, const char *pmu)
{
	AUTO_FREE char *frontend =
		event->config1 ? xasprintf(",config1=0x%" PRIx64, event->config1) : NULL;

	return xasprintf("%s/config=0x%" PRIx64 "%s,name=%s/pp", pmu, event->config, frontend ?: "",
			 event->name);
}

static bool label_matches(const char *label, const char *name)
{
	for (; *label && *name; label++, name++)
		if (toupper((unsigned char)*label) != *name && !(*label == '_' && *name == '.'))
			return false;
	return *label == *name;
}

const char *retlat_name_from_label(const char *label)
{
	FOREACH(event, events, ARRAY_SIZE(events))
		if (label_matches(label, event->name))
			return event->name;
	return NULL;
}

const char *retlat_name_from_encoding(const struct retlat_model *model, uint64_t config,
				      uint64_t config1)
{
	for (const struct retlat_event *e = NULL; (e = retlat_next_event(model, e));)
		if (e->config == config && e->config1 == config1)
			return e->name;
	return NULL;
}
