/* The source of top's lines for one target: its threads, or its CPUs. */
#pragma once

#include "client/source/daemon/meter.h"
#include "client/top/board.h"

/* Set the first group of members, which are borrowed; the rest starts as zero. */
struct target_source {
	struct connection *connection;
	const struct start_spec *spec; /* split by thread or by CPU */
	pid_t pid;                     /* 0 unless the target is a process */
	int pidfd;

	struct meter meter;
	struct strv threads; /* the ids that were there when the session began */
};

int target_source_refresh(struct target_source *source, struct board *board, struct error *err);
void target_source_clear(struct target_source *source);
