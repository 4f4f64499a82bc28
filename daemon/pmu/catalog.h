/* Everything that can be asked for by name on this machine. */
#pragma once

#include <stdbool.h>

#include "common/base/error.h"

struct catalog_entry {
	char *name, *description;
	char unit[16];
	char *reason;     /* why this machine cannot count it; NULL if it can */
	bool system_wide; /* only for those who may count CPUs */
};

/* Built on first use. The entries last until catalog_forget. */
const struct catalog_entry *catalog_get(size_t *ret_n);
void catalog_forget(void);
/* Look for new PMUs, and build it anew. That can take a tenth of a second. */
void catalog_rebuild(void);
/* Fill err for a name that nobody knows, with the nearest that somebody does. Returns -ENOENT. */
int catalog_explain_unknown(const char *name, struct error *err);
