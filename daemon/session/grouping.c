#include "daemon/session/grouping.h"

#include "common/base/alloc.h"
#include "daemon/pmu/cpu.h"
#include "daemon/pmu/probe.h"

/* The kernel brings in one group at each tick, so beyond this many, lone events are packed. */
#define MANY_GROUPS 16

#define APART "the events of a {group} cannot be counted together here, so they were counted apart"
#define APART_FOR_WATCHDOG                                                                         \
	"the events of a {group} were counted apart, since the NMI watchdog holds a counter that they need; sysctl kernel.nmi_watchdog=0 frees it"

/* Cells of one PMU that are meant for one group. */
struct team {
	size_t cells[GROUP_MAX];
	size_t n; /* more than GROUP_MAX if there is no room for them all */
};

static size_t add_cell(struct plan *plan, const struct pmu *pmu, struct event_code code,
		       enum group_kind kind)
{
	size_t index = plan->n_cells;

	*PUSH(plan->cells, plan->n_cells) =
		(struct plan_cell){ .encoding = { pmu, code }, .kind = kind, .team = index };
	return index;
}

static int check_size(const struct plan *plan, struct error *err)
{
	if (plan->n_cells <= PLAN_MAX_CELLS)
		return 0;
	return error_raise(err, -E2BIG, ERROR_INVALID_PARAMETER, "metrics",
			   "these metrics need more than the %d counters that a session takes",
			   PLAN_MAX_CELLS);
}

int grouping_add_event(struct plan *plan, struct plan_event *planned, struct error *err)
{
	if (planned->status != STATUS_COUNTED)
		return 0;
	planned->first_cell = plan->n_cells;
	FOREACH(encoding, planned->event.encodings, planned->event.n_encodings) {
		size_t cell = add_cell(plan, encoding->pmu, encoding->code,
				       planned->is_busy_time ? GROUP_BUSY : GROUP_EVENTS);

		plan->cells[cell].is_sampled = planned->is_sampled;
	}
	return check_size(plan, err);
}

void grouping_join(struct plan *plan, const size_t *events, size_t n)
{
	if (n > 1)
		*PUSH(plan->joins, plan->n_joins) =
			(struct join){ xmemdup(events, n * sizeof(*events)), n, false };
}

void grouping_insist(struct plan *plan, const size_t *events, size_t n)
{
	grouping_join(plan, events, n);
	if (n > 1)
		plan->joins[plan->n_joins - 1].is_asked_for = true;
}

static bool is_slots(const struct plan_cell *cell)
{
	return pmu_is_slots(cell->encoding.pmu, &cell->encoding.code);
}

static bool is_fraction(const struct plan_cell *cell)
{
	return pmu_is_fraction(cell->encoding.pmu, &cell->encoding.code);
}

/* Add a cell, with those that are with it already. Slots come first, since they must lead. */
static void team_add(const struct plan *plan, struct team *team, size_t cell)
{
	size_t number = plan->cells[cell].team;

	FOREACH(member, team->cells, MIN(team->n, GROUP_MAX))
		if (plan->cells[*member].team == number)
			return;
	for (size_t i = 0; i < plan->n_cells && team->n <= GROUP_MAX; i++) {
		if (plan->cells[i].team != number || team->n++ == GROUP_MAX)
			continue;
		team->cells[team->n - 1] = i;
		if (is_slots(&plan->cells[i])) {
			team->cells[team->n - 1] = team->cells[0];
			team->cells[0] = i;
		}
	}
}

/* The kernel takes a group that would fit an idle PMU, and then never runs it beside these. */
static size_t add_pinned(const struct plan *plan, const struct pmu *pmu, bool with_watchdog,
			 struct event_code *codes)
{
	size_t n = with_watchdog && pmu->is_core && probe_generic(pmu, "cycles", codes);

	FOREACH(timer, plan->cells + plan->first_timer_cell, plan->n_timers)
		if (timer->encoding.pmu == pmu)
			codes[n++] = timer->encoding.code;
	return n;
}

static bool fits(const struct plan *plan, const struct team *team, bool with_watchdog)
{
	struct event_code codes[PROBE_MOST_EVENTS];
	size_t n_slots = 0;

	if (team->n < 2 || team->n > GROUP_MAX)
		return team->n < 2;
	for (size_t i = 0; i < team->n; i++) {
		const struct plan_cell *cell = &plan->cells[team->cells[i]];

		n_slots += is_slots(cell);
		if (cell->is_sampled || n_slots > 1)
			return false;
		codes[i] = cell->encoding.code;
	}

	const struct pmu *pmu = plan->cells[team->cells[0]].encoding.pmu;
	return probe_group_fits(
		codes, team->n + add_pinned(plan, pmu, with_watchdog, codes + team->n), pmu);
}

