#include "daemon/session/counters.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/result.h"
#include "daemon/pmu/probe.h"
#include "daemon/policy/machine.h"
#include "daemon/session/site.h"

/* Threads rename themselves now and then; looking costs about 15 us each. */
#define NAMES_PER_CUT 16
/* Their cache misses overlap only while no system call comes between them. */
#define RESTS_AT_ONCE 64

struct counters {
	const struct plan *plan;
	struct cpulist thread_cpus; /* if threads_per_cpu */
	struct site **sites;
	size_t n_sites;
	bool begun;
	struct part_labels labels;
	size_t next_name;                       /* the label whose name is looked at next */
	unsigned *total_flags, *interval_flags; /* for each cell, at all sites */
};

struct counters *counters_new(const struct plan *plan)
{
	struct counters *counters = NEW(struct counters);

	counters->plan = plan;
	counters->total_flags = xcalloc(plan->n_cells, sizeof(unsigned));
	counters->interval_flags = xcalloc(plan->n_cells, sizeof(unsigned));
	/* A thread's event may be tied to a CPU that is offline, and counts once it returns. */
	if (plan->threads_per_cpu && cpus_read("present", &counters->thread_cpus) < 0)
		cpus_read("online", &counters->thread_cpus);
	return counters;
}

void counters_free(struct counters *counters)
{
	if (!counters)
		return;
	FOREACH(site, counters->sites, counters->n_sites)
		site_free(*site);
	free(counters->sites);
	free(counters->labels.items);
	free(counters->total_flags);
	free(counters->interval_flags);
	free(counters);
}

static size_t cost_at(const struct plan *plan, const struct place *place)
{
	size_t cost = 0;

	FOREACH(spec, plan->groups, plan->n_groups)
		cost += group_cost(spec, place);
	return cost;
}

size_t counters_thread_cost(const struct counters *counters)
{
	struct place place = { .cpu = -1, .cgroup_fd = -1 };
	size_t cost = 0;

	if (!counters->plan->threads_per_cpu)
		return cost_at(counters->plan, &place);
	while ((place.cpu = cpulist_next(&counters->thread_cpus, place.cpu)) >= 0)
		cost += cost_at(counters->plan, &place);
	return cost;
}

static struct place place_on_cpu(const struct target *target, int cpu)
{
	return (struct place){ .tid = -1,
			       .cpu = cpu,
			       .cgroup_fd = target->cgroup_fd,
			       .cgroup_id = target->cgroup_id,
			       .chosen = target->all_cpus ? NULL : &target->cpus };
}

size_t counters_cpu_cost(const struct counters *counters, const struct target *target, int cpu)
{
	struct place place = place_on_cpu(target, cpu);

	return cost_at(counters->plan, &place);
}

static int add_site(struct counters *counters, const struct place *place, struct task_id task,
		    const char *name)
{
	struct site *site;

	int r = site_open(counters->plan, place, &site);
	if (r < 0)
		return r;
	site->label = (struct part_label){ .cpu = place->cpu, .task = task };
	TEXT_COPY(site->label.name, name);
	*PUSH(counters->sites, counters->n_sites) = site;
	return 0;
}

static struct place place_on_thread(pid_t tid, bool on_exec)
{
	return (struct place){ .tid = tid, .cpu = -1, .cgroup_fd = -1, .on_exec = on_exec };
}

size_t counters_request_thread(const struct counters *counters, pid_t tid, bool on_exec,
			       struct open_request *ret_requests)
{
	const struct plan *plan = counters->plan;
	struct place place = place_on_thread(tid, on_exec);

	return plan->threads_per_cpu || plan->n_cells > OPENER_BATCH
		       ? 0
		       : groups_request(plan->groups, plan->n_groups, &place, ret_requests);
}

int counters_add_thread(struct counters *counters, struct task_id task, const char *name,
			bool on_exec, const int *opened)
{
	struct place place = place_on_thread(task.tid, on_exec);
	int r = 0;

	place.opened = opened;
	if (!counters->plan->threads_per_cpu)
		return add_site(counters, &place, task, name);
	while (r == 0 && (place.cpu = cpulist_next(&counters->thread_cpus, place.cpu)) >= 0)
		r = add_site(counters, &place, task, name);
	if (r < 0)
		counters_remove_thread(counters, task.tid);
	return r;
}

void counters_remove_thread(struct counters *counters, pid_t tid)
{
	size_t kept = 0;

	FOREACH(site, counters->sites, counters->n_sites) {
		if (tid == ALL_THREADS || (*site)->label.task.tid == tid)
			site_free(*site);
		else
			counters->sites[kept++] = *site;
	}
	counters->n_sites = kept;
}

/* The label of the part that a site belongs to. */
static struct part_label part_of(const struct plan *plan, const struct site *site)
{
	struct part_label label = { .cpu = NONE, .task = { NONE, NONE } };

	if (plan->by_thread)
		label = site->label;
	label.cpu = plan->by_cpu ? site->label.cpu : NONE;
	return label;
}

