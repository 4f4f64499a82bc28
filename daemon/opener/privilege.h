/* Giving up capabilities. They belong to a thread, so this happens before any other starts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CAPABILITY(number) (UINT64_C(1) << (number))

/* The permitted set. */
uint64_t privilege_held(void);
/* Make only these effective; the rest can still be taken up again. */
int privilege_use(uint64_t capabilities);
/* Keep only these, for good: no exec brings any back, not even for root. */
int privilege_keep(uint64_t capabilities);
