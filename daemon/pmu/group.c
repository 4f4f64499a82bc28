#include "daemon/pmu/group.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/queue.h>

#include "common/base/alloc.h"
#include "common/base/cleanup.h"
#include "daemon/pmu/busy.h"
#include "daemon/pmu/kernel.h"

#define HASTY_TRIES 3
#define PATIENT_TRIES 100
#define BUCKETS 64

/* What only a group on a CPU needs: it is shared, and outlives the CPU going offline. */
struct cpu_state {
	LIST_ENTRY(cpu_state) link;
	struct group *group;
	struct group_spec spec;
	struct place place;             /* with a descriptor of its own for the cgroup */
	struct reading base[GROUP_MAX]; /* what earlier openings counted */
	uint64_t read_ns;               /* when it was last read; 0 if that went wrong */
	unsigned users, outages;
	bool away;
};

struct group {
	struct cpu_state *on_cpu;
	int fds[GROUP_MAX + 1];
	size_t n, n_fds;
	bool closes_slowly;
	struct reading readings[];
};

static LIST_HEAD(, cpu_state) cpu_groups[BUCKETS];

bool group_applies(const struct group_spec *spec, const struct place *place)
{
	return !spec->pmu || place->cpu < 0 || pmu_counts_on(spec->pmu, place->cpu, place->chosen);
}

/*
 * A CPU that goes offline freezes its counters for good, and breaks its groups apart. Reads still
 * succeed, but get shorter. So that this shows, a lone event is given a companion.
 */
static bool needs_companion(const struct group_spec *spec, const struct place *place)
{
	return place->tid < 0 && spec->n == 1 && !(spec->pmu && spec->pmu->is_uncore);
}

size_t group_cost(const struct group_spec *spec, const struct place *place)
{
	if (spec->kind == GROUP_BUSY || !group_applies(spec, place))
		return 0;
	return spec->n + needs_companion(spec, place) + (place->cgroup_fd >= 0);
}

static size_t write_requests(const struct group_spec *spec, const struct place *place,
			     struct open_request *requests)
{
	size_t n = spec->n + needs_companion(spec, place);
	uint64_t mode = (place->tid >= 0 && spec->kind == GROUP_EVENTS ? OPEN_INHERIT : 0) |
			(place->on_exec ? OPEN_ON_EXEC : 0) |
			(spec->times_samples ? OPEN_TIMED : 0) |
			(place->cgroup_fd >= 0 ? OPEN_CGROUP : 0);

	for (size_t i = 0; i < n; i++)
		requests[i] = (struct open_request){
			.code = i < spec->n ? spec->codes[i] : DUMMY_EVENT,
			.sample_period = i < spec->n ? spec->sample_period : 0,
			.pid = place->tid,
			.cpu = place->cpu,
			.mode = mode | (i > 0 ? OPEN_MEMBER : 0),
		};
	return n;
}

static struct group *group_new(const struct group_spec *spec)
{
	struct group *group = xcalloc(1, sizeof(*group) + spec->n * sizeof(struct reading));

	group->n = spec->n;
	FOREACH(code, spec->codes, spec->n)
		group->closes_slowly |= code->type == PERF_TYPE_TRACEPOINT;
	return group;
}

static void close_fds(struct group *group)
{
	FOREACH(fd, group->fds, group->n_fds)
		if (*fd >= 0)
			kernel.close(*fd, group->closes_slowly);
	group->n_fds = 0;
}

void group_close(struct group *group)
{
	if (!group || (group->on_cpu && --group->on_cpu->users > 0))
		return;
	if (group->on_cpu) {
		LIST_REMOVE(group->on_cpu, link);
		close_fd(&group->on_cpu->place.cgroup_fd);
		free(group->on_cpu);
	}
	close_fds(group);
	free(group);
}

/* Check what the opener gave, and start the group: its members only count once it is whole. */
static int start(struct group *group, const struct place *place)
{
	int r = MIN(group->fds[0], 0);

	if (r < 0)
		return r;
	for (size_t i = 1; r == 0 && i < group->n_fds; i++)
		r = MIN(group->fds[i], 0);
	if (r == 0 && !place->on_exec)
		r = kernel.ioctl(group->fds[0], PERF_EVENT_IOC_ENABLE, 0);
	/* Since its leader was opened, the thread has started another, or has exited. */
	return place->tid >= 0 && (r == -EINVAL || r == -ENODEV) ? -EAGAIN : r;
}

static int open_on_cpu(struct group *group)
{
	const struct cpu_state *state = group->on_cpu;
	struct open_request requests[GROUP_MAX + 1];

	group->n_fds = write_requests(&state->spec, &state->place, requests);
	kernel.open_events(requests, group->n_fds, state->place.cgroup_fd, group->fds);
	int r = start(group, &state->place);
	if (r < 0)
		close_fds(group);
	return r;
}

