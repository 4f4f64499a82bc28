/*
 * simulated-instructions: one extra run of a command under Valgrind's cachegrind. The caller runs
 * the wrapped command as it would the real one, and takes no other metric from that run.
 */
#pragma once

#include "common/base/cleanup.h"
#include "common/base/error.h"
#include "common/base/strv.h"
#include "common/model/value.h"

#define SIMULATED_METRIC "simulated-instructions"

struct simulation;

/* Fails, with a remedy, unless Valgrind is installed. */
int simulation_check(struct error *err);

/* Makes a temporary directory, which simulation_free removes. One simulation serves one run. */
int simulation_new(const struct strv *command, struct simulation **ret_simulation,
		   struct error *err);
void simulation_free(struct simulation *simulation);
DEFINE_AUTO(simulation)

/* The words to run. Valgrind prints nothing of its own, and exits as the command does. */
const struct strv *simulation_command(const struct simulation *simulation);

/*
 * After the run: append SIMULATED_METRIC, summed over the command and its descendants. It is
 * partial if some process left no count, and notCounted if none did.
 */
void simulation_collect(const struct simulation *simulation, struct metrics *into);
