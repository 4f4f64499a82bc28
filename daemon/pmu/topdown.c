/* The event codes and formulas are those that Intel, AMD and Arm publish for each core. */
#include "daemon/pmu/topdown.h"

#include <fnmatch.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "daemon/pmu/cpu.h"
#include "daemon/pmu/probe.h"

/* clang-format off */
const struct topdown_category topdown_categories[TOPDOWN_CATEGORIES] = {
	{ "topdown.retiring", "retiring", "Share of slots that did useful work", -1 },
	{ "topdown.bad-speculation", "bad_speculation", "Share of slots whose work was thrown away", -1 },
	{ "topdown.frontend-bound", "frontend", "Share of slots that got no instruction", -1 },
	{ "topdown.backend-bound", "backend", "Share of slots that waited for data or an execution unit", -1 },
	{ "topdown.smt-contention", "contention", "Share of slots that went to the core's other thread", -1 },
	{ "topdown.heavy-operations", "heavy", "Share of slots that retired instructions of several operations", 0 },
	{ "topdown.light-operations", "light", "Share of slots that retired instructions of one operation", 0 },
	{ "topdown.branch-mispredicts", "mispredicts", "Share of slots lost to mispredicted branches", 1 },
	{ "topdown.machine-clears", "clears", "Share of slots lost to restarts of the pipeline", 1 },
	{ "topdown.fetch-latency", "fetch_latency", "Share of slots that waited for code to be fetched", 2 },
	{ "topdown.fetch-bandwidth", "fetch_bandwidth", "Share of slots that decoding was too slow to fill", 2 },
	{ "topdown.memory-bound", "memory", "Share of slots that waited for loads and stores", 3 },
	{ "topdown.core-bound", "core", "Share of slots that waited for an execution unit or a result", 3 },
};

#define TERMS(list, ...) static const struct topdown_term list[] = { __VA_ARGS__, { 0 } }
#define IS(term, ...) { .name = term, .formula = __VA_ARGS__ }
#define EVENT(term, ...) { .name = term, .event = __VA_ARGS__ }

/* Where a CPU measures one child of a category, the other is the rest. */
#define RESTS \
	IS("light", "max(retiring - heavy, 0)"), \
	IS("clears", "max(bad_speculation - mispredicts, 0)"), \
	IS("fetch_bandwidth", "max(frontend - fetch_latency, 0)"), \
	IS("core", "max(backend - memory, 0)")

/* Haswell to Comet Lake. A core's slots are shared with its other thread, while that is active. */
TERMS(four_wide,
	IS("slots", "4 * (cycles / 2 * (1 + alone) if #smt_on else cycles)"),
	IS("alone", "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE / CPU_CLK_UNHALTED.REF_XCLK if CPU_CLK_UNHALTED.REF_XCLK > 0 else 1"),
	IS("recovery", "(INT_MISC.RECOVERY_CYCLES_ANY / 2 if #may_count_sibling else own_recovery) if #smt_on else INT_MISC.RECOVERY_CYCLES"),
	IS("own_recovery", "INT_MISC.RECOVERY_CYCLES", .doubt = "with SMT, bad speculation and the back end are known only as a sum: the split is estimated, since counting the sibling thread needs root or the system-wide group"),
	IS("retiring", "UOPS_RETIRED.RETIRE_SLOTS / slots"),
	IS("bad_speculation", "(UOPS_ISSUED.ANY - UOPS_RETIRED.RETIRE_SLOTS + 4 * recovery) / slots"),
	IS("frontend", "IDQ_UOPS_NOT_DELIVERED.CORE / slots"),
	IS("backend", "1 - retiring - bad_speculation - frontend"),
	EVENT("cycles", "cycles"),
	EVENT("CPU_CLK_UNHALTED.REF_XCLK", "event=0x3c,umask=0x01"),
	EVENT("CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE", "event=0x3c,umask=0x02"),
	EVENT("UOPS_ISSUED.ANY", "event=0x0e,umask=0x01"),
	EVENT("UOPS_RETIRED.RETIRE_SLOTS", "event=0xc2,umask=0x02"),
	EVENT("IDQ_UOPS_NOT_DELIVERED.CORE", "event=0x9c,umask=0x01"),
	EVENT("INT_MISC.RECOVERY_CYCLES", "event=0x0d,umask=0x03,cmask=1"),
	EVENT("INT_MISC.RECOVERY_CYCLES_ANY", "event=0x0d,umask=0x03,cmask=1,any"));

