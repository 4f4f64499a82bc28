/* Ctrl-C and its kin, turned from the end of the client into a request to finish and report. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * Catch SIGINT, SIGTERM, SIGHUP and SIGQUIT from now on; an ignored SIGHUP stays ignored. Safe to
 * repeat. A third signal while no command runs ends the client, in case the daemon hangs.
 */
void interrupt_catch(void);
/* The first signal that was caught, or 0. */
int interrupt_signal(void);
unsigned interrupt_count(void);
/* Readable once a signal has been caught. */
int interrupt_fd(void);
/* Queue each signal to `pid` as the value of SIGRTMIN. 0 ends that. */
void interrupt_relay_to(pid_t pid);
