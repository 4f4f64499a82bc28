#include "client/top/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"

/* As proc(5) numbers them. */
enum {
	FIELD_STATE = 3,
	FIELD_PARENT = 4,
	FIELD_REAPED_FAULTS = 11,
	FIELD_USER_TICKS = 14,
	FIELD_SYSTEM_TICKS = 15,
	FIELD_THREADS = 20,
	FIELD_BIRTH = 22,
};

bool proc_parse_stat(const char *text, struct proc_entry *ret_entry)
{
	/* The name may hold any character, so it ends at the last parenthesis. */
	const char *open = strchr(text, '('), *close = strrchr(text, ')');
	uint64_t fields[FIELD_BIRTH + 1] = { 0 }, pid;

	if (!open || !close || close < open || close[1] != ' ')
		return false;
	AUTO_FREE char *head = xstrndup(text, open - text), *tail = xstrdup(close + 2);
	char *rest = tail;
	for (int i = FIELD_STATE; i <= FIELD_BIRTH; i++) {
		if (!rest)
			return false;
		/* The fields that are not whole numbers, or may be negative, are not needed. */
		parse_u64(strsep(&rest, " "), &fields[i]);
	}
	/* A leader that has left before its threads looks like a zombie. */
	if (parse_u64(text_trim(head), &pid) < 0 || pid > INT_MAX ||
	    fields[FIELD_PARENT] > INT_MAX ||
	    ((tail[0] == 'Z' || tail[0] == 'X') && fields[FIELD_THREADS] <= 1))
		return false;

	*ret_entry = (struct proc_entry){
		.pid = (pid_t)pid,
		.parent = (pid_t)fields[FIELD_PARENT],
		.birth = fields[FIELD_BIRTH],
		.ticks = fields[FIELD_USER_TICKS] + fields[FIELD_SYSTEM_TICKS],
		.reaped_faults = fields[FIELD_REAPED_FAULTS],
	};
	text_copy(ret_entry->name, MIN(sizeof(ret_entry->name), (size_t)(close - open)), open + 1);
	return true;
}

bool proc_read(pid_t pid, struct proc_entry *ret_entry)
{
	AUTO_FREE char *text = file_read_text("/proc/%d/stat", pid);

	return text && proc_parse_stat(text, ret_entry);
}

static int compare_pids(const void *a, const void *b)
{
	return ((const struct proc_entry *)a)->pid - ((const struct proc_entry *)b)->pid;
}

int proc_list_fill(struct proc_list *list, uid_t uid)
{
	AUTO_CLOSE int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	SCOPED(strv) struct strv names = { 0 };

	int r = proc < 0 ? -errno : file_list_at(proc, ".", &names);
	if (r < 0)
		return r;
	FOREACH(name, names.items, names.n) {
		struct proc_entry entry;
		struct stat status;
		uint64_t pid;

		if (parse_u64(*name, &pid) < 0 || fstatat(proc, *name, &status, 0) < 0 ||
		    (uid != 0 && status.st_uid != uid) || !proc_read((pid_t)pid, &entry))
			continue;
		entry.uid = status.st_uid;
		*PUSH(list->items, list->n) = entry;
	}
	if (list->n > 0)
		qsort(list->items, list->n, sizeof(*list->items), compare_pids);
	return 0;
}

void proc_list_clear(struct proc_list *list)
{
	free(list->items);
	*list = (struct proc_list){ 0 };
}
