#include "common/base/cpulist.h"

#include <assert.h>
#include <errno.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/parse.h"
#include "common/base/text.h"

static int add_range(struct cpulist *cpus, char *range)
{
	const char *from = text_trim(strsep(&range, "-"));
	uint64_t first, last;

	int r = parse_u64(from, &first);
	if (r < 0)
		return r;
	r = parse_u64(range ? text_trim(range) : from, &last);
	if (r < 0)
		return r;
	if (first > last)
		return -EINVAL;
	if (last >= CPULIST_MAX)
		return -ERANGE;

	for (uint64_t cpu = first; cpu <= last; cpu++)
		cpulist_add(cpus, (int)cpu);
	return 0;
}

int cpulist_parse(const char *text, struct cpulist *ret_cpus)
{
	AUTO_FREE char *copy = xstrdup(text);
	struct cpulist cpus = { 0 };

	for (char *rest = copy; rest;) {
		int r = add_range(&cpus, strsep(&rest, ","));
		if (r < 0)
			return r;
	}
	*ret_cpus = cpus;
	return 0;
}

void cpulist_add(struct cpulist *cpus, int cpu)
{
	assert(cpu >= 0 && cpu < CPULIST_MAX);
	cpus->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

bool cpulist_has(const struct cpulist *cpus, int cpu)
{
	return cpu >= 0 && cpu < CPULIST_MAX && (cpus->words[cpu / 64] >> (cpu % 64) & 1);
}

int cpulist_next(const struct cpulist *cpus, int after)
{
	for (int cpu = after + 1; cpu < CPULIST_MAX; cpu = (cpu / 64 + 1) * 64) {
		uint64_t rest = cpus->words[cpu / 64] >> (cpu % 64);

		if (rest)
			return cpu + __builtin_ctzll(rest);
	}
	return -1;
}

unsigned cpulist_count(const struct cpulist *cpus)
{
	unsigned count = 0;

	FOREACH(word, cpus->words, ARRAY_SIZE(cpus->words))
		count += __builtin_popcountll(*word);
	return count;
}
