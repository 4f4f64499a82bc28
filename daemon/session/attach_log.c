#include "daemon/session/attach_log.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

/* The index of the first entry whose tid is not below this one. */
static size_t position(const struct roster *roster, pid_t tid)
{
	size_t low = 0, high = roster->n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (roster->entries[middle].task.tid < tid)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct roster_entry *find(const struct roster *roster, pid_t tid)
{
	size_t at = position(roster, tid);

	return at < roster->n && roster->entries[at].task.tid == tid ? &roster->entries[at] : NULL;
}

void roster_add(struct roster *roster, const struct roster_entry *entry)
{
	size_t at = position(roster, entry->task.tid);
	struct roster_entry *last = PUSH(roster->entries, roster->n);
	struct roster_entry *slot = &roster->entries[at];

	memmove(slot + 1, slot, (last - slot) * sizeof(*slot));
	*slot = *entry;
}

void roster_remove(struct roster *roster, pid_t tid)
{
	struct roster_entry *entry = find(roster, tid);

	if (entry)
		memmove(entry, entry + 1, (roster->entries + --roster->n - entry) * sizeof(*entry));
}

void roster_clear(struct roster *roster)
{
	free(roster->entries);
	*roster = (struct roster){ 0 };
}

enum coverage roster_coverage(const struct roster *roster, struct births *births, pid_t tid,
			      struct task_id *ret_culprit)
{
	if (find(roster, tid))
		return COVERED;
	const struct birth *birth = births ? births_find(births, tid, NEVER) : NULL;
	if (!birth)
		return UNRECORDED;

	/* Climb to the nearest ancestor that was dealt with. */
	for (; birth; birth = births_find(births, birth->creator, birth->time_ns - 1)) {
		const struct roster_entry *creator = find(roster, birth->creator);

		if (!creator)
			continue;
		if (!creator->is_open || birth->time_ns < creator->before_ns)
			return UNCOVERED;
		if (birth->time_ns > creator->after_ns + BIRTH_TAKES_NS)
			return COVERED;
		*ret_culprit = creator->task;
		return BORN_MEANWHILE;
	}
	return births_are_complete(births) ? UNCOVERED : UNRECORDED;
}
