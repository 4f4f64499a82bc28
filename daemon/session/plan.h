/*
 * From the names of metrics to the events that they need, and the groups that count those. A plan
 * does not change once it is made, so other threads may read it.
 */
#pragma once

#include "common/model/metric.h"
#include "daemon/pmu/event.h"
#include "daemon/pmu/group.h"
#include "daemon/session/target.h"

#define PLAN_MAX_METRICS 64
#define NO_CELL SIZE_MAX

/* A cell is one event on one PMU. Readings are kept in arrays with an element for each. */
struct plan_event {
	struct event event;
	enum status status; /* STATUS_COUNTED if it is opened at all */
	char *reason;       /* why not */
	bool is_sampled;
	bool is_busy_time; /* see daemon/pmu/busy.h */
	size_t team;       /* events with the same number share a group */
	size_t first_cell; /* one follows for each encoding */
};

struct plan_metric {
	char *name;
	const struct metric *row; /* NULL if it is the event `above` itself */
	size_t above, below;      /* indices of events */
};

struct group_cells {
	size_t cells[GROUP_MAX];
};

struct plan {
	unsigned references; /* only the loop's thread may change it */
	enum target_kind target_kind;
	bool by_cpu, by_thread;
	bool threads_per_cpu; /* each thread has its groups once for each CPU */
	uint64_t sample_period;

	struct plan_metric *metrics;
	size_t n_metrics;
	struct plan_event *events;
	size_t n_events;
	struct strv warnings;

	struct group_spec *groups;
	struct group_cells *group_cells; /* where each group's readings go */
	size_t n_groups, n_cells;
	size_t presence_cell; /* it runs whenever the thread or its offspring does, or NO_CELL */
	size_t own_cell;      /* it runs only when the thread itself does, or NO_CELL */
};

int plan_new(const struct start_spec *spec, enum target_kind kind, const struct peer *peer,
	     struct plan **ret_plan, struct error *err);
struct plan *plan_hold(struct plan *plan);
/* Drop one reference. */
void plan_free(struct plan *plan);
DEFINE_AUTO(plan)
