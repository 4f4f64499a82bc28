/* The checks of doctor. Each adds its findings, and none can fail. */
#pragma once

#include "client/analysis/finding.h"
#include "client/source/daemon/address.h"

/* Whether the daemon answers, what it lets this user count, and whether the PMU is right. */
void doctor_check_daemon(const struct address *address, struct findings *findings);
/* What makes measurements vary. `root` is put before /sys and /proc; "" is this machine. */
void doctor_check_noise(const char *root, struct findings *findings);

/* Keep the CPU busy for some tens of milliseconds. Returns the instructions, or 0 if unknown. */
uint64_t doctor_known_loop(void);
