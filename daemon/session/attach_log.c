#include "daemon/session/attach_log.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

/* The index of the first entry whose tid is not below this one. */
static size_t position(const struct attach_log *log, pid_t tid)
{
	size_t low = 0, high = log->n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (log->entries[middle].task.tid < tid)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct attach_log_entry *find(const struct attach_log *log, pid_t tid)
{
	size_t at = position(log, tid);

	return at < log->n && log->entries[at].task.tid == tid ? &log->entries[at] : NULL;
}

void attach_log_add(struct attach_log *log, const struct attach_log_entry *entry)
{
	size_t at = position(log, entry->task.tid);
	struct attach_log_entry *last = PUSH(log->entries, log->n);
	struct attach_log_entry *slot = &log->entries[at];

	memmove(slot + 1, slot, (last - slot) * sizeof(*slot));
	*slot = *entry;
}

void attach_log_remove(struct attach_log *log, pid_t tid)
{
	struct attach_log_entry *entry = find(log, tid);

	if (entry)
		memmove(entry, entry + 1, (log->entries + --log->n - entry) * sizeof(*entry));
}

void attach_log_clear(struct attach_log *log)
{
	free(log->entries);
	*log = (struct attach_log){ 0 };
}

enum coverage attach_log_coverage(const struct attach_log *log, struct births *births, pid_t tid,
				  struct task_id *ret_culprit)
{
	if (find(log, tid))
		return COVERED;
	const struct birth *birth = births ? births_find(births, tid, NEVER) : NULL;
	if (!birth)
		return UNRECORDED;

	/* Climb to the nearest ancestor that was dealt with. */
	for (; birth; birth = births_find(births, birth->creator, birth->time_ns - 1)) {
		const struct attach_log_entry *creator = find(log, birth->creator);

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
