/* Who started which thread, and when, anywhere on the machine, from the moment it is opened. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct birth {
	pid_t tid, creator;
	uint64_t time_ns; /* a little after the thread inherited its creator's counters */
};

struct births;

/* It takes a descriptor for each CPU. NULL without the privilege to count CPUs. */
struct births *births_open(void);
void births_free(struct births *births);
/* Take in what the kernel has recorded. Call it often, or records are lost. */
void births_update(struct births *births);
/* The latest birth of that tid up to `until_ns`, or NULL. It lasts until the next update. */
const struct birth *births_find(struct births *births, pid_t tid, uint64_t until_ns);
bool births_are_complete(const struct births *births);
