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
#define USUAL_FILE 4096
/* Fields of a thread's stat file, numbered as in proc(5). */
#define STAT_NAME 2
#define STAT_FLAGS 9
#define STAT_START_TIME 22
#define PF_EXITING 0x4

static int gone_or(int error)
{
	return error == -ENOENT ? -ESRCH : error;
}

static const char *path_of(struct task_id id, const char *name, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%d/task/%d/%s", kernel.procfs, id.pid, id.tid, name);
	return path;
}

int task_open_folder(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("%s/%d/task", kernel.procfs, pid);

	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Relative to the file's folder, if it has one. */
static const char *status_path(const struct task_file *file, char path[PATH_MAX])
{
	if (file->folder_fd < 0)
		return path_of(file->id, "status", path);
	snprintf(path, PATH_MAX, "%d/status", file->id.tid);
	return path;
}

int task_open(struct task_id id, int folder_fd, struct task_file *ret_file)
{
	char path[PATH_MAX];

	*ret_file =
		(struct task_file){ .id = id, .folder_fd = folder_fd < 0 ? AT_FDCWD : folder_fd };
	ret_file->fd =
		openat(ret_file->folder_fd, status_path(ret_file, path), O_RDONLY | O_CLOEXEC);
	return ret_file->fd < 0 ? gone_or(-errno) : 0;
}

void task_file_clear(struct task_file *file)
{
	close_fd(&file->fd);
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
	status->ambient = strtoull(field(text, "\nCapAmb:") ?: "0", NULL, 16);
	status->has_memory = field(text, "\nVmSize:");
	status->is_dead = *state == 'Z' || *state == 'X';

	status->pid_namespaces = pids ? 0 : 1;
	for (; pids && *pids && *pids != '\n'; pids++)
		status->pid_namespaces += *pids == '\t';
	return 0;
}

/* The kernel writes the text anew for a read from its start, and fills a read if it can. */
static int read_afresh(int fd, struct buffer *text)
{
	for (size_t room = USUAL_FILE; room <= LARGEST_FILE; room *= 2) {
		ssize_t n = pread(fd, buffer_reserve(text, room), room, (off_t)text->size);

		if (n < 0)
			return -errno;
		buffer_commit(text, n);
		if ((size_t)n < room)
			return 0;
	}
	return -EFBIG;
}

/* The kernel brings a file's owner up to date only when its name is looked up. */
static int read_owner(struct task_file *file, uid_t *ret_owner)
{
	char path[PATH_MAX];
	struct stat status;

	if ((file->inode ? fstatat(file->folder_fd, status_path(file, path), &status, 0)
			 : fstat(file->fd, &status)) < 0)
		return gone_or(-errno);
	if (file->inode && file->inode != status.st_ino)
		return -ESRCH;
	file->inode = status.st_ino;
	*ret_owner = status.st_uid;
	return 0;
}

bool task_has_owner(struct task_file *file, uid_t owner)
{
	uid_t now = 0;

	return read_owner(file, &now) == 0 && now == owner;
}

/*
 * A task can leave our namespace, but cannot come back. So it was in ours when its capabilities
 * were read, if it is afterwards. A kernel without user namespaces has no maps.
 */
static bool shares_our_uid_map(struct task_file *file)
{
	AUTO_FREE char *ours = file_read_text("%s/self/uid_map", kernel.procfs);
	char path[PATH_MAX];
	AUTO_FREE char *theirs = file_read_text("%s", path_of(file->id, "uid_map", path));
	uid_t owner;

	if (!ours && access(path, F_OK) == 0)
		return false;
	return streq(ours ?: "none", theirs ?: "none") && read_owner(file, &owner) == 0;
}

int task_read_status(struct task_file *file, struct task_status *ret_status)
{
	SCOPED(buffer) struct buffer text = { 0 };
	struct task_status status = { 0 };

	/*
	 * The owner comes first. If the text can then be read, the name was still this thread's.
	 * And a task whose file is root's because it exits is then seen to have no memory.
	 */
	int r = read_owner(file, &status.file_owner) ?: read_afresh(file->fd, &text);
	if (r == 0)
		r = parse_status(text.data, &status);
	if (r < 0)
		return r;
	status.in_our_user_namespace =
		status.capabilities && status.uids[0] != 0 && shares_our_uid_map(file);
	*ret_status = status;
	return 0;
}

int task_status(struct task_id id, struct task_status *ret_status)
{
	SCOPED(task_file) struct task_file file = { .fd = -1 };

	return task_open(id, -1, &file) ?: task_read_status(&file, ret_status);
}

static bool read_stat_field(struct task_id id, int number, uint64_t *ret_value)
{
	char path[PATH_MAX];
	AUTO_FREE char *text = file_read_text("%s", path_of(id, "stat", path));
	char *rest = text ? strrchr(text, ')') : NULL;

	for (int i = STAT_NAME; rest && i < number; i++)
		strsep(&rest, " ");
	return rest && parse_u64(strsep(&rest, " "), ret_value) == 0;
}

uint64_t task_start_time(pid_t pid)
{
	uint64_t ticks;

	return read_stat_field((struct task_id){ pid, pid }, STAT_START_TIME, &ticks) ? ticks : 0;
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
	char path[PATH_MAX];
	struct task_status status;
	uint64_t pid;

	int r = file_read_at(AT_FDCWD, path_of(id, "children", path), LARGEST_FILE, &text);
	if (r == -ENOENT)
		return task_status(id, &status) == 0 ? -EOPNOTSUPP : -ESRCH;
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
	struct task_status status;
	uint64_t flags;

	return read_stat_field(id, STAT_FLAGS, &flags) && !(flags & PF_EXITING) &&
	       task_status(id, &status) == 0 && status.file_owner == 0;
}
