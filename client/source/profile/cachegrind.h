/* simulated-instructions by function and by process, from the files that cachegrind writes. */
#pragma once

#include "common/model/profile.h"

/* From the files counts.PID and log.PID in the folder. NULL if it is by neither. */
struct profile *cachegrind_read(int folder_fd, bool by_process, bool by_function);
/* Append a row for each function in one process's counts. None, if the file is not whole. */
void cachegrind_parse(struct profile *profile, int pid, FILE *counts);