static bool can_share(const struct cpu_state *state, const struct group_spec *spec,
		      const struct place *place)
{
	return state->place.cpu == place->cpu && state->place.cgroup_id == place->cgroup_id &&
	       state->spec.kind == spec->kind && state->spec.n == spec->n &&
	       state->spec.sample_period == 0 && spec->sample_period == 0 &&
	       memcmp(state->spec.codes, spec->codes, spec->n * sizeof(*spec->codes)) == 0;
}

/* Make the group one that others may share. */
static int list_on_cpu(struct group *group, const struct group_spec *spec,
		       const struct place *place)
{
	struct cpu_state *state = NEW(struct cpu_state);

	*state = (struct cpu_state){ .group = group, .spec = *spec, .place = *place, .users = 1 };
	state->place.chosen = NULL;
	group->on_cpu = state;
	LIST_INSERT_HEAD(&cpu_groups[place->cpu % BUCKETS], state, link);
	if (place->cgroup_fd < 0)
		return 0;
	state->place.cgroup_fd = fcntl(place->cgroup_fd, F_DUPFD_CLOEXEC, 0);
	return state->place.cgroup_fd < 0 ? -errno : 0;
}

static int share_or_open(const struct group_spec *spec, const struct place *place,
			 struct group **ret_group)
{
	struct cpu_state *state;

	LIST_FOREACH(state, &cpu_groups[place->cpu % BUCKETS], link) {
		if (can_share(state, spec, place)) {
			state->users++;
			*ret_group = state->group;
			return 0;
		}
	}

	*ret_group = group_new(spec);
	int r = list_on_cpu(*ret_group, spec, place);
	return r < 0 || spec->kind == GROUP_BUSY ? r : open_on_cpu(*ret_group);
}

size_t groups_request(const struct group_spec *specs, size_t n, const struct place *place,
		      struct open_request *ret_requests)
{
	size_t n_requests = 0;

	FOREACH(spec, specs, n) {
		if (!group_applies(spec, place))
			continue;
		assert(n_requests + spec->n <= OPENER_BATCH);
		n_requests += write_requests(spec, place, ret_requests + n_requests);
	}
	return n_requests;
}

static int open_batch(const struct group_spec *specs, size_t n, const struct place *place,
		      struct group **groups)
{
	struct open_request requests[OPENER_BATCH];
	int fds[OPENER_BATCH], r = 0;
	const int *next = place->opened ?: fds;

	size_t n_requests = place->opened ? 0 : groups_request(specs, n, place, requests);
	if (n_requests > 0)
		kernel.open_events(requests, n_requests, -1, fds);

	for (size_t i = 0; i < n; i++) {
		if (!group_applies(&specs[i], place))
			continue;
		groups[i] = group_new(&specs[i]);
		groups[i]->n_fds = specs[i].n;
		memcpy(groups[i]->fds, next, specs[i].n * sizeof(*next));
		next += specs[i].n;
		if (r == 0)
			r = start(groups[i], place);
		/* A thread that inherited half of a group makes the group unreadable. */
		if (r == 0 && !place->on_exec && groups[i]->n > 1 &&
		    group_read(groups[i], false) != GROUP_FRESH)
			r = -EAGAIN;
	}
	return r;
}

/* In few batches, so that few threads are born between the first group and the last. */
static int open_on_thread(const struct group_spec *specs, size_t n, const struct place *place,
			  struct group **groups)
{
	int r = 0;

	for (size_t first = 0, end = 0; r == 0 && first < n; first = end) {
		for (size_t cost = 0; end < n && cost + specs[end].n <= OPENER_BATCH; end++)
			cost += specs[end].n;
		r = open_batch(specs + first, end - first, place, groups + first);
	}
	return r;
}

int groups_open(const struct group_spec *specs, size_t n, const struct place *place,
		struct group **ret_groups)
{
	int r = 0;

	for (size_t i = 0; i < n; i++)
		ret_groups[i] = NULL;
	if (place->tid >= 0)
		r = open_on_thread(specs, n, place, ret_groups);
	for (size_t i = 0; place->tid < 0 && r == 0 && i < n; i++)
		if (group_applies(&specs[i], place))
			r = share_or_open(&specs[i], place, &ret_groups[i]);

	for (size_t i = 0; r < 0 && i < n; i++)
		group_close(STEAL(ret_groups[i]));
	return r;
}

