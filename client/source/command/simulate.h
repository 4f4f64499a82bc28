/*
 * simulated-instructions: one extra run of a command under Valgrind's cachegrind. The caller runs
 * the wrapped command as it would the real one, and takes no other metric from that run.
 */
#pragma once

#include "common/base/cleanup.h"
#include "common/base/error.h"
#include "common/base/strv.h"
#include "common/model/profile.h"
#include "common/wire/start.h"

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

/* What the passes of one command have given. Zeroed, there have been none. */
struct simulated {
	struct metrics total;    /* of the last pass: SIMULATED_METRIC alone */
	struct profile *profile; /* of the last pass, if parts are wanted */
	unsigned n_passes;
	bool has_varied;
};

/*
 * After the run: take its count, summed over the command and its descendants. It is partial if some
 * process left no count, and notCounted if none did. `spec` says which parts are wanted.
 */
void simulation_collect(const struct simulation *simulation, const struct start_spec *spec,
			struct simulated *into);
/* Whether there have been two passes or more, and all agreed exactly. */
bool simulated_is_steady(const struct simulated *simulated);
/* Put the last pass into the run, in place of any value of that name, and return its value. */
struct value *simulated_fill(const struct simulated *simulated, struct run *run);
void simulated_clear(struct simulated *simulated);
