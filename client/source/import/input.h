/*
 * The bytes of a file or of standard input, as a stream that can be looked ahead in. gzip and zstd
 * are recognized by content and unpacked on the way. A byte order mark is passed over, and UTF-16
 * is refused. Errors do not name the file: the caller does.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/error.h"
#include "common/base/strv.h"

struct input;

/* "-" is standard input. This one error does name the file. */
int input_open(const char *path, struct input **ret_input, struct error *err);
/* The same for a copy of some bytes. */
int input_open_bytes(const void *data, size_t size, struct input **ret_input, struct error *err);
void input_free(struct input *input);
DEFINE_AUTO(input)

/* The path, or "standard input". */
const char *input_name(const struct input *input);
const char *input_name_of(const char *path);

/*
 * Point at the next bytes without using them up, and return how many there are: often many more
 * than `want`, and fewer only at the end. They are followed by a NUL, and last until the next call
 * other than input_consume. `want` bytes are held in memory, so bound it.
 */
ssize_t input_peek(struct input *input, size_t want, const char **ret_data, struct error *err);
/* Use up n of the bytes that input_peek gave. */
void input_consume(struct input *input, size_t n);
/* How many unpacked bytes precede the next one. */
uint64_t input_offset(const struct input *input);

/* Go to an offset; -ENODATA if the data ends first. Going back needs input_make_seekable. */
int input_seek(struct input *input, uint64_t offset, struct error *err);
/* Copy a pipe to a nameless temporary file; a file stays as it is. Call it at offset 0. */
int input_make_seekable(struct input *input, struct error *err);

/*
 * Replace `line` with the next one, less its LF or CRLF. Returns 0 at the end, 1 for a whole line,
 * and INPUT_LINE_UNENDED for a last one with no newline. -E2BIG above `limit` bytes.
 */
#define INPUT_LINE_UNENDED 2
int input_read_line(struct input *input, size_t limit, struct buffer *line, struct error *err);

/* Once the end is reached: whether compressed data stopped in the middle of a frame. */
bool input_is_truncated(const struct input *input);
/* If so, add a warning that says it. */
void input_warn_if_truncated(const struct input *input, struct strv *warnings);
