#include "daemon/pmu/generic.h"

#include <stdio.h>
#include <strings.h>

#include "common/base/macro.h"
#include "common/base/text.h"
#include "daemon/pmu/cpu.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define MAX_SPELLINGS 7

/* clang-format off */
static const struct {
	const char *name, *alias;
	uint32_t type;
	uint64_t config;
	const char *description;
} events[] = {
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "Time on a CPU, in user and kernel mode" },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "The same by the CPU's clock; for a whole CPU, idle time too" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults that needed no I/O" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for I/O" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times that a task left a CPU" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Times that a task moved to another CPU" },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "Context switches to a task of another cgroup" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses that the kernel mended" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated" },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "CPU cycles" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions retired" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branch instructions" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Mispredicted branches" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES), "Cache accesses" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "Cache misses" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Bus cycles" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at a fixed reference frequency" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "Cycles in which no instruction was issued" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "Cycles in which no instruction could proceed" },
};

/* A cache event is CACHE[-OPERATION][-RESULT]. Each table is in the order of the kernel's numbers. */
typedef const char *const spellings[MAX_SPELLINGS];

static spellings caches[] = {
	{ "L1-dcache", "l1-d", "l1d", "L1-data" },
	{ "L1-icache", "l1-i", "l1i", "L1-instruction" },
	{ "LLC", "L2" },
	{ "dTLB", "d-tlb", "Data-TLB" },
	{ "iTLB", "i-tlb", "Instruction-TLB" },
	{ "branch", "bpu", "btb", "bpc" },
	{ "node" },
};
static spellings operations[] = {
	{ "loads", "load", "read" },
	{ "stores", "store", "write" },
	{ "prefetches", "prefetch", "speculative-read", "speculative-load" },
};
static spellings results[] = {
	{ "refs", "Reference", "ops", "access" },
	{ "misses", "miss" },
};
static const char *const cache_descriptions[] = {
	"Level 1 data cache", "Level 1 instruction cache", "Last-level cache", "Data TLB",
	"Instruction TLB", "Branch predictor", "Local memory",
};

static const char *const arm_names[][2] = {
	{ "cycles", "cpu_cycles" }, { "instructions", "inst_retired" },
	{ "branches", "br_retired" }, { "branch-misses", "br_mis_pred" },
	{ "cache-references", "l1d_cache" }, { "cache-misses", "l1d_cache_refill" },
	{ "bus-cycles", "bus_cycles" },
	{ "stalled-cycles-frontend", "stall_frontend" }, { "stalled-cycles-backend", "stall_backend" },
	{ "L1-dcache-loads", "l1d_cache" }, { "L1-dcache-load-misses", "l1d_cache_refill" },
	{ "L1-icache-loads", "l1i_cache" }, { "L1-icache-load-misses", "l1i_cache_refill" },
	{ "LLC-loads", "ll_cache_rd" }, { "LLC-load-misses", "ll_cache_miss_rd" },
	{ "dTLB-loads", "l1d_tlb" }, { "dTLB-load-misses", "l1d_tlb_refill" },
	{ "iTLB-loads", "l1i_tlb" }, { "iTLB-load-misses", "l1i_tlb_refill" },
	{ "branch-loads", "br_pred" }, { "branch-load-misses", "br_mis_pred" },
};
/* clang-format on */

static bool cache_has_operation(size_t cache, size_t operation)
{
	if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
		return operation == PERF_COUNT_HW_CACHE_OP_READ;
	return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

/* The row that has the word at *text, which moves past it and a dash. -1 if there is none. */
static int take_word(const char **text, spellings *table, size_t n_rows)
{
	for (size_t row = 0; row < n_rows; row++) {
		FOREACH(word, table[row], MAX_SPELLINGS) {
			size_t length = *word ? strlen(*word) : 0;
			if (length == 0 || strncasecmp(*text, *word, length) != 0)
				continue;

			const char *rest = *text + length;
			if (!rest[0] || (rest[0] == '-' && rest[1])) {
				*text = rest + (rest[0] == '-');
				return (int)row;
			}
		}
	}
	return -1;
}

static bool find_cache_event(const char *name, struct event_code *code)
{
	int cache = take_word(&name, caches, ARRAY_SIZE(caches));
	int operation = take_word(&name, operations, ARRAY_SIZE(operations));
	int result = take_word(&name, results, ARRAY_SIZE(results));

	if (cache < 0 || name[0] || !cache_has_operation(cache, MAX(operation, 0)))
		return false;
	code->type = PERF_TYPE_HW_CACHE;
	code->config[0] = cache | MAX(operation, 0) << 8 | MAX(result, 0) << 16;
	return true;
}

bool generic_find(const char *name, struct event_code *code)
{
	FOREACH(event, events, ARRAY_SIZE(events)) {
		if (streq(name, event->name) || (event->alias && streq(name, event->alias))) {
			code->type = event->type;
			code->config[0] = event->config;
			return true;
		}
	}
	return find_cache_event(name, code);
}

const char *generic_meaning(const struct event_code *code)
{
	uint64_t id = code->config[0] & PERF_HW_EVENT_MASK;

	if (code->type != PERF_TYPE_HARDWARE ||
	    (id != PERF_COUNT_HW_CACHE_REFERENCES && id != PERF_COUNT_HW_CACHE_MISSES))
		return NULL;
	switch (cpu_identify()->maker) {
	case MAKER_INTEL:
		return "on this CPU, of the last-level cache";
	case MAKER_AMD:
		return "on this CPU, of the level 2 cache";
	case MAKER_ARM:
		return "on this CPU, of the level 1 data cache";
	default:
		return NULL;
	}
}

const char *generic_arm_name(const struct event_code *code)
{
	FOREACH(names, arm_names, ARRAY_SIZE(arm_names)) {
		struct event_code named = { 0 };

		if (generic_find((*names)[0], &named) && named.type == code->type &&
		    named.config[0] == (code->config[0] & PERF_HW_EVENT_MASK))
			return (*names)[1];
	}
	return NULL;
}

static void list_cache_events(size_t cache, size_t operation, event_visitor *visit, void *userdata)
{
	char name[64], description[96];

	snprintf(name, sizeof(name), "%s-%s", caches[cache][0], operations[operation][0]);
	snprintf(description, sizeof(description), "%s: %s", cache_descriptions[cache],
		 operations[operation][0]);
	visit(userdata, name, description);
	snprintf(name, sizeof(name), "%s-%s-misses", caches[cache][0], operations[operation][1]);
	snprintf(description, sizeof(description), "%s: %s that missed", cache_descriptions[cache],
		 operations[operation][0]);
	visit(userdata, name, description);
}

void generic_list(event_visitor *visit, void *userdata)
{
	FOREACH(event, events, ARRAY_SIZE(events)) {
		char description[128];

		snprintf(description, sizeof(description), "%s%s%s", event->description,
			 event->alias ? "; also called " : "", event->alias ?: "");
		visit(userdata, event->name, description);
	}
	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++)
		for (size_t operation = 0; operation < ARRAY_SIZE(operations); operation++)
			if (cache_has_operation(cache, operation))
				list_cache_events(cache, operation, visit, userdata);
}
