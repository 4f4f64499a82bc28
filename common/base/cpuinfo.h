/* What /proc/cpuinfo calls the CPU. Results are compared only if they agree in it. */
#pragma once

#include <stddef.h>

/* Describe the first CPU of that file. `model` stays as it is if the file does not tell. */
void cpuinfo_read_model(const char *path, char *model, size_t size);
