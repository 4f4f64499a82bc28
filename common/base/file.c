#include "common/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"

#define SMALL_FILE_LIMIT ((size_t)1 << 20)
#define SMALLEST_READ 4000

int file_read_fd(int fd, size_t limit, struct buffer *into)
{
	for (size_t total = 0; total <= limit;) {
		size_t room = MAX(SMALLEST_READ, MIN(total, limit - total));
		ssize_t n = read(fd, buffer_reserve(into, room), room);

		if (n == 0)
			return 0;
		if (n < 0 && errno != EINTR)
			return -errno;
		if (n > 0) {
			buffer_commit(into, n);
			total += n;
		}
	}
	return -EFBIG;
}

int file_read_at(int dir_fd, const char *path, size_t limit, struct buffer *into)
{
	AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? -errno : file_read_fd(fd, limit, into);
}

char *file_read_text(const char *path_format, ...)
{
	SCOPED(buffer) struct buffer text = { 0 };
	char path[PATH_MAX];
	va_list args;

	va_start(args, path_format);
	int length = vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	if (length >= (int)sizeof(path) ||
	    file_read_at(AT_FDCWD, path, SMALL_FILE_LIMIT, &text) < 0)
		return NULL;
	return xstrdup(text_trim(text.data));
}

int file_list_at(int dir_fd, const char *path, struct strv *into)
{
	AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	DIR *dir = fdopendir(fd);
	if (!dir)
		return -errno;
	steal_fd(&fd);

	const struct dirent *entry;
	for (errno = 0; (entry = readdir(dir)); errno = 0)
		if (entry->d_name[0] != '.')
			strv_add(into, entry->d_name);
	int r = -errno;
	closedir(dir);
	return r;
}

int file_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = write(fd, (const char *)data + done, size - done);

		if (n < 0 && errno != EINTR)
			return -errno;
		if (n > 0)
			done += n;
	}
	return 0;
}

int file_make_directories(const char *path, mode_t mode)
{
	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');

		AUTO_FREE char *prefix = xstrndup(path, end - path);
		if (mkdir(prefix, mode) < 0 && errno != EEXIST)
			return -errno;
	}
	return 0;
}

char *file_find_program(const char *name)
{
	static const char *const places[] = { ".", "../sbin", "../libexec/perfmond", "../../bin",
					      "../../sbin" };
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	if (!self)
		return NULL;

	const char *directory = dirname(self);
	FOREACH(place, places, ARRAY_SIZE(places)) {
		AUTO_FREE char *path = xasprintf("%s/%s/%s", directory, *place, name);

		if (access(path, X_OK) == 0)
			return realpath(path, NULL);
	}
	return NULL;
}
