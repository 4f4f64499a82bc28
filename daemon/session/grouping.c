#include "daemon/session/grouping.h"

#include "common/base/alloc.h"
#include "daemon/pmu/probe.h"

static bool needs_counter(const struct plan_event *event)
{
	return event->status == STATUS_COUNTED && event->event.encodings[0].pmu;
}

static bool is_on_same_pmus(const struct event *a, const struct event *b)
{
	for (size_t i = 0; i < a->n_encodings; i++)
		if (a->encodings[i].pmu != b->encodings[i].pmu)
			return false;
	return a->n_encodings == b->n_encodings;
}

static bool fits(struct plan_event *const *members, size_t n)
{
	const struct event *first = &members[0]->event;

	for (size_t i = 0; i < n; i++)
		if (members[i]->is_sampled || !is_on_same_pmus(first, &members[i]->event))
			return false;
	for (size_t pmu = 0; pmu < first->n_encodings; pmu++) {
		struct event_code codes[GROUP_MAX];

		for (size_t i = 0; i < n; i++)
			codes[i] = members[i]->event.encodings[pmu].code;
		if (!probe_group_fits(codes, n, first->encodings[pmu].pmu))
			return false;
	}
	return true;
}

static bool is_in_their_team(const struct plan *plan, const struct plan_event *event,
			     const size_t *events, size_t n)
{
	FOREACH(index, events, n)
		if (plan->events[*index].team == event->team)
			return true;
	return false;
}

bool grouping_join(struct plan *plan, const size_t *events, size_t n)
{
	struct plan_event *members[GROUP_MAX];
	size_t n_members = 0;

	FOREACH(event, plan->events, plan->n_events) {
		if (!needs_counter(event) || !is_in_their_team(plan, event, events, n))
			continue;
		if (n_members == GROUP_MAX)
			return false;
		members[n_members++] = event;
	}
	if (n_members > 1 && !fits(members, n_members))
		return false;
	for (size_t i = 1; i < n_members; i++)
		members[i]->team = members[0]->team;
	return true;
}

static size_t add_group(struct plan *plan, enum group_kind kind, const struct pmu *pmu,
			uint64_t sample_period)
{
	size_t n = plan->n_groups;

	PUSH(plan->group_cells, n)->cells[0] = NO_CELL;
	*PUSH(plan->groups, plan->n_groups) =
		(struct group_spec){ .kind = kind, .pmu = pmu, .sample_period = sample_period };
	return n - 1;
}

static void add_member(struct plan *plan, size_t group, const struct event_code *code, size_t cell)
{
	struct group_spec *spec = &plan->groups[group];

	plan->group_cells[group].cells[spec->n] = cell;
	spec->codes[spec->n++] = *code;
}

static size_t add_helper(struct plan *plan, enum group_kind kind)
{
	add_member(plan, add_group(plan, kind, NULL, 0), &DUMMY_EVENT, plan->n_cells);
	return plan->n_cells++;
}

/* The first group that an earlier event of the same team has, or SIZE_MAX. */
static size_t group_of_team(const struct plan *plan, const struct plan_event *event,
			    const size_t *first_groups)
{
	for (const struct plan_event *earlier = plan->events; earlier < event; earlier++)
		if (needs_counter(earlier) && earlier->team == event->team)
			return first_groups[earlier - plan->events];
	return SIZE_MAX;
}

static void place_events(struct plan *plan)
{
	AUTO_FREE size_t *first_groups = xcalloc(plan->n_events, sizeof(size_t));
	size_t software = SIZE_MAX;

	FOREACH(planned, plan->events, plan->n_events) {
		const struct event *event = &planned->event;
		bool is_plain_software =
			!needs_counter(planned) && !planned->is_sampled && !planned->is_busy_time;

		if (planned->status != STATUS_COUNTED)
			continue;
		size_t first =
			is_plain_software ? software : group_of_team(plan, planned, first_groups);
		if (first == SIZE_MAX || plan->groups[first].n == GROUP_MAX) {
			first = plan->n_groups;
			FOREACH(encoding, event->encodings, event->n_encodings)
				add_group(plan, planned->is_busy_time ? GROUP_BUSY : GROUP_EVENTS,
					  encoding->pmu,
					  planned->is_sampled ? plan->sample_period : 0);
		}

		first_groups[planned - plan->events] = first;
		planned->first_cell = plan->n_cells;
		for (size_t i = 0; i < event->n_encodings; i++)
			add_member(plan, first + i, &event->encodings[i].code, plan->n_cells++);
		if (is_plain_software) {
			software = first;
			plan->presence_cell = planned->first_cell;
		}
	}
}

int grouping_lay_out(struct plan *plan, struct error *err)
{
	plan->presence_cell = plan->own_cell = NO_CELL;
	/* First, so that it starts before the others; it is also read after them. */
	if (plan->by_thread)
		plan->own_cell = add_helper(plan, GROUP_OWN_THREAD);
	place_events(plan);
	if (plan->presence_cell == NO_CELL && (plan->by_thread || plan->threads_per_cpu))
		plan->presence_cell = add_helper(plan, GROUP_EVENTS);

	if (plan->n_cells > OPENER_BATCH)
		return error_raise(err, -E2BIG, ERROR_INVALID_PARAMETER, "metrics",
				   "these metrics need %zu events; a session takes at most %d",
				   plan->n_cells, OPENER_BATCH);
	return 0;
}
