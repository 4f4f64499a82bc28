/* A plan while it is being made, and the events in it. For plan.c and plan_formula.c. */
#pragma once

#include "daemon/session/plan.h"

/* One name that was asked for. */
struct wish {
	char *spelling;
	bool required;
	size_t braces;                      /* which {group} it stood in, from 1; or 0 */
	const struct formula_spec *formula; /* if the request defines it */
};

struct planner {
	struct plan *plan;
	const struct start_spec *spec;
	const struct peer *peer;
	struct wish *wishes; /* one for each metric of the plan */
	size_t n_wishes, n_braces;
	bool names_events; /* some required metric needs an event */
	struct error *err;
};

/* err says why a wish cannot be met. Returns 0 if it is optional, or else completes the error. */
int planner_give_up(struct planner *p, const struct wish *wish, int code);

/* Add the event that the wish names. If it is optional and cannot be counted, it has the reason. */
int planner_add_event(struct planner *p, const struct wish *wish, size_t *ret_index);
/* The same for an event that the wish is derived from. One that the plan has already is reused. */
int planner_add_input(struct planner *p, const struct wish *wish, const char *spelling,
		      bool is_busy_time, size_t *ret_index);