static bool unite(struct plan *plan, const struct team *team)
{
	if (!fits(plan, team, plan->has_watchdog))
		return false;
	FOREACH(cell, team->cells, team->n)
		plan->cells[*cell].team = plan->cells[team->cells[0]].team;
	return true;
}

static bool unite_pair(struct plan *plan, size_t first, size_t second)
{
	struct team team = { 0 };

	team_add(plan, &team, first);
	team_add(plan, &team, second);
	return unite(plan, &team);
}

/* A fraction is of the modes that its leader counts, so the two must have the same. */
static void lead_fraction(struct plan *plan, size_t fraction)
{
	const struct pmu *pmu = plan->cells[fraction].encoding.pmu;
	const struct event_code slots = pmu_slots_for(&plan->cells[fraction].encoding.code);

	plan->needs_regular_reads = true;
	for (size_t i = 0; i < plan->n_cells; i++) {
		const struct encoding *other = &plan->cells[i].encoding;

		if (other->pmu == pmu && memcmp(&other->code, &slots, sizeof(slots)) == 0 &&
		    unite_pair(plan, i, fraction))
			return;
	}
	size_t leader = add_cell(plan, pmu, slots, GROUP_EVENTS);
	plan->cells[leader].team = plan->cells[fraction].team;
}

static void join_on_pmu(struct plan *plan, const struct join *join, const struct pmu *pmu)
{
	struct team team = { 0 };

	FOREACH(index, join->events, join->n) {
		const struct plan_event *planned = &plan->events[*index];

		for (size_t i = 0;
		     planned->status == STATUS_COUNTED && i < planned->event.n_encodings; i++)
			if (planned->event.encodings[i].pmu == pmu)
				team_add(plan, &team, planned->first_cell + i);
	}
	if (!unite(plan, &team) && join->is_asked_for)
		strv_add_once(&plan->warnings, plan->has_watchdog && fits(plan, &team, false)
						       ? APART_FOR_WATCHDOG
						       : APART);
}

static void pack(struct plan *plan, const struct pmu *pmu)
{
	AUTO_FREE size_t *teams = NULL;
	size_t n = 0;

	for (size_t i = 0; i < plan->n_cells; i++)
		if (plan->cells[i].encoding.pmu == pmu && plan->cells[i].team == i &&
		    !(plan->cells[i].encoding.code.flags & EVENT_PINNED))
			*PUSH(teams, n) = i;
	for (size_t open = 0, i = 1; n > MANY_GROUPS && i < n; i++)
		if (!unite_pair(plan, teams[open], teams[i]))
			open = i;
}

/* Whether some event's time without a counter could not be told from time on other cores. */
static bool needs_timers(const struct plan *plan)
{
	const struct pmus *pmus = pmus_get();

	if (pmus->n_cores == 1 || plan->target_kind != TARGET_PROCESS || plan->threads_per_cpu)
		return false;
	FOREACH(event, plan->events, plan->n_events)
		if (event->is_on_some_cores)
			return true;
	FOREACH(core, pmus->cores, pmus->n_cores) {
		struct team all = { 0 };

		for (size_t i = 0; i < plan->n_cells; i++)
			if (plan->cells[i].encoding.pmu == *core)
				team_add(plan, &all, i);
		if (!fits(plan, &all, plan->has_watchdog))
			return true;
	}
	return false;
}

/* They count instructions, for which Intel has a counter to spare. Only their times are used. */
static void add_timers(struct plan *plan)
{
	const struct pmus *pmus = pmus_get();
	struct event_code codes[MAX_CORE_PMUS];

	for (size_t i = 0; i < pmus->n_cores; i++)
		if (!probe_generic(pmus->cores[i], "instructions", &codes[i]))
			return;
	plan->first_timer_cell = plan->n_cells;
	for (size_t i = 0; i < pmus->n_cores; i++) {
		codes[i].flags |= EVENT_PINNED;
		add_cell(plan, pmus->cores[i], codes[i], GROUP_EVENTS);
		plan->n_timers++;
	}
}

