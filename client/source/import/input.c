#include "client/source/import/input.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "client/source/import/decompress.h"
#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/base/text.h"

#define CHUNK ((size_t)128 * 1024)
#define MAGIC_SIZE 4

/* A buffer, and how much of it has been used up. */
struct window {
	struct buffer bytes;
	size_t used;
};

struct input {
	char *name;
	int fd;
	off_t origin;  /* where the data starts in the file; -1 for a pipe */
	uint64_t size; /* of a regular file, from the origin */
	enum compression compression;
	struct decompressor *decompressor;
	struct window packed, plain;
	uint64_t offset;
	bool at_end, truncated;
};

static size_t window_size(const struct window *w)
{
	return w->bytes.size - w->used;
}

/* Drop what is used up, and give room for another chunk. */
static char *window_make_room(struct window *w)
{
	if (w->used > 0)
		buffer_consume(&w->bytes, w->used);
	w->used = 0;
	return buffer_reserve(&w->bytes, CHUNK);
}

static void window_reset(struct window *w)
{
	w->used = w->bytes.size;
}

static ssize_t window_read(struct window *w, int fd, struct error *err)
{
	char *room = window_make_room(w);
	ssize_t n = TEMP_FAILURE_RETRY(read(fd, room, CHUNK));

	if (n < 0)
		return error_errno(err, "cannot read");
	buffer_commit(&w->bytes, (size_t)n);
	return n;
}

/* Unpack some more. Returns 0 only at the end. */
static ssize_t unpack(struct input *in, struct error *err)
{
	char *room = window_make_room(&in->plain);

	for (;;) {
		size_t offered = window_size(&in->packed);
		struct transfer t = { in->packed.bytes.data + in->packed.used, offered, room,
				      CHUNK };

		ssize_t r = decompressor_run(in->decompressor, &t, err);
		if (r < 0)
			return r;
		in->packed.used += offered - t.in_size;
		buffer_commit(&in->plain.bytes, CHUNK - t.out_size);
		if (t.out_size < CHUNK)
			return (ssize_t)(CHUNK - t.out_size);
		if (t.in_size < offered)
			continue;

		r = window_read(&in->packed, in->fd, err);
		if (r == 0)
			in->truncated = !decompressor_is_complete(in->decompressor);
		if (r <= 0)
			return r;
	}
}

ssize_t input_peek(struct input *in, size_t want, const char **ret_data, struct error *err)
{
	while (window_size(&in->plain) < want && !in->at_end) {
		ssize_t n =
			in->decompressor ? unpack(in, err) : window_read(&in->plain, in->fd, err);
		if (n < 0)
			return n;
		in->at_end = n == 0;
	}
	*ret_data = in->plain.bytes.data ? in->plain.bytes.data + in->plain.used : "";
	return (ssize_t)window_size(&in->plain);
}

void input_consume(struct input *in, size_t n)
{
	in->plain.used += n;
	in->offset += n;
}

static int detect_compression(struct input *in, struct error *err)
{
	const char *data;

	ssize_t n = input_peek(in, MAGIC_SIZE, &data, err);
	if (n < 0)
		return (int)n;
	in->compression = compression_detect(data, (size_t)n);
	if (in->compression == COMPRESSION_NONE)
		return 0;
	in->packed = in->plain;
	in->plain = (struct window){ 0 };
	in->at_end = false;
	return decompressor_new(in->compression, &in->decompressor, err);
}

static int check_start(struct input *in, struct error *err)
{
	const char *data, *problem;

	ssize_t n = input_peek(in, MAGIC_SIZE, &data, err);
	if (n < 0)
		return (int)n;

	int skipped = text_check_start(data, (size_t)n, &problem);
	if (skipped < 0)
		return error_set(err, skipped, "%s", problem);
	input_consume(in, (size_t)skipped);
	return 0;
}

/* Takes over the descriptor. */
static int input_new(int fd, const char *name, struct input **ret_input, struct error *err)
{
	AUTO(input) struct input *in = NEW(struct input);
	struct stat status;

	*in = (struct input){ .name = xstrdup(name), .fd = fd, .origin = -1 };
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
		in->origin = lseek(fd, 0, SEEK_CUR);
		in->size = (uint64_t)MAX(status.st_size - in->origin, 0);
	}

	int r = detect_compression(in, err);
	if (r < 0 || (r = check_start(in, err)) < 0)
		return error_prefix(err, r, "%s", name);
	*ret_input = STEAL(in);
	return 0;
}

const char *input_name_of(const char *path)
{
	return streq(path, "-") ? "standard input" : path;
}

