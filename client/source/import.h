/* Make a Result from a file: one of ours, or another tool's. */
#pragma once

#include "common/base/error.h"
#include "common/model/result.h"

/* The kind of file is detected from its content. "-" is standard input. */
int import_file(const char *path, struct result **ret_result, struct error *err);
