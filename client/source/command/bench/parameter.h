/* The values that a benchmark's {NAME} takes, written as hyperfine's -L and -P write them. */
#pragma once

#include "common/base/error.h"
#include "common/base/strv.h"

#define MAX_VARIANTS 10000

struct parameter {
	char *name;
	struct strv values; /* at least one */
};

struct parameters {
	struct parameter *items;
	size_t n;
};

/* Commas separate; \, is a comma and \\ a backslash. */
int parameters_add_list(struct parameters *parameters, const char *name, const char *list,
			struct error *err);
/* From `first` up to `last`, in exact decimal steps. `step` may be NULL for whole numbers. */
int parameters_add_scan(struct parameters *parameters, const char *name, const char *first,
			const char *last, const char *step, struct error *err);
void parameters_clear(struct parameters *parameters);
