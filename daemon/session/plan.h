/*
 * From the names of metrics to the events that they need, and the groups that count those. A plan
 * does not change once it is made, so other threads may read it.
 */
#pragma once

#include "common/model/formula.h"
#include "common/model/metric.h"
#include "daemon/pmu/event.h"
#include "daemon/pmu/group.h"
#include "daemon/pmu/topdown.h"
#include "daemon/session/target.h"

#define PLAN_MAX_METRICS 1024
#define PLAN_MAX_EVENTS 2048
#define PLAN_MAX_CELLS 4096
#define NO_CELL SIZE_MAX

struct plan_event {
	struct event event;
	enum status status; /* STATUS_COUNTED if it is opened at all */
	char *reason;       /* why not */
	bool is_sampled;
	bool is_busy_time;     /* see daemon/pmu/busy.h */
	bool is_on_some_cores; /* of a hybrid CPU */
	size_t first_cell;     /* one follows for each encoding */
};

/* A cell is one event on one PMU. Readings are kept in arrays with an element for each. */
struct plan_cell {
	struct encoding encoding;
	enum group_kind kind;
	bool is_sampled;
	size_t team; /* hardware cells with the same number share a group */
};

enum metric_source {
	SOURCE_EVENT,
	SOURCE_WALL_CLOCK,
	SOURCE_COUNTED_TIME, /* of the event */
	SOURCE_FORMULA,
	SOURCE_TOPDOWN,
	SOURCE_NONE, /* unsupported, for `reason` */
};

struct plan_metrics {
	struct plan_metric *items;
	size_t n;
};

/* How one value is made: a metric, an input of one, or a term of top-down analysis. */
struct plan_metric {
	char *name;
	enum metric_source source;
	size_t event; /* an index; of a built-in ratio, its dividend */
	char *reason; /* of SOURCE_NONE; of a formula, why it is only partial, or NULL */
	char *unit;
	bool higher_is_better;

	const struct metric *row; /* if it is a built-in metric */
	struct formula *formula;
	char *formula_text;
	struct plan_metrics inputs; /* what the formula names, other than its siblings */

	size_t tree;  /* of top-down: an index into the plan's trees */
	int category; /* and one into topdown_categories, or -1 for the slots */
};

/* Top-down analysis with one set of modifiers. */
struct plan_tree {
	char *modifiers;
	struct plan_kind {
		const struct topdown_model *model;
		struct plan_metrics terms; /* each after those that it needs */
	} kinds[MAX_CORE_PMUS];
	size_t n_kinds;
	bool lacks_a_kind;
};

struct group_cells {
	size_t cells[GROUP_MAX];
};

struct join {
	size_t *events;
	size_t n;
	bool is_asked_for;
};

struct plan {
	unsigned references; /* only the loop's thread may change it */
	enum target_kind target_kind;
	bool by_cpu, by_thread, user_only, each_exec, times_samples;
	bool counts_all_cpus;
	bool threads_per_cpu;     /* each thread has its groups once for each CPU */
	bool has_watchdog;        /* see cpu_has_watchdog */
	bool needs_regular_reads; /* fractions of slots have 8 bits, and restart at a read */
	uint64_t sample_period;

	struct plan_metric *metrics;
	size_t n_metrics;
	struct plan_tree *trees;
	size_t n_trees;
	struct plan_event *events;
	size_t n_events;
	struct strv warnings;

	struct plan_cell *cells;
	struct group_spec *groups;
	struct group_cells *group_cells; /* where each group's readings go */
	size_t n_groups, n_cells;
	size_t presence_cell; /* it runs whenever the thread or its offspring does, or NO_CELL */
	size_t presence_group;
	bool has_tracepoint; /* some, such as sched_wakeup, count for a thread that does not run */
	size_t own_cell;     /* it runs only when the thread itself does, or NO_CELL */
	/* For each kind of core, a pinned cell that runs whenever the thread is on that kind. */
	size_t first_timer_cell, n_timers;

	/* The events that had best share a group, in the order of the metrics. */
	struct join *joins;
	size_t n_joins;
};

int plan_new(const struct start_spec *spec, enum target_kind kind, const struct peer *peer,
	     struct plan **ret_plan, struct error *err);
struct plan *plan_hold(struct plan *plan);
/* Drop one reference. */
void plan_free(struct plan *plan);
DEFINE_AUTO(plan)
/* Roughly the memory that it takes. */
size_t plan_bytes(const struct plan *plan);
