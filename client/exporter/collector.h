/* Keeps a session going for each of the exporter's targets, across restarts of either side. */
#pragma once

#include "client/exporter/odometer.h"
#include "client/exporter/window.h"
#include "client/source/daemon/address.h"
#include "client/source/daemon/describe.h"
#include "client/source/daemon/meter.h"

enum subject_kind {
	SUBJECT_CPUS,
	SUBJECT_CGROUP,
	SUBJECT_UNIT,
};

struct subject {
	enum subject_kind kind;
	char *name;   /* a list of CPUs, a path or a unit */
	char *cgroup; /* of a cgroup, or of a unit once it is known */
	struct meter meter;
	struct odometer odometer;
	struct window window;
	uint64_t started_ns; /* of the session */
	uint64_t sessions;   /* started so far */
	char *complaint;     /* why it is not counted, as last logged */
};

/* Set the first group of members; the rest starts as zero. */
struct collector {
	const struct address *address;
	const struct start_spec *wanted; /* but for its target; with no metrics, the defaults */
	bool user_only;
	bool by_cpu; /* show cgroups and units for each CPU */

	struct subject *subjects;
	size_t n_subjects;
	struct connection *connection; /* NULL while the daemon is away */
	bool awaits_description;       /* it has connected, and the daemon has yet to answer */
	struct description daemon;     /* as of the last read */
	char *complaint;               /* why it is away, as last logged */
};

/* A target that is there already is left out. */
void collector_add(struct collector *collector, enum subject_kind kind, const char *name);
/*
 * Connect, and start the sessions that are missing. What fails is logged once and left for the
 * next call. With an `err`, a refusal that waiting will not mend is returned instead.
 */
int collector_mend(struct collector *collector, struct error *err);
/* Bring the odometers and the daemon's description up to date. */
void collector_read(struct collector *collector);
void collector_clear(struct collector *collector);
