#include "daemon/pmu/pmu.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "daemon/pmu/kernel.h"

#define DEVICES "%s/bus/event_source/devices"

#define SLOTS_CONFIG 0x0400
#define FRACTION_CONFIG 0x8000
#define FRACTION_NUMBER 0x0700

static struct pmus pmus;
static struct pmu **known; /* also those that have gone, which a plan may still name */
static size_t n_known;

/* For one PMU's mask, the CPU of it that stands for each CPU, plus 1. Boxes share their masks. */
static struct {
	struct cpulist mask;
	uint16_t cpus[CPULIST_MAX];
} * homes;

static void list_sorted(const char *pmu, const char *folder, struct strv *into)
{
	AUTO_FREE char *path = xasprintf(DEVICES "/%s/%s", kernel.sysfs, pmu, folder);

	file_list_at(AT_FDCWD, path, into);
	strv_sort(into);
}

/* A format reads like "config:8-15,40-47", which after its colon is a list like one of CPUs. */
static void load_field(struct pmu *pmu, const char *name)
{
	static const char *const words[] = { "config:", "config1:", "config2:" };
	AUTO_FREE char *text =
		file_read_text(DEVICES "/%s/format/%s", kernel.sysfs, pmu->name, name);

	for (unsigned word = 0; text && word < ARRAY_SIZE(words); word++) {
		const char *list = text_after(text, words[word]);
		struct cpulist bits;

		if (!list || cpulist_parse(list, &bits) < 0)
			continue;
		struct pmu_field *field = PUSH(pmu->fields, pmu->n_fields);
		*field = (struct pmu_field){ .word = word, .bits = bits.words[0] };
		TEXT_COPY(field->name, name);
		pmu->valid_bits[word] |= field->bits;
	}
}

static bool load_mask(struct pmu *pmu, const char *file)
{
	AUTO_FREE char *text = file_read_text(DEVICES "/%s/%s", kernel.sysfs, pmu->name, file);

	if (text && cpulist_parse(text, &pmu->cpus) < 0)
		pmu->cpus = (struct cpulist){ 0 };
	return text;
}

static struct pmu *find_or_load(const char *name, uint32_t type)
{
	SCOPED(strv) struct strv fields = { 0 };
	SCOPED(strv) struct strv files = { 0 };

	FOREACH(old, known, n_known)
		if (streq((*old)->name, name) && (*old)->type == type)
			return *old;

	struct pmu *pmu = NEW(struct pmu);
	*PUSH(known, n_known) = pmu;
	TEXT_COPY(pmu->name, name);
	pmu->type = type;
	pmu->is_core = load_mask(pmu, "cpus") || streq(name, "cpu");
	pmu->is_uncore = !pmu->is_core && load_mask(pmu, "cpumask");
	list_sorted(name, "format", &fields);
	FOREACH(field, fields.items, fields.n)
		load_field(pmu, *field);
	list_sorted(name, "events", &files);
	FOREACH(file, files.items, files.n)
		if (!strchr(*file, '.'))
			strv_add(&pmu->events, *file);
	pmu->has_slots = pmu->is_core && strv_contains(&pmu->events, "slots") &&
			 strv_contains(&pmu->events, "topdown-retiring");
	return pmu;
}

/* A hybrid model that is sold without E-cores still has their PMU, with no CPUs. */
static void choose_cores(void)
{
	static const struct pmu stand_in = { .name = "cpu",
					     .type = PERF_TYPE_RAW,
					     .is_core = true };

	pmus.n_cores = 0;
	FOREACH(pmu, pmus.items, pmus.n)
		if ((*pmu)->is_core && pmus.n_cores < MAX_CORE_PMUS &&
		    (!pmus.is_hybrid || cpulist_next(&(*pmu)->cpus, -1) >= 0))
			pmus.cores[pmus.n_cores++] = *pmu;
	if (pmus.n_cores == 0)
		pmus.cores[pmus.n_cores++] = &stand_in;
}

void pmus_rescan(void)
{
	SCOPED(strv) struct strv names = { 0 };
	size_t n_cores = 0;

	free(pmus.items);
	free(STEAL(homes));
	pmus = (struct pmus){ 0 };
	list_sorted(".", ".", &names);
	FOREACH(name, names.items, names.n) {
		AUTO_FREE char *text = file_read_text(DEVICES "/%s/type", kernel.sysfs, *name);
		uint64_t type;

		if (!text || parse_u64(text, &type) < 0)
			continue;

		struct pmu *pmu = find_or_load(*name, (uint32_t)type);
		*PUSH(pmus.items, pmus.n) = pmu;
		n_cores += pmu->is_core;
	}
	pmus.is_hybrid = n_cores > 1;
	choose_cores();
}

const struct pmus *pmus_get(void)
{
	if (pmus.n_cores == 0)
		pmus_rescan();
	return &pmus;
}

void pmus_refresh_masks(void)
{
	if (!pmus.is_hybrid)
		return;
	FOREACH(pmu, pmus.items, pmus.n)
		if ((*pmu)->is_core)
			load_mask(*pmu, "cpus");
	choose_cores();
}

void pmus_forget(void)
{
	FOREACH(pmu, known, n_known) {
		free((*pmu)->fields);
		strv_clear(&(*pmu)->events);
		free(*pmu);
	}
	free(STEAL(known));
	n_known = 0;
	free(STEAL(homes));
	free(pmus.items);
	pmus = (struct pmus){ 0 };
}

