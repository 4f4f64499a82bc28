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
	char *cpus, *cgroup;
};

/* Zeroed, it asks for the defaults. It owns its strings. */
struct start_spec {
	struct target_spec target;
	struct strv metrics, optional_metrics;
	bool by_cpu, by_thread;
	uint64_t interval_ns, duration_ns, sample_period, lease_seconds;
	bool send_samples, user_only, paused, no_save;
	struct dict tags;
};

/* Write the members into the open object. */
void start_spec_encode(struct json_writer *w, const struct start_spec *spec);
/* Checks types, and that the members make sense together. */
void start_spec_decode(struct json_reader *r, struct json_object *parameters,
		       struct start_spec *into);
void start_spec_clear(struct start_spec *spec);