/* Level 2 of Skylake and Ice Lake. */
TERMS(stall_ratios,
	IS("mispredicts", "bad_speculation * BR_MISP_RETIRED.ALL_BRANCHES / max(BR_MISP_RETIRED.ALL_BRANCHES + MACHINE_CLEARS.COUNT, 1)"),
	IS("memory", "backend * (CYCLE_ACTIVITY.STALLS_MEM_ANY + EXE_ACTIVITY.BOUND_ON_STORES) / (CYCLE_ACTIVITY.STALLS_TOTAL + EXE_ACTIVITY.1_PORTS_UTIL + retiring * EXE_ACTIVITY.2_PORTS_UTIL + EXE_ACTIVITY.BOUND_ON_STORES)"),
	RESTS,
	EVENT("BR_MISP_RETIRED.ALL_BRANCHES", "event=0xc5"),
	EVENT("MACHINE_CLEARS.COUNT", "event=0xc3,umask=0x01,cmask=1,edge"),
	EVENT("CYCLE_ACTIVITY.STALLS_MEM_ANY", "event=0xa3,umask=0x14,cmask=20"),
	EVENT("CYCLE_ACTIVITY.STALLS_TOTAL", "event=0xa3,umask=0x04,cmask=4"),
	EVENT("EXE_ACTIVITY.1_PORTS_UTIL", "event=0xa6,umask=0x02"),
	EVENT("EXE_ACTIVITY.2_PORTS_UTIL", "event=0xa6,umask=0x04"));

TERMS(skylake,
	IS("heavy", "(UOPS_RETIRED.RETIRE_SLOTS + UOPS_RETIRED.MACRO_FUSED - INST_RETIRED.ANY) / slots"),
	IS("fetch_latency", "4 * IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE / slots"),
	IS("light", "retiring - heavy"),
	IS("fetch_bandwidth", "frontend - fetch_latency"),
	IS("core", "backend - memory"),
	EVENT("INT_MISC.RECOVERY_CYCLES", "event=0x0d,umask=0x01"),
	EVENT("INT_MISC.RECOVERY_CYCLES_ANY", "event=0x0d,umask=0x01,any"),
	EVENT("UOPS_RETIRED.MACRO_FUSED", "event=0xc2,umask=0x04"),
	EVENT("INST_RETIRED.ANY", "event=0xc0"),
	EVENT("IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE", "event=0x9c,umask=0x01,cmask=4"),
	EVENT("EXE_ACTIVITY.BOUND_ON_STORES", "event=0xa6,umask=0x40"));

/* From Ice Lake on, a register holds each category's fraction of the slots. */
TERMS(fractions,
	IS("slots", "TOPDOWN.SLOTS"),
	IS("whole", "PERF_METRICS.RETIRING + PERF_METRICS.BAD_SPECULATION + PERF_METRICS.FRONTEND_BOUND + PERF_METRICS.BACKEND_BOUND"),
	IS("dropped", "INT_MISC.UOP_DROPPING / slots"),
	IS("retiring", "PERF_METRICS.RETIRING / whole"),
	IS("bad_speculation", "max(1 - retiring - frontend - backend, 0)"),
	IS("frontend", "PERF_METRICS.FRONTEND_BOUND / whole - dropped"),
	IS("backend", "PERF_METRICS.BACKEND_BOUND / whole"),
	EVENT("TOPDOWN.SLOTS", "event=0,umask=0x04"),
	EVENT("PERF_METRICS.RETIRING", "event=0,umask=0x80"),
	EVENT("PERF_METRICS.BAD_SPECULATION", "event=0,umask=0x81"),
	EVENT("PERF_METRICS.FRONTEND_BOUND", "event=0,umask=0x82"),
	EVENT("PERF_METRICS.BACKEND_BOUND", "event=0,umask=0x83"));

