/* Filling a folder with the tables of Linux's source. */
#pragma once

#include "common/base/error.h"

/*
 * `source` is a source tree, a tarball or a Debian package; NULL fetches the newest linux-source
 * package. The folder's x86 and arm64 are replaced, and the rest of it stays.
 */
int tables_install(const char *source, const char *folder, struct error *err);
/* What the folder was filled from, or NULL. The caller frees it. */
char *tables_origin(const char *folder);
