#include "daemon/policy/task.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "daemon/pmu/kernel.h"

/* A task may be in 65,536 groups, and its status lists them all. */
#define LARGEST_FILE ((size_t)4 << 20)
/* In a thread's stat file, from the bracket that ends its name. */
#define FIELDS_BEFORE_FLAGS 7
#define PF_EXITING 0x4

static int gone_or(int error)
{
	return error == -ENOENT ? -ESRCH : error;
}

int task_open(struct task_id id)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%d/task/%d", kernel.procfs, id.pid, id.tid);
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? gone_or(-errno) : fd;
}

/* The text after "\nKEY:\t". The kernel escapes a newline in a name, so a task cannot forge one. */
static const char *field(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	return found ? found + strlen(key) : NULL;
}

static void parse_ids(const char *text, unsigned ids[3])
{
	for (size_t i = 0; i < 3; i++) {
		char *end;

		ids[i] = (unsigned)strtoul(text, &end, 10);
		text = end;
	}
}

static void parse_name(const char *text, char name[TASK_NAME_SIZE])
{
	size_t length = 0;

	for (; *text && *text != '\n' && length + 1 < TASK_NAME_SIZE; text++) {
		bool escaped = text[0] == '\\' && (text[1] == 'n' || text[1] == '\\');

		text += escaped;
		name[length++] = (char)(escaped && *text == 'n' ? '\n' : *text);
	}
	name[length] = '\0';
}

static int parse_status(const char *text, struct task_status *status)
{
	const char *name = text_after(text, "Name:\t"), *state = field(text, "\nState:\t");
	const char *pid = field(text, "\nTgid:"), *threads = field(text, "\nThreads:");
	const char *uids = field(text, "\nUid:"), *gids = field(text, "\nGid:");
	const char *capabilities = field(text, "\nCapPrm:"), *pids = field(text, "\nNSpid:");

	if (!name || !state || !pid || !threads || !uids || !gids || !capabilities)
		return -EBADMSG;
	parse_name(name, status->name);
	parse_ids(uids, status->uids);
	parse_ids(gids, status->gids);
	status->pid = (pid_t)strtol(pid, NULL, 10);
	status->n_threads = (unsigned)strtoul(threads, NULL, 10);
	status->capabilities = strtoull(capabilities, NULL, 16);
	status->has_memory = field(text, "\nVmSize:");
	status->is_dead = *state == 'Z' || *state == 'X';

	status->pid_namespaces = pids ? 0 : 1;
	for (; pids && *pids && *pids != '\n'; pids++)
		status->pid_namespaces += *pids == '\t';
	return 0;
}

int task_read_status(int task_fd, struct task_status *ret_status)
{
	SCOPED(buffer) struct buffer text = { 0 };
	struct task_status status;
	struct stat file;

	/*
	 * The file of an exiting task becomes root's, like that of one that is not dumpable. Taking
	 * the owner before the text means that the text then shows a task without memory.
	 */
	AUTO_CLOSE int fd = openat(task_fd, "status", O_RDONLY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &file) < 0)
		return gone_or(-errno);
	int r = file_read_fd(fd, LARGEST_FILE, &text);
	if (r == 0)
		r = parse_status(text.data, &status);
	if (r < 0)
		return r;
	status.file_owner = file.st_uid;
	*ret_status = status;
	return 0;
}

int task_status(struct task_id id, struct task_status *ret_status)
{
	AUTO_CLOSE int fd = task_open(id);

	return fd < 0 ? fd : task_read_status(fd, ret_status);
}

int task_list_threads(pid_t pid, struct task_ids *into)
{
	SCOPED(strv) struct strv names = { 0 };
	AUTO_FREE char *path = xasprintf("%s/%d/task", kernel.procfs, pid);
	uint64_t tid;

	int r = file_list_at(AT_FDCWD, path, &names);
	FOREACH(name, names.items, names.n)
		if (parse_u64(*name, &tid) == 0)
			*PUSH(into->items, into->n) = (struct task_id){ pid, (pid_t)tid };
	return gone_or(r);
}

int task_list_children(struct task_id id, struct task_ids *into)
{
	SCOPED(buffer) struct buffer text = { 0 };
	AUTO_CLOSE int fd = task_open(id);
	struct task_status status;
	uint64_t pid;

	int r = fd < 0 ? fd : file_read_at(fd, "children", LARGEST_FILE, &text);
	if (r == -ENOENT)
		return task_read_status(fd, &status) == 0 ? -EOPNOTSUPP : -ESRCH;
	for (char *rest = text.data; r == 0 && rest;) {
		if (parse_u64(strsep(&rest, " "), &pid) == 0)
			r = task_list_threads((pid_t)pid, into);
		if (r == -ESRCH)
			r = 0;
	}
	return r;
}

pid_t task_pid_of(int pidfd)
{
	AUTO_FREE char *text = file_read_text("%s/self/fdinfo/%d", kernel.procfs, pidfd);
	const char *number = text ? field(text, "\nPid:") : NULL;
	long pid = number ? strtol(number, NULL, 10) : 0;

	return pid > 0 ? (pid_t)pid : -ESRCH;
}

bool task_lives_undumpable(struct task_id id)
{
	AUTO_FREE char *text = file_read_text("%s/%d/task/%d/stat", kernel.procfs, id.pid, id.tid);
	char *rest = text ? strrchr(text, ')') : NULL;
	struct task_status status;
	uint64_t flags;

	for (int i = 0; rest && i < FIELDS_BEFORE_FLAGS; i++)
		strsep(&rest, " ");
	if (!rest || parse_u64(strsep(&rest, " "), &flags) < 0 || (flags & PF_EXITING))
		return false;
	return task_status(id, &status) == 0 && status.file_owner == 0;
}