TERMS(ice_lake,
	IS("backend", "PERF_METRICS.BACKEND_BOUND / whole + 5 * INT_MISC.CLEARS_COUNT / slots"),
	IS("heavy", "UOPS_RETIRED.SLOTS / UOPS_ISSUED.ANY * IDQ.MS_UOPS / slots + retiring * (UOPS_DECODED.DEC0 - UOPS_DECODED.DEC0:c1) / max(IDQ.MITE_UOPS, 1)"),
	IS("fetch_latency", "5 * IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE / slots - dropped"),
	EVENT("INT_MISC.UOP_DROPPING", "event=0x0d,umask=0x10"),
	EVENT("INT_MISC.CLEARS_COUNT", "event=0x0d,umask=0x01,cmask=1,edge"),
	EVENT("UOPS_RETIRED.SLOTS", "event=0xc2,umask=0x02"),
	EVENT("UOPS_ISSUED.ANY", "event=0x0e,umask=0x01"),
	EVENT("IDQ.MS_UOPS", "event=0x79,umask=0x30"),
	EVENT("IDQ.MITE_UOPS", "event=0x79,umask=0x04"),
	EVENT("UOPS_DECODED.DEC0", "event=0x56,umask=0x01"),
	EVENT("UOPS_DECODED.DEC0:c1", "event=0x56,umask=0x01,cmask=1"),
	EVENT("IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE", "event=0x9c,umask=0x01,cmask=5"),
	EVENT("EXE_ACTIVITY.BOUND_ON_STORES", "event=0xa6,umask=0x40,cmask=2"));

TERMS(golden_cove,
	IS("heavy", "PERF_METRICS.HEAVY_OPERATIONS / whole"),
	IS("mispredicts", "PERF_METRICS.BRANCH_MISPREDICTS / whole"),
	IS("fetch_latency", "PERF_METRICS.FETCH_LATENCY / whole - dropped"),
	IS("memory", "PERF_METRICS.MEMORY_BOUND / whole"),
	RESTS,
	EVENT("INT_MISC.UOP_DROPPING", "event=0xad,umask=0x10"),
	EVENT("PERF_METRICS.HEAVY_OPERATIONS", "event=0,umask=0x84"),
	EVENT("PERF_METRICS.BRANCH_MISPREDICTS", "event=0,umask=0x85"),
	EVENT("PERF_METRICS.FETCH_LATENCY", "event=0,umask=0x86"),
	EVENT("PERF_METRICS.MEMORY_BOUND", "event=0,umask=0x87"));

TERMS(lion_cove, IS("dropped", "0"));

/* Virtual machines, and kernels older than the CPU, lack that register. */
TERMS(golden_cove_events,
	IS("slots", "TOPDOWN.SLOTS_P"),
	IS("retiring", "UOPS_RETIRED.SLOTS / slots"),
	IS("bad_speculation", "TOPDOWN.BAD_SPEC_SLOTS / slots"),
	IS("frontend", "(IDQ_BUBBLES.CORE - INT_MISC.UOP_DROPPING) / slots"),
	IS("backend", "TOPDOWN.BACKEND_BOUND_SLOTS / slots"),
	EVENT("TOPDOWN.SLOTS_P", "event=0xa4,umask=0x01"),
	EVENT("TOPDOWN.BACKEND_BOUND_SLOTS", "event=0xa4,umask=0x02"),
	EVENT("TOPDOWN.BAD_SPEC_SLOTS", "event=0xa4,umask=0x04"),
	EVENT("UOPS_RETIRED.SLOTS", "event=0xc2,umask=0x02"),
	EVENT("IDQ_BUBBLES.CORE", "event=0x9c,umask=0x01"),
	EVENT("INT_MISC.UOP_DROPPING", "event=0xad,umask=0x10"));

