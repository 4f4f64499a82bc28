#include "client/source/profile/jit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool take_hex(char **rest, uint64_t *ret_number)
{
	if (!*rest)
		return false;
	*rest += strspn(*rest, " \t");

	const char *word = strsep(rest, " \t");
	return parse_hex(text_after(word, "0x") ?: word, ret_number) == 0;
}

static size_t first_row_from(const struct profile_row *rows, size_t n, uint64_t address)
{
	size_t low = 0;

	while (low < n) {
		size_t middle = low + (n - low) / 2;

		if (rows[middle].address < address)
			low = middle + 1;
		else
			n = middle;
	}
	return low;
}

void jit_read_names(struct profile *profile, struct profile_row *rows, size_t n, FILE *file)
{
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	uint64_t start, size;

	while (getline(&line, &capacity, file) > 0) {
		char *rest = (char *)(text_after(line, BYTE_ORDER_MARK) ?: line);

		if (!take_hex(&rest, &start) || !take_hex(&rest, &size) || !rest)
			continue;

		const char *name = text_trim(rest);
		for (size_t i = first_row_from(rows, n, start);
		     name[0] && i < n && rows[i].address - start < size; i++) {
			rows[i].function = profile_keep(profile, name);
			rows[i].remark = NULL;
		}
	}
}

/* Anyone can make a file in /tmp. */
static bool is_trusted(const struct stat *file, int pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d", pid);
	struct stat process;

	return S_ISREG(file->st_mode) &&
	       (file->st_uid == geteuid() || file->st_uid == 0 ||
		(stat(path, &process) == 0 && file->st_uid == process.st_uid));
}

void jit_name_rows(struct profile *profile, struct profile_row *rows, size_t n, int pid,
		   uint64_t since_ns)
{
	AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	const char *problem = NULL;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		problem = errno == ENOENT ? "its process wrote no /tmp/perf-PID.map"
					  : "its /tmp/perf-PID.map cannot be read";
	else if (!is_trusted(&status, pid))
		problem = "its /tmp/perf-PID.map is another user's, or no regular file";
	else if ((uint64_t)(status.st_mtime + 2) * NS_PER_S < since_ns)
		problem = "its /tmp/perf-PID.map is that of an earlier process";

	AUTO_FREE char *remark = xasprintf("the code lies in no file, and %s",
					   problem ?: "its /tmp/perf-PID.map does not name it");
	FOREACH(row, rows, n) {
		row->binary = JIT_BINARY;
		row->remark = profile_keep(profile, remark);
	}

	AUTO_FCLOSE FILE *file = problem ? NULL : fdopen(fd, "r");
	if (file) {
		fd = -1;
		jit_read_names(profile, rows, n, file);
	}
}