/* Sites come in the order of their parts. */
static void assign_row(struct counters *counters, struct site *site)
{
	const struct plan *plan = counters->plan;
	struct part_labels *labels = &counters->labels;
	struct part_label label = part_of(plan, site);
	const struct part_label *last = labels->n > 0 ? &labels->items[labels->n - 1] : NULL;

	if (!plan->by_cpu && !plan->by_thread)
		return;
	if (!last || last->cpu != label.cpu || last->task.tid != label.task.tid)
		*PUSH(labels->items, labels->n) = label;
	site->row = labels->n;
}

int counters_add_cpu(struct counters *counters, const struct target *target, int cpu)
{
	struct place place = place_on_cpu(target, cpu);

	int r = add_site(counters, &place, (struct task_id){ NONE, NONE }, "");
	if (r == 0 && counters->begun) {
		struct site *site = counters->sites[counters->n_sites - 1];

		assign_row(counters, site);
		site_poll(site, POLL_DISCARD);
		/* It has been online for a moment already. */
		site_flag(site, TALLY_CPU_AWAY);
	}
	return r;
}

int counters_explain(int code, const char *what, struct error *err)
{
	if (code == -EACCES || code == -EPERM)
		return probe_explain_refusal(machine.is_private, err);
	error_fill(err, ERROR_COUNTING_FAILED, "", "cannot count %s: %s", what, strerror(-code));
	return error_advise(err, code, "%s",
			    code == -EMFILE ? "the daemon is short of descriptors; try again"
					    : "perfmonctl doctor may tell why");
}

static int compare_sites(const void *left, const void *right, void *plan)
{
	const struct part_label *a = &(*(struct site *const *)left)->label,
				*b = &(*(struct site *const *)right)->label;

	if (((const struct plan *)plan)->by_cpu && a->cpu != b->cpu)
		return a->cpu < b->cpu ? -1 : 1;
	return (a->task.tid > b->task.tid) - (a->task.tid < b->task.tid);
}

void counters_begin(struct counters *counters)
{
	if (counters->n_sites > 1)
		qsort_r(counters->sites, counters->n_sites, sizeof(struct site *), compare_sites,
			(void *)counters->plan);
	FOREACH(site, counters->sites, counters->n_sites) {
		assign_row(counters, *site);
		if (!(*site)->on_exec)
			site_poll(*site, POLL_DISCARD);
	}
	counters->begun = true;
}

static void refresh_names(struct counters *counters)
{
	struct part_labels *labels = &counters->labels;

	for (size_t i = 0; counters->plan->by_thread && i < MIN(labels->n, NAMES_PER_CUT); i++) {
		struct part_label *label = &labels->items[counters->next_name++ % labels->n];
		struct task_status status;

		if (task_status(label->task, &status) == 0)
			TEXT_COPY(label->name, status.name);
	}
}

void counters_poll(struct counters *counters, enum poll_mode mode)
{
	for (size_t first = 0; first < counters->n_sites; first += RESTS_AT_ONCE) {
		struct site **sites = counters->sites + first;
		size_t n = MIN(counters->n_sites - first, RESTS_AT_ONCE);
		struct rest rests[RESTS_AT_ONCE];

		for (size_t i = 0; i < n; i++)
			rests[i] = sites[i]->rest;
		for (size_t i = 0; i < n; i++)
			if (mode != POLL_COUNT || !rest_goes_on(&rests[i]))
				site_poll(sites[i], mode);
	}
	if (mode != POLL_DISCARD)
		refresh_names(counters);
}

uint64_t counters_read_ns(const struct counters *counters)
{
	uint64_t oldest_ns = NEVER;

	for (size_t i = 0; i < counters->n_sites && oldest_ns > 0; i++)
		FOREACH(track, counters->sites[i]->tracks, counters->plan->n_groups)
			if (track->group)
				oldest_ns = MIN(oldest_ns, group_read_ns(track->group));
	return oldest_ns == NEVER ? 0 : oldest_ns;
}

void counters_flag(struct counters *counters, size_t cell, unsigned flags)
{
	for (size_t i = 0; i < counters->plan->n_cells; i++) {
		if (cell == NO_CELL || cell == i) {
			counters->total_flags[i] |= flags;
			counters->interval_flags[i] |= flags;
		}
	}
}

/* Most of a large process's threads sleep through most intervals, and all have the same tallies. */
static bool idles_like(const struct site *site, const struct site *other)
{
	return other && site->is_idle && other->is_idle && site->label.cpu == other->label.cpu &&
	       site->has_offspring == other->has_offspring;
}

static struct slice *gather(const struct counters *counters, enum span span, const unsigned *flags)
{
	size_t width = counters->plan->n_cells;
	struct slice *slice = slice_new(width, 1 + counters->labels.n);
	AUTO_FREE struct tally *tallies = xcalloc(width, sizeof(*tallies));
	const struct site *last = NULL;

