/* Where the vendors' tables are, and which of them belongs to a CPU. */
#pragma once

#include <stdbool.h>

#include "common/base/error.h"

#define TABLES_COMMAND "perfmonctl tables install"

/* The folder that `named` or $PERFMON_TABLES names, or NULL. */
const char *tables_named_folder(const char *named);
/* That folder, or else the user's own, which need not exist. NULL if there is no home. */
char *tables_own_folder(const char *named);
/* The folder to read: the named one, the user's own or the machine's. NULL if there is none. */
char *tables_find_folder(const char *named);

/* Whether a CPU, by its id in a struct host, is one that a row of mapfile.csv means. */
bool cpu_id_matches(const char *cpu_id, const char *pattern);
/*
 * The folder of the CPU's architecture, and that of its model. Each is NULL if the tables lack it.
 * The caller frees them.
 */
int tables_find_model(const char *folder, const char *cpu_id, char **ret_architecture,
		      char **ret_model, struct error *err);

/* Read a text file of the tables, less its byte order mark. */
struct buffer;
int tables_read_file(const char *path, struct buffer *into, struct error *err);