int input_open(const char *path, struct input **ret_input, struct error *err)
{
	bool standard = streq(path, "-");
	const char *name = input_name_of(path);
	int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
			  : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return error_errno(err, "cannot read %s", name);
	return input_new(fd, name, ret_input, err);
}

int input_open_bytes(const void *data, size_t size, struct input **ret_input, struct error *err)
{
	AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);

	if (fd < 0 || file_write_all(fd, data, size) < 0 || lseek(fd, 0, SEEK_SET) < 0)
		return error_errno(err, "cannot hold %zu bytes", size);
	return input_new(steal_fd(&fd), "memory", ret_input, err);
}

void input_free(struct input *in)
{
	if (!in)
		return;
	close_fd(&in->fd);
	decompressor_free(in->decompressor);
	buffer_clear(&in->packed.bytes);
	buffer_clear(&in->plain.bytes);
	free(in->name);
	free(in);
}

const char *input_name(const struct input *in)
{
	return in->name;
}

uint64_t input_offset(const struct input *in)
{
	return in->offset;
}

/* Forget all that was read, and go on from this offset in the file. */
static int reposition(struct input *in, uint64_t offset, struct error *err)
{
	if (lseek(in->fd, in->origin + (off_t)offset, SEEK_SET) < 0)
		return error_errno(err, "cannot seek");
	window_reset(&in->plain);
	window_reset(&in->packed);
	in->offset = offset;
	in->at_end = false;
	if (in->compression == COMPRESSION_NONE)
		return 0;
	decompressor_free(STEAL(in->decompressor));
	return decompressor_new(in->compression, &in->decompressor, err);
}

int input_seek(struct input *in, uint64_t offset, struct error *err)
{
	bool direct = in->origin >= 0 && in->compression == COMPRESSION_NONE;
	const char *data;

	if (offset < in->offset || (direct && offset - in->offset > window_size(&in->plain))) {
		int r = reposition(in, direct ? MIN(offset, in->size) : 0, err);
		if (r < 0)
			return r;
	}
	while (in->offset < offset) {
		ssize_t n = input_peek(in, 1, &data, err);
		if (n <= 0)
			return n < 0 ? (int)n : error_set(err, -ENODATA, "the data ends early");
		input_consume(in, MIN((size_t)n, offset - in->offset));
	}
	return 0;
}

int input_make_seekable(struct input *in, struct error *err)
{
	const char *directory = getenv("TMPDIR") ?: "/tmp";
	const char *data;
	ssize_t n;

	if (in->origin >= 0)
		return 0;

	AUTO_FREE char *path = xasprintf("%s/perfmonctl.XXXXXX", directory);
	AUTO_CLOSE int fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0 || unlink(path) < 0)
		return error_errno(err, "cannot make a temporary file in %s", directory);
	while ((n = input_peek(in, 1, &data, err)) > 0) {
		if (file_write_all(fd, data, (size_t)n) < 0)
			return error_errno(err, "cannot write a temporary file in %s", directory);
		input_consume(in, (size_t)n);
	}
	if (n < 0)
		return (int)n;

	close_fd(&in->fd);
	decompressor_free(STEAL(in->decompressor));
	in->fd = steal_fd(&fd);
	in->compression = COMPRESSION_NONE;
	in->origin = 0;
	in->size = in->offset;
	return reposition(in, 0, err);
}

int input_read_line(struct input *in, size_t limit, struct buffer *line, struct error *err)
{
	const char *data, *newline = NULL;

	buffer_reserve(line, 1);
	buffer_truncate(line, 0);
	while (!newline) {
		ssize_t n = input_peek(in, 1, &data, err);
		if (n < 0)
			return (int)n;
		if (n == 0)
			break;
		newline = memchr(data, '\n', (size_t)n);

		size_t length = newline ? (size_t)(newline - data) : (size_t)n;
		if (length > limit - line->size)
			return error_set(err, -E2BIG, "a line is longer than %zu bytes", limit);
		buffer_append(line, data, length);
		input_consume(in, length + (newline != NULL));
	}
	if (!newline && line->size == 0)
		return 0;
	if (line->size > 0 && line->data[line->size - 1] == '\r')
		buffer_truncate(line, line->size - 1);
	return newline ? 1 : INPUT_LINE_UNENDED;
}

bool input_is_truncated(const struct input *in)
{
	return in->truncated;
}

void input_warn_if_truncated(const struct input *in, struct strv *warnings)
{
	if (in->truncated)
		strv_add_once(warnings, "%s: the compressed data is truncated; its end is missing",
			      in->name);
}
