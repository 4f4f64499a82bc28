#include "daemon/session/site.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"

/* Two groups of one running thread are read, and switched in, at slightly different moments. */
#define SKEW_NS (100 * NS_PER_US)

int site_open(const struct plan *plan, const struct place *place, struct site **ret_site)
{
	struct group *groups[OPENER_BATCH];

	int r = groups_open(plan->groups, plan->n_groups, place, groups);
	if (r < 0)
		return r;

	struct site *site = xcalloc(1, sizeof(*site) + plan->n_cells * sizeof(struct site_cell));
	site->plan = plan;
	site->on_exec = place->on_exec;
	site->tracks = xcalloc(plan->n_groups, sizeof(*site->tracks));
	for (size_t i = 0; i < plan->n_groups; i++) {
		site->tracks[i].group = groups[i];
		FOREACH(cell, plan->group_cells[i].cells, groups[i] ? plan->groups[i].n : 0)
			site->cells[*cell].is_open = true;
	}
	*ret_site = site;
	return 0;
}

void site_free(struct site *site)
{
	FOREACH(track, site->tracks, site->plan->n_groups)
		group_close(track->group);
	free(site->tracks);
	free(site);
}

static void flag_cell(struct site_cell *cell, unsigned flags)
{
	FOREACH(kept, cell->flags, N_SPANS)
		*kept |= flags;
}

void site_flag(struct site *site, unsigned flags)
{
	FOREACH(cell, site->cells, site->plan->n_cells)
		flag_cell(cell, flags);
}

static void poll_group(struct site *site, size_t index, enum poll_mode mode, struct reading *deltas)
{
	struct track *track = &site->tracks[index];
	const size_t *cells = site->plan->group_cells[index].cells;
	enum group_state state =
		mode == POLL_SHARED ? GROUP_FRESH : group_read(track->group, mode != POLL_COUNT);
	/* Another session that shares the group may have been the one to notice. */
	bool was_away = track->outages != group_outages(track->group);

	track->outages = group_outages(track->group);
	for (size_t i = 0; i < site->plan->groups[index].n; i++) {
		const struct reading *reading = &group_readings(track->group)[i];
		struct site_cell *cell = &site->cells[cells[i]];

		deltas[cells[i]] = reading_since(reading, &cell->last);
		cell->last = *reading;
		cell->is_stale = state == GROUP_STALE;
		if (was_away && (mode != POLL_DISCARD || state == GROUP_AWAY))
			flag_cell(cell, TALLY_CPU_AWAY);
	}
}

/*
 * A thread's event on one CPU is enabled wherever the thread runs, so its own times would scale it
 * up to the whole thread. It should have run for as long as the thread was on this CPU.
 */
static void confine_to_cpu(const struct plan *plan, struct reading *deltas)
{
	uint64_t present_ns = deltas[plan->presence_cell].running_ns;

	for (size_t i = 0; i < plan->n_groups; i++) {
		FOREACH(cell, plan->group_cells[i].cells, plan->groups[i].n) {
			struct reading *delta = &deltas[*cell];
			bool can_have_waited = plan->groups[i].pmu && delta->enabled_ns > 0;

			if (can_have_waited &&
			    (delta->running_ns == 0 || delta->running_ns + SKEW_NS < present_ns))
				reading_set_enabled(delta, present_ns);
			else
				delta->enabled_ns = delta->running_ns;
		}
	}
}

void site_poll(struct site *site, enum poll_mode mode)
{
	const struct plan *plan = site->plan;
	struct reading deltas[OPENER_BATCH];

	memset(deltas, 0, plan->n_cells * sizeof(*deltas));
	/* Backwards, so that the thread's own time is read last, and is the longer if it is alone.
	 */
	for (size_t i = plan->n_groups; i-- > 0;)
		if (site->tracks[i].group)
			poll_group(site, i, mode, deltas);
	if (plan->own_cell != NO_CELL &&
	    site->cells[plan->presence_cell].last.running_ns >
		    site->cells[plan->own_cell].last.running_ns + SKEW_NS)
		site->has_offspring = true;
	if (mode == POLL_DISCARD)
		return;

	if (plan->threads_per_cpu)
		confine_to_cpu(plan, deltas);
	for (size_t i = 0; i < plan->n_cells; i++)
		FOREACH(counted, site->cells[i].counted, N_SPANS)
			reading_add(counted, &deltas[i]);
}

static void estimate(const struct site *site, const struct plan_event *planned,
		     struct tally *tallies)
{
	const struct event *event = &planned->event;
	struct reading per_pmu[MAX_CORE_PMUS];
	struct tally *first = &tallies[planned->first_cell];
	size_t n = 0;

	for (size_t i = 0; i < event->n_encodings; i++) {
		first->flags |= first[i].flags;
		if (site->cells[planned->first_cell + i].is_open)
			per_pmu[n++] = first[i].raw;
	}
	if (n == 0)
		return;

	struct reading joined = reading_join(per_pmu, n);
	/* Time on other cores looks like time without a counter, and must not be made up for. */
	if (site->label.cpu < 0 && event_is_on_some_cores(event) &&
	    joined.running_ns < joined.enabled_ns) {
		joined.enabled_ns = joined.running_ns;
		first->flags |= TALLY_OTHER_CORES;
	}

	enum status status = reading_scale(&joined, &first->estimate);
	if (status == STATUS_NOT_COUNTED)
		first->blind_ns = joined.enabled_ns;
	else
		first->seen_ns = joined.enabled_ns;
	first->flags |= TALLY_OPENED | (status == STATUS_SCALED ? TALLY_SCALED : 0);
}

void site_tally(const struct site *site, enum span span, struct tally *ret_tallies)
{
	const struct plan *plan = site->plan;

	for (size_t i = 0; i < plan->n_cells; i++) {
		const struct site_cell *cell = &site->cells[i];

		ret_tallies[i] = (struct tally){
			.raw = cell->counted[span],
			.flags = cell->flags[span] | (cell->is_stale ? TALLY_STALE : 0) |
				 (site->has_offspring ? TALLY_OFFSPRING : 0),
		};
	}
	FOREACH(event, plan->events, plan->n_events)
		if (event->status == STATUS_COUNTED)
			estimate(site, event, ret_tallies);
}

void site_cut(struct site *site)
{
	FOREACH(cell, site->cells, site->plan->n_cells) {
		cell->counted[SPAN_INTERVAL] = (struct reading){ 0 };
		cell->flags[SPAN_INTERVAL] = 0;
	}
}