const struct pmu *pmu_by_name(const char *name)
{
	const struct pmus *all = pmus_get();

	FOREACH(pmu, all->items, all->n)
		if (streq((*pmu)->name, name))
			return *pmu;
	return NULL;
}

const struct pmu *pmu_by_type(uint32_t type)
{
	const struct pmus *all = pmus_get();

	FOREACH(pmu, all->items, all->n)
		if ((*pmu)->type == type)
			return *pmu;
	return NULL;
}

const struct pmu_field *pmu_field(const struct pmu *pmu, const char *name)
{
	FOREACH(field, pmu->fields, pmu->n_fields)
		if (streq(field->name, name))
			return field;
	return NULL;
}

int pmu_field_set(const struct pmu_field *field, uint64_t value, struct event_code *code)
{
	uint64_t spread = 0;

	for (uint64_t left = field->bits; left; left &= left - 1, value >>= 1)
		if (value & 1)
			spread |= left & -left;
	if (value != 0)
		return -ERANGE;
	code->config[field->word] = (code->config[field->word] & ~field->bits) | spread;
	return 0;
}

size_t pmu_family_length(const struct pmu *pmu)
{
	const char *mark = strrchr(pmu->name, '_');

	/* Arm's boxes are named for their addresses, in hexadecimal. */
	if (pmu->is_uncore && mark && strpbrk(mark, "0123456789") &&
	    !mark[1 + strspn(mark + 1, "0123456789abcdef")])
		return mark - pmu->name;
	return strlen(pmu->name);
}

bool pmu_matches(const struct pmu *pmu, const char *name)
{
	char family[sizeof(pmu->name)];

	text_copy(family, pmu_family_length(pmu) + 1, pmu->name);
	return streq(pmu->name, name) ||
	       (pmu->is_uncore && (streq(family, name) || fnmatch(name, pmu->name, 0) == 0 ||
				   streq(text_after(family, "uncore_") ?: family, name)));
}

/* The CPU of the mask that shares the smallest part of the machine with this one. */
static int find_home(const struct cpulist *mask, int cpu)
{
	static const char *const parts[] = { "topology/thread_siblings_list",
					     "cache/index3/shared_cpu_list",
					     "topology/die_cpus_list",
					     "topology/package_cpus_list" };

	FOREACH(part, parts, ARRAY_SIZE(parts)) {
		struct cpulist near;

		if (cpus_read_near(cpu, *part, &near) < 0)
			continue;
		for (int home = -1; (home = cpulist_next(mask, home)) >= 0;)
			if (cpulist_has(&near, home))
				return home;
	}
	return cpulist_next(mask, -1);
}

static int home_of(const struct pmu *pmu, int cpu)
{
	if (!homes || memcmp(homes->mask.words, pmu->cpus.words, sizeof(pmu->cpus.words)) != 0) {
		free(homes);
		homes = xcalloc(1, sizeof(*homes));
		homes->mask = pmu->cpus;
	}
	if (homes->cpus[cpu] == 0)
		homes->cpus[cpu] = (uint16_t)(find_home(&pmu->cpus, cpu) + 1);
	return homes->cpus[cpu] - 1;
}

bool pmu_counts_on(const struct pmu *pmu, int cpu, const struct cpulist *chosen)
{
	if (cpulist_has(&pmu->cpus, cpu) || !(pmu->is_uncore || (pmu->is_core && pmus.is_hybrid)))
		return true;
	if (!pmu->is_uncore || !chosen)
		return false;

	/* The kernel moves the event to the mask's CPU. Opened twice, it would count twice. */
	int home = home_of(pmu, cpu);
	if (home < 0 || cpulist_has(chosen, home))
		return false;
	for (int other = -1; (other = cpulist_next(chosen, other)) >= 0 && other < cpu;)
		if (home_of(pmu, other) == home)
			return false;
	return true;
}

bool pmu_is_slots(const struct pmu *pmu, const struct event_code *code)
{
	return pmu && pmu->has_slots && code->type == pmu->type && code->config[0] == SLOTS_CONFIG;
}

bool pmu_is_fraction(const struct pmu *pmu, const struct event_code *code)
{
	return pmu && pmu->has_slots && code->type == pmu->type &&
	       (code->config[0] & ~(uint64_t)FRACTION_NUMBER) == FRACTION_CONFIG;
}

struct event_code pmu_slots_for(const struct event_code *fraction)
{
	return (struct event_code){ .type = fraction->type,
				    .flags = fraction->flags,
				    .config = { SLOTS_CONFIG } };
}

char *pmu_read_event(const struct pmu *pmu, const char *listed_name, const char *suffix)
{
	return file_read_text(DEVICES "/%s/events/%s%s", kernel.sysfs, pmu->name, listed_name,
			      suffix);
}

int cpus_read(const char *which, struct cpulist *ret_cpus)
{
	AUTO_FREE char *text = file_read_text("%s/devices/system/cpu/%s", kernel.sysfs, which);

	return text ? cpulist_parse(text, ret_cpus) : -ENOENT;
}

int cpus_read_near(int cpu, const char *file, struct cpulist *ret_cpus)
{
	AUTO_FREE char *path = xasprintf("cpu%d/%s", cpu, file);

	return cpus_read(path, ret_cpus);
}
