#include "client/source/profile/maps.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/base/parse.h"

#define LARGEST_FILE ((size_t)256 << 20)

/* START-END PERMISSIONS OFFSET DEVICE INODE   PATH */
static bool parse_range(char *line, struct code_range *range)
{
	const char *start = strsep(&line, "-"), *end = strsep(&line, " ");
	const char *permissions = strsep(&line, " "), *offset = strsep(&line, " ");

	strsep(&line, " ");
	const char *inode = strsep(&line, " ");
	if (!line)
		return false;
	range->file.path = line + strspn(line, " ");
	return strchr(permissions, 'x') && profile_path_is_file(range->file.path) &&
	       parse_hex(start, &range->start) == 0 && parse_hex(end, &range->end) == 0 &&
	       parse_hex(offset, &range->offset) == 0 && parse_u64(inode, &range->file.inode) == 0;
}

void maps_parse(struct maps *maps, int pid, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		struct code_range range = { .pid = pid };

		if (parse_range(line, &range)) {
			range.file.path = xstrdup(range.file.path);
			*PUSH(maps->ranges, maps->n) = range;
		}
	}
}

static char *read_of_thread(int pid, const char *tid, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%s/%s", pid, tid, name);
	SCOPED(buffer) struct buffer text = { 0 };

	return file_read_at(AT_FDCWD, path, LARGEST_FILE, &text) < 0 ? NULL : buffer_steal(&text);
}

/* On an overlay file system, the list may give another inode than stat does. */
static void correct_inode(struct code_range *range)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/root%s", range->pid, range->file.path);
	struct stat status;

	if (stat(path, &status) == 0)
		range->file.inode = status.st_ino;
}

static void take_process(struct maps *maps, int pid, struct strv *children)
{
	AUTO_FREE char *folder = xasprintf("/proc/%d/task", pid);
	SCOPED(strv) struct strv tids = { 0 };
	size_t first = maps->n;

	file_list_at(AT_FDCWD, folder, &tids);
	FOREACH(tid, tids.items, tids.n) {
		/* The list of a first thread that has exited is empty. */
		AUTO_FREE char *list = maps->n == first ? read_of_thread(pid, *tid, "maps") : NULL;
		AUTO_FREE char *pids = children ? read_of_thread(pid, *tid, "children") : NULL;

		maps_parse(maps, pid, list);
		for (char *rest = pids, *child; (child = strsep(&rest, " "));)
			strv_add(children, child);
	}
	for (size_t i = first; i < maps->n; i++)
		correct_inode(&maps->ranges[i]);
}

void maps_take(struct maps *maps, int pid, bool children)
{
	SCOPED(strv) struct strv queue = { 0 };
	uint64_t child;

	take_process(maps, pid, children ? &queue : NULL);
	for (size_t i = 0; i < queue.n; i++)
		if (parse_u64(queue.items[i], &child) == 0 && child <= INT_MAX)
			take_process(maps, (int)child, &queue);
}

const struct code_range *maps_find(const struct maps *maps, int pid, uint64_t address)
{
	FOREACH(range, maps->ranges, maps->n)
		if (range->pid == pid && address >= range->start && address < range->end)
			return range;
	return NULL;
}

bool maps_have_process(const struct maps *maps, int pid)
{
	FOREACH(range, maps->ranges, maps->n)
		if (range->pid == pid)
			return true;
	return false;
}

void maps_clear(struct maps *maps)
{
	FOREACH(range, maps->ranges, maps->n)
		free(range->file.path);
	free(maps->ranges);
	*maps = (struct maps){ 0 };
}
