/* The parameters of Start. The interface file says what each means. */
#pragma once

#include <sys/types.h>

#include "common/wire/json_reader.h"
#include "common/wire/json_writer.h"

/* Exactly one of pid, pidfd, cpus and cgroup is set. */
struct target_spec {
	pid_t pid;
	bool pidfd; /* the descriptor travels beside the message */
	bool on_exec, children;
	bool each_exec; /* count not the process, but each child of it from its exec */
	char *cpus, *cgroup;
};

/* A metric that the client defines. It is counted if `metrics` or `optional_metrics` names it. */
struct formula_spec {
	char *name, *formula;
	char *unit;   /* may be NULL */
	char *reason; /* if set, it is unsupported for this reason, and `formula` may be NULL */
	bool higher_is_better;
};

/* Zeroed, it asks for the defaults. It owns its strings. */
struct start_spec {
	struct target_spec target;
	struct strv metrics, optional_metrics;
	struct formula_spec *formulas;
	size_t n_formulas;
	bool by_cpu, by_thread, by_process, by_function;
	uint64_t interval_ns, batch_size, duration_ns, sample_period, lease_seconds;
	bool send_samples, user_only, paused, no_save;
	struct dict tags;
};

/* Write the members into the open object. */
void start_spec_encode(struct json_writer *w, const struct start_spec *spec);
/* Checks types, and that the members make sense together. */
void start_spec_decode(struct json_reader *r, struct json_object *parameters,
		       struct start_spec *into);
/* Append a copy. */
void start_spec_add_formula(struct start_spec *spec, const struct formula_spec *formula);
void start_spec_clear(struct start_spec *spec);