TERMS(e_core,
	IS("retiring", "TOPDOWN_RETIRING.ALL / slots"),
	IS("bad_speculation", "TOPDOWN_BAD_SPECULATION.ALL / slots"),
	IS("frontend", "TOPDOWN_FE_BOUND.ALL / slots"),
	IS("backend", "TOPDOWN_BE_BOUND.ALL / slots"),
	IS("heavy", "UOPS_RETIRED.MS / slots", .remark = "on E-cores, the operations that come from microcode"),
	IS("light", "max(retiring - heavy, 0)"),
	IS("mispredicts", "TOPDOWN_BAD_SPECULATION.MISPREDICT / slots"),
	IS("clears", "TOPDOWN_BAD_SPECULATION.MACHINE_CLEARS / slots"),
	IS("fetch_latency", "TOPDOWN_FE_BOUND.FRONTEND_LATENCY / slots"),
	IS("fetch_bandwidth", "TOPDOWN_FE_BOUND.FRONTEND_BANDWIDTH / slots"),
	IS("core", "TOPDOWN_BE_BOUND.ALLOC_RESTRICTIONS / slots"),
	IS("memory", "max(backend - core, 0)", .remark = "on E-cores, Intel's \"resource bound\", which has other waits than those for memory too"),
	EVENT("cycles", "cycles"),
	EVENT("TOPDOWN_RETIRING.ALL", "event=0x72"),
	EVENT("TOPDOWN_BAD_SPECULATION.ALL", "event=0x73"),
	EVENT("TOPDOWN_FE_BOUND.ALL", "event=0x71"),
	EVENT("TOPDOWN_BE_BOUND.ALL", "event=0x74"),
	EVENT("UOPS_RETIRED.MS", "event=0xc2,umask=0x01"),
	EVENT("TOPDOWN_BAD_SPECULATION.MISPREDICT", "event=0x73,umask=0x04"),
	EVENT("TOPDOWN_BAD_SPECULATION.MACHINE_CLEARS", "event=0x73,umask=0x03"),
	EVENT("TOPDOWN_FE_BOUND.FRONTEND_LATENCY", "event=0x71,umask=0x72"),
	EVENT("TOPDOWN_FE_BOUND.FRONTEND_BANDWIDTH", "event=0x71,umask=0x8d"),
	EVENT("TOPDOWN_BE_BOUND.ALLOC_RESTRICTIONS", "event=0x74,umask=0x01"));

TERMS(gracemont,
	IS("slots", "5 * cycles"),
	IS("bad_speculation", "1 - retiring - frontend - backend"),
	EVENT("TOPDOWN_RETIRING.ALL", "event=0xc2"));

TERMS(crestmont, IS("slots", "6 * cycles"));

TERMS(skymont,
	IS("slots", "8 * cycles"),
	EVENT("TOPDOWN_RETIRING.ALL", "event=0xc2,umask=0x02"),
	EVENT("TOPDOWN_FE_BOUND.ALL", "event=0x9c,umask=0x01"),
	EVENT("TOPDOWN_BE_BOUND.ALL", "event=0xa4,umask=0x02"),
	EVENT("UOPS_RETIRED.MS", "event=0xc2,umask=0x04"));

TERMS(zen4,
	IS("width", "6"),
	IS("slots", "width * cycles"),
	IS("retiring", "ex_ret_ops / slots"),
	IS("bad_speculation", "(de_src_op_disp.all - ex_ret_ops) / slots"),
	IS("frontend", "de_no_dispatch_per_slot.no_ops_from_frontend / slots"),
	IS("backend", "de_no_dispatch_per_slot.backend_stalls / slots"),
	IS("contention", "de_no_dispatch_per_slot.smt_contention / slots"),
	IS("heavy", "ex_ret_ucode_ops / slots"),
	IS("mispredicts", "bad_speculation * ex_ret_brn_misp / max(ex_ret_brn_misp + resyncs_or_nc_redirects, 1)"),
	IS("fetch_latency", "width * cycles_with_no_ops_from_frontend / slots"),
	IS("memory", "backend * ex_no_retire.load_not_complete / max(ex_no_retire.not_complete, 1)"),
	RESTS,
	EVENT("cycles", "cycles"),
	EVENT("ex_ret_ops", "event=0xc1"),
	EVENT("de_src_op_disp.all", "event=0xaa,umask=0x07"),
	EVENT("de_no_dispatch_per_slot.no_ops_from_frontend", "event=0x1a0,umask=0x01"),
	EVENT("de_no_dispatch_per_slot.backend_stalls", "event=0x1a0,umask=0x1e"),
	EVENT("de_no_dispatch_per_slot.smt_contention", "event=0x1a0,umask=0x60"),
	EVENT("ex_ret_ucode_ops", "event=0x1c2"),
	EVENT("ex_ret_brn_misp", "event=0xc3"),
	EVENT("resyncs_or_nc_redirects", "event=0x96"),
	EVENT("cycles_with_no_ops_from_frontend", "event=0x1a0,umask=0x01,cmask=6"),
	EVENT("ex_no_retire.load_not_complete", "event=0xd6,umask=0xa2"),
	EVENT("ex_no_retire.not_complete", "event=0xd6,umask=0x02"));

TERMS(zen5,
	IS("width", "8"),
	EVENT("resyncs_or_nc_redirects", "event=0x9f,umask=0x01"),
	EVENT("cycles_with_no_ops_from_frontend", "event=0x1a0,umask=0x01,cmask=8"));

