#include "daemon/session/site.h"

#include "common/base/alloc.h"
#include "daemon/session/scaling.h"

static struct site *site_new(const struct plan *plan)
{
	struct site *site = xcalloc(1, sizeof(*site) + plan->n_cells * sizeof(struct site_cell));

	site->plan = plan;
	site->tracks = xcalloc(plan->n_groups, sizeof(*site->tracks));
	return site;
}

static void take_group(struct site *site, size_t index, struct group *group)
{
	site->tracks[index].group = group;
	FOREACH(cell, site->plan->group_cells[index].cells, group ? site->plan->groups[index].n : 0)
		site->cells[*cell].is_open = true;
}

int site_open(const struct plan *plan, const struct place *place, struct site **ret_site)
{
	AUTO_FREE struct group **groups = xcalloc(plan->n_groups, sizeof(struct group *));

	int r = groups_open(plan->groups, plan->n_groups, place, groups);
	if (r < 0)
		return r;

	struct site *site = site_new(plan);
	site->on_exec = place->on_exec;
	for (size_t i = 0; i < plan->n_groups; i++)
		take_group(site, i, groups[i]);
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
	site->is_idle = false;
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
		site->was_stale |= cell->is_stale;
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
	static struct reading deltas[PLAN_MAX_CELLS]; /* too large for the stack */
	bool has_presence = plan->presence_cell != NO_CELL && site->label.task.tid > 0;
	bool may_skip = mode == POLL_COUNT && !site->was_stale;

	memset(deltas, 0, plan->n_cells * sizeof(*deltas));
	site->was_stale = false;
	if (has_presence)
		poll_group(site, plan->presence_group, mode, deltas);

	bool has_rested = has_presence && !plan->has_tracepoint && !site->was_stale &&
			  deltas[plan->presence_cell].running_ns == 0;
	/* Only then, so that a busy thread is not read twice. */
	site->rest = has_rested ? group_rest(site->tracks[plan->presence_group].group)
				: (struct rest){ 0 };
	/* A thread that has not run since the last poll has nothing new in its other groups. */
	if (has_rested && may_skip)
		return;
	site->is_idle = false;

	/* Backwards: read last, the thread's own time is the longer if it has no offspring. */
	for (size_t i = plan->n_groups; i-- > 0;)
		if (site->tracks[i].group && plan->groups[i].kind != GROUP_ANCHOR &&
		    !(has_presence && i == plan->presence_group))
			poll_group(site, i, mode, deltas);
	site->rest.has_begun &= !site->was_stale;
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

void site_tally(const struct site *site, enum span span, struct tally *ret_tallies)
{
	const struct plan *plan = site->plan;

	for (size_t i = 0; i < plan->n_cells; i++) {
		const struct site_cell *cell = &site->cells[i];

		ret_tallies[i] = (struct tally){
			.raw = cell->counted[span],
			.flags = cell->flags[span] | (cell->is_open ? TALLY_OPENED : 0) |
				 (cell->is_stale ? TALLY_STALE : 0) |
				 (site->has_offspring ? TALLY_OFFSPRING : 0),
		};
	}
	scaling_estimate(plan, ret_tallies, site->label.cpu >= 0);
}

void site_cut(struct site *site, enum span span)
{
	if (span == SPAN_INTERVAL && site->is_idle)
		return;
	site->is_idle |= span == SPAN_INTERVAL && !site->was_stale;
	FOREACH(cell, site->cells, site->plan->n_cells) {
		cell->counted[span] = (struct reading){ 0 };
		cell->flags[span] = 0;
	}
}

void site_save(const struct site *site, struct saved *saved)
{
	part_label_save(&site->label, saved);
	saved_put(saved, site->row);
	saved_put(saved, site->on_exec);
	saved_put(saved, site->has_offspring);
	FOREACH(track, site->tracks, site->plan->n_groups) {
		saved_put(saved, track->outages);
		saved_put(saved, track->group != NULL);
		if (track->group)
			group_save(track->group, saved);
	}
	FOREACH(cell, site->cells, site->plan->n_cells) {
		saved_put_reading(saved, &cell->last);
		for (size_t span = 0; span < N_SPANS; span++) {
			saved_put_reading(saved, &cell->counted[span]);
			saved_put(saved, cell->flags[span]);
		}
	}
}

struct site *site_restore(const struct plan *plan, struct place where, struct saved *saved)
{
	struct site *site = site_new(plan);

	site->label = part_label_restore(saved);
	site->row = saved_get(saved);
	site->on_exec = saved_get(saved);
	site->has_offspring = saved_get(saved);
	site->was_stale = true;
	where.tid = site->label.task.tid;
	where.cpu = site->label.cpu;
	saved->failed |= where.cpu >= CPULIST_MAX || (where.tid < 0 && where.cpu < 0);
	for (size_t i = 0; i < plan->n_groups; i++) {
		site->tracks[i].outages = (unsigned)saved_get(saved);
		if (saved_get(saved))
			take_group(site, i, group_restore(&plan->groups[i], &where, saved));
	}
	FOREACH(cell, site->cells, plan->n_cells) {
		cell->last = saved_get_reading(saved);
		for (size_t span = 0; span < N_SPANS; span++) {
			cell->counted[span] = saved_get_reading(saved);
			cell->flags[span] = (unsigned)saved_get(saved);
		}
	}
	return site;
}
