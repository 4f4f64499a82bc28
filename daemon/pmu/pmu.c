#include "daemon/pmu/pmu.h"

#include <errno.h>
#include <fcntl.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "daemon/pmu/kernel.h"

#define DEVICES "%s/bus/event_source/devices"

static struct pmus pmus;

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

	if (text)
		cpulist_parse(text, &pmu->cpus);
	return text;
}

static void load_pmu(const char *name)
{
	AUTO_FREE char *text = file_read_text(DEVICES "/%s/type", kernel.sysfs, name);
	SCOPED(strv) struct strv fields = { 0 };
	uint64_t type;

	if (!text || parse_u64(text, &type) < 0)
		return;

	struct pmu *pmu = PUSH(pmus.items, pmus.n);
	TEXT_COPY(pmu->name, name);
	pmu->type = (uint32_t)type;
	pmu->is_core = load_mask(pmu, "cpus") || streq(name, "cpu");
	pmu->is_uncore = !pmu->is_core && load_mask(pmu, "cpumask");
	list_sorted(name, "format", &fields);
	FOREACH(field, fields.items, fields.n)
		load_field(pmu, *field);
}

const struct pmus *pmus_get(void)
{
	static const struct pmu stand_in = { .name = "cpu",
					     .type = PERF_TYPE_RAW,
					     .is_core = true };
	SCOPED(strv) struct strv names = { 0 };

	if (pmus.n_cores > 0)
		return &pmus;
	list_sorted(".", ".", &names);
	FOREACH(name, names.items, names.n)
		load_pmu(*name);
	FOREACH(pmu, pmus.items, pmus.n)
		if (pmu->is_core && pmus.n_cores < MAX_CORE_PMUS)
			pmus.cores[pmus.n_cores++] = pmu;
	if (pmus.n_cores == 0)
		pmus.cores[pmus.n_cores++] = &stand_in;
	return &pmus;
}

void pmus_refresh_masks(void)
{
	FOREACH(pmu, pmus.items, pmus.n)
		if (pmu->is_core && pmus.n_cores > 1)
			load_mask(pmu, "cpus");
}

void pmus_forget(void)
{
	FOREACH(pmu, pmus.items, pmus.n)
		free(pmu->fields);
	free(pmus.items);
	pmus = (struct pmus){ 0 };
}

const struct pmu *pmu_by_name(const char *name)
{
	const struct pmus *all = pmus_get();

	FOREACH(pmu, all->items, all->n)
		if (streq(pmu->name, name))
			return pmu;
	return NULL;
}

const struct pmu *pmu_by_type(uint32_t type)
{
	const struct pmus *all = pmus_get();

	FOREACH(pmu, all->items, all->n)
		if (pmu->type == type)
			return pmu;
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

void pmu_list_events(const struct pmu *pmu, struct strv *into)
{
	SCOPED(strv) struct strv files = { 0 };

	list_sorted(pmu->name, "events", &files);
	FOREACH(file, files.items, files.n)
		if (!strchr(*file, '.'))
			strv_add(into, *file);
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