/* The slots lost while recovering from a flush read as stalls, and are moved to bad speculation. */
TERMS(neoverse,
	IS("slots", "width * cycles"),
	IS("false_stalls", "0"),
	IS("backend_flushes", "0"),
	IS("issued", "1 - (STALL_SLOT - false_stalls) / slots"),
	IS("retiring", "issued * OP_RETIRED / OP_SPEC"),
	IS("bad_speculation", "issued - retiring + frontend_flushes + backend_flushes"),
	IS("frontend", "(STALL_SLOT_FRONTEND - false_stalls) / slots - frontend_flushes"),
	IS("backend", "STALL_SLOT_BACKEND / slots - backend_flushes"),
	EVENT("cycles", "cycles"),
	EVENT("BR_MIS_PRED", "event=0x10"),
	EVENT("OP_RETIRED", "event=0x3a"),
	EVENT("OP_SPEC", "event=0x3b"),
	EVENT("STALL_SLOT_BACKEND", "event=0x3d"),
	EVENT("STALL_SLOT_FRONTEND", "event=0x3e"),
	EVENT("STALL_SLOT", "event=0x3f"));

TERMS(five_wide, IS("width", "5"));
TERMS(eight_wide, IS("width", "8"));
TERMS(ten_wide, IS("width", "10"));
/* Before r0p3, N2 counts one stalled slot too many in each cycle. */
TERMS(n2_erratum, IS("width", "5"), IS("false_stalls", "cycles"));

TERMS(neoverse_v1, IS("frontend_flushes", "4 * BR_MIS_PRED / cycles"));

TERMS(neoverse_2,
	IS("frontend_flushes", "BR_MIS_PRED / cycles"),
	IS("backend_flushes", "3 * BR_MIS_PRED / cycles"));

#define BY_CYCLES .remark = "split by stalled cycles, since Arm counts no slots on this level"
TERMS(neoverse_3,
	IS("frontend_flushes", "STALL_FRONTEND_FLUSH / cycles"),
	IS("fetch_latency", "frontend * STALL_FRONTEND_MEMBOUND / max(STALL_FRONTEND, 1)", BY_CYCLES),
	IS("fetch_bandwidth", "frontend * STALL_FRONTEND_CPUBOUND / max(STALL_FRONTEND, 1)", BY_CYCLES),
	IS("memory", "backend * STALL_BACKEND_MEMBOUND / max(STALL_BACKEND, 1)", BY_CYCLES),
	IS("core", "backend * STALL_BACKEND_CPUBOUND / max(STALL_BACKEND, 1)", BY_CYCLES),
	EVENT("STALL_FRONTEND", "event=0x23"),
	EVENT("STALL_BACKEND", "event=0x24"),
	EVENT("STALL_FRONTEND_MEMBOUND", "event=0x8158"),
	EVENT("STALL_FRONTEND_CPUBOUND", "event=0x8160"),
	EVENT("STALL_FRONTEND_FLUSH", "event=0x8162"),
	EVENT("STALL_BACKEND_MEMBOUND", "event=0x8164"),
	EVENT("STALL_BACKEND_CPUBOUND", "event=0x816a"));

#define INTEL(models) "GenuineIntel-6-@(" models ")-*"
#define BIG "cpu?(_core)"

