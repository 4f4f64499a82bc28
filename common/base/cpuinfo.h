/* What /proc/cpuinfo calls the CPU. Results are compared only if they agree in it. */
#pragma once

#include "common/base/strv.h"

/* Add the fields of the first CPU of that file. */
void cpuinfo_read(const char *path, struct dict *into);
/* Describe that CPU. `model` stays as it is if the fields do not tell. */
void cpuinfo_name_model(const struct dict *fields, char *model, size_t size);
/* Both of those. */
void cpuinfo_read_model(const char *path, char *model, size_t size);
