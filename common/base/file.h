/* Whole files and directories. Functions return 0 or a negative errno. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "common/base/buffer.h"
#include "common/base/strv.h"

/* Append the rest of fd to `into`. -EFBIG once that is more than `limit` bytes. */
int file_read_fd(int fd, size_t limit, struct buffer *into);
int file_read_at(int dir_fd, const char *path, size_t limit, struct buffer *into);
/* The trimmed text of a small file, as in /proc or /sys, or NULL. The caller frees it. */
char *file_read_text(const char *path_format, ...) PRINTF_LIKE(1);
/* Append the names in a directory, but for those that start with a dot, in no order. */
int file_list_at(int dir_fd, const char *path, struct strv *into);
int file_write_all(int fd, const void *data, size_t size);
/* Like mkdir -p. */
int file_make_directories(const char *path, mode_t mode);
/*
 * The path of another of our programs, found from this one's: beside it, as in the build tree, or
 * where `make install` puts it. NULL if there is none. The caller frees it.
 */
char *file_find_program(const char *name);