/* The first that matches counts. */
static const struct topdown_model models[] = {
	{ "Haswell", INTEL("3C|3F|45|46"), BIG, false, { four_wide } },
	{ "Broadwell", INTEL("3D|47|4F|56"), BIG, false, { four_wide } },
	{ "Skylake", INTEL("4E|5E|55|8E|9E|A5|A6"), BIG, false, { skylake, stall_ratios, four_wide } },
	{ "Ice Lake", INTEL("6A|6C|7D|7E|8C|8D|A7"), BIG, true, { ice_lake, stall_ratios, fractions } },
	{ "Golden Cove", INTEL("8F|CF|97|9A|B7|BA|BF"), BIG, true, { golden_cove, fractions } },
	{ "Redwood Cove", INTEL("AA|AC|B5|AD|AE"), BIG, true, { golden_cove, fractions } },
	{ "Lion Cove", INTEL("BD|C5|C6|CC|D5|E5"), BIG, true, { lion_cove, golden_cove, fractions } },
	{ "Golden Cove, by events", INTEL("8F|CF|AD|AE"), BIG, false, { golden_cove_events } },
	{ "Gracemont", INTEL("97|9A|B7|BA|BF"), "cpu_atom", false, { gracemont, e_core } },
	{ "Gracemont", INTEL("BE"), "cpu", false, { gracemont, e_core } },
	{ "Crestmont", INTEL("AA|AC|B5"), "cpu_atom", false, { crestmont, e_core } },
	{ "Crestmont", INTEL("AF|B6"), "cpu", false, { crestmont, e_core } },
	{ "Crestmont", INTEL("C5"), "cpu_lowpower", false, { crestmont, e_core } },
	{ "Skymont", INTEL("BD|C5|C6|CC|D5|E5"), "cpu_atom", false, { skymont, e_core } },
	{ "Zen 4", "AuthenticAMD-25-[167A]?-*", "cpu", false, { zen4 } },
	{ "Zen 5", "AuthenticAMD-26-*", "cpu", false, { zen5, zen4 } },
	{ "Neoverse V1", "0x*41?fd40?", "*", false, { eight_wide, neoverse_v1, neoverse } },
	{ "Neoverse N2", "0x*410fd49[012]", "*", false, { n2_erratum, neoverse_2, neoverse } },
	{ "Neoverse N2", "0x*41?fd49?", "*", false, { five_wide, neoverse_2, neoverse } },
	{ "Neoverse V2", "0x*41?fd4f?", "*", false, { eight_wide, neoverse_2, neoverse } },
	{ "Neoverse N3", "0x*41?fd8e?", "*", false, { five_wide, neoverse_3, neoverse } },
	{ "Neoverse V3", "0x*41?fd8[34]?", "*", false, { ten_wide, neoverse_3, neoverse } },
};
/* clang-format on */

static const struct topdown_model *find_model(const struct pmu *pmu, bool has_slots)
{
	AUTO_FREE char *id = cpu_id_of(pmu);

	FOREACH(model, models, ARRAY_SIZE(models))
		if ((has_slots || !model->needs_slots) &&
		    fnmatch(model->pmus, pmu->name, FNM_EXTMATCH) == 0 &&
		    fnmatch(model->cpus, id, FNM_EXTMATCH) == 0)
			return model;
	return NULL;
}

const struct topdown_model *topdown_model_of(const struct pmu *pmu)
{
	return find_model(pmu, pmu->has_slots);
}

const struct topdown_term *topdown_term_of(const struct topdown_model *model, const char *name)
{
	FOREACH(list, model->terms, ARRAY_SIZE(model->terms))
		for (const struct topdown_term *term = *list; term && term->name; term++)
			if (streq(term->name, name))
				return term;
	return NULL;
}

bool topdown_has(const struct topdown_category *category)
{
	const struct pmus *pmus = pmus_get();

	FOREACH(core, pmus->cores, pmus->n_cores) {
		const struct topdown_model *model = topdown_model_of(*core);

		if (model && topdown_term_of(model, category->term))
			return true;
	}
	return false;
}

int topdown_check(struct error *err)
{
	static const char *const offers[][2] = {
		{ "stalled-cycles-frontend", ",stalled-cycles-frontend" },
		{ "stalled-cycles-backend", ",stalled-cycles-backend" },
		{ "branch-misses", ",branch-miss-rate" },
		{ "cache-misses", ",cache-miss-rate" },
	};
	const struct pmu *pmu = pmus_get()->cores[0];
	char offered[128] = "cycles,cpi", *end = offered + strlen(offered);
	struct event_code code;

	if (probe_may_count(false) && !probe_has_hardware())
		return probe_explain_no_hardware(err);
	if (topdown_has(&topdown_categories[0]))
		return 0;

	if (find_model(pmu, true))
		error_fill(
			err, ERROR_LOCAL, "",
			"the kernel offers no slots and topdown-* events for this CPU, as in a virtual machine or under a kernel older than the CPU");
	else
		error_fill(err, ERROR_LOCAL, "",
			   "this CPU (%s) has no events for pipeline slots that perfmond knows of",
			   cpu_identify()->id[0] ? cpu_identify()->id : cpu_identify()->model);
	FOREACH(offer, offers, ARRAY_SIZE(offers))
		if (probe_generic(pmu, (*offer)[0], &code))
			end = stpcpy(end, (*offer)[1]);
	return error_advise(err, -ENOENT, "-m %s works here", offered);
}