/* -ECHILD while an inheriting thread is half way through exiting; -ENODEV if the group broke up. */
static int fetch(struct group *group)
{
	struct {
		uint64_t n, enabled_ns, running_ns, counts[GROUP_MAX + 1];
	} data;

	ssize_t size = kernel.read(group->fds[0], &data, sizeof(data));
	if (size < 0)
		return (int)size;
	if (size == 0 || data.n != group->n_fds)
		return -ENODEV;

	for (size_t i = 0; i < group->n; i++) {
		struct reading reading = { data.counts[i], data.enabled_ns, data.running_ns };

		if (group->on_cpu)
			reading_add(&reading, &group->on_cpu->base[i]);
		/* The kernel may miss a thread for a moment while it folds its counts into ours. */
		reading = reading_since(&reading, &group->readings[i]);
		reading_add(&group->readings[i], &reading);
	}
	return 0;
}

static int fetch_busy(struct group *group)
{
	uint64_t now_ns = kernel.now_ns();

	group->readings[0].enabled_ns = group->readings[0].running_ns = now_ns;
	return busy_read(group->on_cpu->place.cpu, &group->readings[0].count);
}

static enum group_state read_on_cpu(struct group *group)
{
	struct cpu_state *state = group->on_cpu;
	bool is_busy = state->spec.kind == GROUP_BUSY;

	state->read_ns = 0;
	if (is_busy || !state->away) {
		uint64_t now_ns = kernel.now_ns();
		int r = is_busy ? fetch_busy(group) : fetch(group);

		if (r != -ENODEV) {
			state->away = false;
			state->read_ns = r < 0 ? 0 : now_ns;
			return r < 0 ? GROUP_STALE : GROUP_FRESH;
		}
		state->away = true;
		memcpy(state->base, group->readings, group->n * sizeof(*state->base));
	}

	state->outages++;
	/* A sampled group would need its ring again, so it stays away. */
	if (!is_busy && state->spec.sample_period == 0) {
		close_fds(group);
		state->away = open_on_cpu(group) < 0;
	}
	return GROUP_AWAY;
}

enum group_state group_read(struct group *group, bool patient)
{
	if (group->on_cpu)
		return read_on_cpu(group);

	for (unsigned tries = 1; fetch(group) < 0; tries++) {
		if (tries == (patient ? PATIENT_TRIES : HASTY_TRIES))
			return GROUP_STALE;
		if (tries >= HASTY_TRIES)
			kernel.yield();
	}
	return GROUP_FRESH;
}

struct rest group_rest(const struct group *group)
{
	if (group->n < 2)
		return (struct rest){ 0 };
	return (struct rest){ true, group->fds[1], group->readings[0].running_ns };
}

/* A member has its leader's times, and reading it takes 0.6 of what a group of four takes. */
bool rest_goes_on(const struct rest *rest)
{
	struct {
		uint64_t count, enabled_ns, running_ns;
	} data;

	return rest->has_begun && kernel.read(rest->fd, &data, sizeof(data)) == sizeof(data) &&
	       data.running_ns == rest->running_ns;
}

uint64_t group_read_ns(const struct group *group)
{
	return group->on_cpu ? group->on_cpu->read_ns : 0;
}

const struct reading *group_readings(const struct group *group)
{
	return group->readings;
}

unsigned group_outages(const struct group *group)
{
	return group->on_cpu ? group->on_cpu->outages : 0;
}

int group_fd(const struct group *group)
{
	return group->n_fds > 0 ? group->fds[0] : -1;
}

void group_save(const struct group *group, struct saved *saved)
{
	const struct cpu_state *state = group->on_cpu;

	saved_put(saved, group->n_fds);
	FOREACH(fd, group->fds, group->n_fds)
		saved_put_fd(saved, *fd);
	FOREACH(reading, group->readings, group->n)
		saved_put_reading(saved, reading);
	if (!state)
		return;
	FOREACH(base, state->base, group->n)
		saved_put_reading(saved, base);
	saved_put(saved, state->away);
	saved_put(saved, state->outages);
	saved->reopenings += state->outages;
}

struct group *group_restore(const struct group_spec *spec, const struct place *place,
			    struct saved *saved)
{
	struct group *group = group_new(spec);
	size_t n_fds = saved_get_count(saved);

	saved->failed |= n_fds > ARRAY_SIZE(group->fds);
	while (!saved->failed && group->n_fds < n_fds)
		group->fds[group->n_fds++] = saved_get_fd(saved);
	FOREACH(reading, group->readings, group->n)
		*reading = saved_get_reading(saved);
	if (place->tid >= 0)
		return group;

	saved->failed |= list_on_cpu(group, spec, place) < 0;
	FOREACH(base, group->on_cpu->base, group->n)
		*base = saved_get_reading(saved);
	group->on_cpu->away = saved_get(saved);
	group->on_cpu->outages = (unsigned)saved_get(saved);
	return group;
}
