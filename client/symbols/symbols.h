/* The functions of one binary or library, read from it or from its separate debug file. */
#pragma once

#include "common/base/error.h"
#include "common/model/profile.h"

struct symbols;

/*
 * Read the file at `path`, if it is the one that `mapped` describes. Otherwise err's message says
 * why not, as a remark on the file.
 */
int symbols_open(const char *path, const struct profile_file *mapped, struct symbols **ret_symbols,
		 struct error *err);
void symbols_free(struct symbols *symbols);
DEFINE_AUTO(symbols)

/* The demangled name of the function at this offset in the file, or NULL. It is borrowed. */
const char *symbols_name_at(struct symbols *symbols, uint64_t offset);
/* Why an offset may have no name. */
const char *symbols_remark(const struct symbols *symbols);
/* Append the demangled name of every function, with its aliases. */
void symbols_list(struct symbols *symbols, struct strv *into);