static void form_teams(struct plan *plan)
{
	AUTO_FREE const struct pmu **pmus = NULL;
	size_t n_pmus = 0;

	FOREACH(cell, plan->cells, plan->n_cells) {
		bool is_new = cell->encoding.pmu;

		FOREACH(pmu, pmus, n_pmus)
			is_new &= *pmu != cell->encoding.pmu;
		if (is_new)
			*PUSH(pmus, n_pmus) = cell->encoding.pmu;
	}
	if (n_pmus == 0)
		return;

	plan->has_watchdog = cpu_has_watchdog();
	if (needs_timers(plan))
		add_timers(plan);
	for (size_t i = 0; i < plan->n_cells && plan->n_cells <= PLAN_MAX_CELLS; i++)
		if (is_fraction(&plan->cells[i]))
			lead_fraction(plan, i);
	FOREACH(pmu, pmus, n_pmus) {
		FOREACH(join, plan->joins, plan->n_joins)
			join_on_pmu(plan, join, *pmu);
		pack(plan, *pmu);
	}
}

/*
 * The kernel may swap a process's events with its child's copies if it inherited them all. The
 * child's exec would then use up enable_on_exec for every later child. An event that is not
 * inherited prevents that. Linux 6.1 keeps hardware events apart, so they need one of their own.
 */
static void add_anchors(struct plan *plan)
{
	bool has_hardware = false;
	struct event_code code;

	FOREACH(cell, plan->cells, plan->n_cells)
		has_hardware |= cell->encoding.pmu && cell->encoding.pmu->is_core;
	add_cell(plan, NULL, DUMMY_EVENT, GROUP_ANCHOR);
	if (has_hardware && probe_generic(pmus_get()->cores[0], "cycles", &code))
		add_cell(plan, pmus_get()->cores[0], code, GROUP_ANCHOR);
}

static size_t add_group(struct plan *plan, const struct plan_cell *first)
{
	size_t n = plan->n_groups;

	PUSH(plan->group_cells, n)->cells[0] = NO_CELL;
	*PUSH(plan->groups, plan->n_groups) = (struct group_spec){
		.kind = first->kind,
		.pmu = first->encoding.pmu,
		.sample_period = first->is_sampled ? plan->sample_period : 0,
		.times_samples = first->is_sampled && plan->times_samples,
	};
	return n - 1;
}

static void add_member(struct plan *plan, size_t group, size_t cell)
{
	struct group_spec *spec = &plan->groups[group];

	plan->group_cells[group].cells[spec->n] = cell;
	spec->codes[spec->n++] = plan->cells[cell].encoding.code;
}

static bool is_plain_software(const struct plan_cell *cell)
{
	return !cell->encoding.pmu && !cell->is_sampled && cell->kind == GROUP_EVENTS;
}

static void place_cell(struct plan *plan, size_t index)
{
	const struct plan_cell *cell = &plan->cells[index];
	struct team team = { 0 };

	if (is_plain_software(cell)) {
		if (plan->presence_cell == NO_CELL ||
		    plan->groups[plan->presence_group].n == GROUP_MAX) {
			plan->presence_cell = index;
			plan->presence_group = add_group(plan, cell);
		}
		add_member(plan, plan->presence_group, index);
	} else if (cell->team == index) {
		size_t group = add_group(plan, cell);

		team_add(plan, &team, index);
		FOREACH(member, team.cells, team.n)
			add_member(plan, group, *member);
	}
}

int grouping_lay_out(struct plan *plan, struct error *err)
{
	bool has_software = false;

	form_teams(plan);
	FOREACH(cell, plan->cells, plan->n_cells) {
		has_software |= is_plain_software(cell);
		plan->has_tracepoint |= cell->encoding.code.type == PERF_TYPE_TRACEPOINT;
	}
	if (!has_software && (plan->by_thread || plan->threads_per_cpu))
		add_cell(plan, NULL, DUMMY_EVENT, GROUP_EVENTS);
	if (plan->each_exec && plan->n_cells > 0)
		add_anchors(plan);

	plan->presence_cell = plan->own_cell = NO_CELL;
	/* First, so that it starts before the others; it is also read after them. */
	if (plan->by_thread) {
		plan->own_cell = add_cell(plan, NULL, DUMMY_EVENT, GROUP_OWN_THREAD);
		place_cell(plan, plan->own_cell);
	}
	for (size_t i = 0; i < plan->n_cells; i++)
		if (i != plan->own_cell)
			place_cell(plan, i);
	return check_size(plan, err);
}