	FOREACH(site, counters->sites, counters->n_sites) {
		if (span != SPAN_INTERVAL || !idles_like(*site, last)) {
			last = *site;
			site_tally(last, span, tallies);
			for (size_t i = 0; i < width; i++) {
				tallies[i].flags |= flags[i];
				tally_add(&slice->cells[i], &tallies[i]);
			}
		}
		for (size_t i = 0; (*site)->row > 0 && i < width; i++)
			tally_add(&slice_row(slice, (*site)->row)[i], &tallies[i]);
	}
	return slice;
}

struct slice *counters_cut(struct counters *counters)
{
	struct slice *slice = gather(counters, SPAN_INTERVAL, counters->interval_flags);

	FOREACH(site, counters->sites, counters->n_sites)
		site_cut(*site, SPAN_INTERVAL);
	/* What has escaped stays so. */
	FOREACH(flags, counters->interval_flags, counters->plan->n_cells)
		*flags &= TALLY_ESCAPED | TALLY_MISSED_TASKS;
	return slice;
}

struct slice *counters_totals(const struct counters *counters)
{
	return gather(counters, SPAN_TOTAL, counters->total_flags);
}

void counters_reset(struct counters *counters)
{
	FOREACH(site, counters->sites, counters->n_sites) {
		site_cut(*site, SPAN_INTERVAL);
		site_cut(*site, SPAN_TOTAL);
	}
	for (size_t i = 0; i < counters->plan->n_cells; i++)
		counters->total_flags[i] = counters->interval_flags[i] = 0;
}

const struct part_labels *counters_labels(const struct counters *counters)
{
	return &counters->labels;
}

int counters_visit_sampled(const struct counters *counters, sampled_visitor *visit, void *userdata)
{
	const struct plan *plan = counters->plan;

	FOREACH(site, counters->sites, counters->n_sites) {
		for (size_t i = 0; i < plan->n_groups; i++) {
			const struct group *group = (*site)->tracks[i].group;
			if (!group || plan->groups[i].sample_period == 0)
				continue;

			int r = visit(userdata, plan->group_cells[i].cells[0], (*site)->label.cpu,
				      group_fd(group));
			if (r < 0)
				return r;
		}
	}
	return 0;
}

/* All that the meaning of the saved cells and descriptors depends on. */
static void describe_layout(const struct plan *plan, struct saved *layout)
{
	saved_put(layout, plan->n_cells);
	for (size_t i = 0; i < plan->n_groups; i++) {
		const struct group_spec *spec = &plan->groups[i];

		saved_put(layout, spec->kind);
		saved_put_bytes(layout, spec->codes, spec->n * sizeof(*spec->codes));
		FOREACH(cell, plan->group_cells[i].cells, spec->n)
			saved_put(layout, *cell);
	}
}

void counters_save(const struct counters *counters, struct saved *saved)
{
	SCOPED(saved) struct saved layout = { 0 };

	describe_layout(counters->plan, &layout);
	saved_put_bytes(saved, layout.bytes.data, layout.bytes.size);
	for (size_t i = 0; i < counters->plan->n_cells; i++) {
		saved_put(saved, counters->total_flags[i]);
		saved_put(saved, counters->interval_flags[i]);
	}
	saved_put(saved, counters->labels.n);
	FOREACH(label, counters->labels.items, counters->labels.n)
		part_label_save(label, saved);
	saved_put(saved, counters->n_sites);
	FOREACH(site, counters->sites, counters->n_sites)
		site_save(*site, saved);
}

static bool has_same_layout(const struct plan *plan, struct saved *saved)
{
	SCOPED(saved) struct saved layout = { 0 };

	describe_layout(plan, &layout);
	AUTO_FREE char *old = xcalloc(1, layout.bytes.size);
	saved_get_bytes(saved, old, layout.bytes.size);
	return !saved->failed && memcmp(old, layout.bytes.data, layout.bytes.size) == 0;
}

int counters_restore(const struct plan *plan, const struct target *target, struct saved *saved,
		     struct counters **ret_counters)
{
	if (!has_same_layout(plan, saved))
		return -EPROTO;

	struct counters *counters = counters_new(plan);
	for (size_t i = 0; i < plan->n_cells; i++) {
		counters->total_flags[i] = (unsigned)saved_get(saved);
		counters->interval_flags[i] = (unsigned)saved_get(saved);
	}
	for (size_t n = saved_get_count(saved); n > 0 && !saved->failed; n--)
		*PUSH(counters->labels.items, counters->labels.n) = part_label_restore(saved);
	for (size_t n = saved_get_count(saved); n > 0 && !saved->failed; n--) {
		struct site *site = site_restore(plan, place_on_cpu(target, NONE), saved);

		*PUSH(counters->sites, counters->n_sites) = site;
		saved->failed |= site->row > counters->labels.n;
	}
	if (saved->failed) {
		counters_free(counters);
		return -EPROTO;
	}
	counters->begun = true;
	*ret_counters = counters;
	return 0;
}
