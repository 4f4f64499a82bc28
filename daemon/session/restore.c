/*
 * Saving a running session, and going on with it in another process. The kernel counts meanwhile,
 * and its counts never fall, so the first reading afterwards brings in all since the save.
 */
#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "daemon/pmu/kernel.h"
#include "daemon/session/state.h"

#define N_TIMES 10

/* The monotonic clock runs on until the machine restarts, which also empties systemd's store. */
#define TIMES(s)                                                                                   \
	{                                                                                          \
		&(s)->started_ns, &(s)->polled_ns, &(s)->cut_ns, &(s)->active_ns,                  \
			&(s)->active_at_cut_ns, &(s)->next_tick_ns, &(s)->next_patrol_ns,          \
			&(s)->next_rusage_ns, &(s)->stop_ns, &(s)->ticks                           \
	}

const char *session_obstacle_to_saving(const struct session *s)
{
	if (s->sampler || s->profiler)
		return "it takes samples";
	return s->each_exec || s->regions.n > 0 ? "it belongs to a running command" : NULL;
}

static void save_target(const struct target *target, struct saved *saved)
{
	saved_put(saved, target->kind);
	saved_put_text(saved, target->title);
	saved_put(saved, target->pid);
	saved_put_fd(saved, target->pidfd);
	saved_put_bytes(saved, &target->cpus, sizeof(target->cpus));
	saved_put(saved, target->all_cpus);
	saved_put_fd(saved, target->cgroup_fd);
	saved_put(saved, target->cgroup_id);
}

static struct target *restore_target(struct saved *saved)
{
	struct target *target = NEW(struct target);

	target->held.fd = -1;
	target->kind = saved_get(saved);
	target->title = xstrdup(saved_get_text(saved));
	target->pid = (pid_t)saved_get(saved);
	target->pidfd = saved_get_fd(saved);
	saved_get_bytes(saved, &target->cpus, sizeof(target->cpus));
	target->all_cpus = saved_get(saved);
	target->cgroup_fd = saved_get_fd(saved);
	target->cgroup_id = saved_get(saved);
	return target;
}

static void save_intervals(const struct interval_log *log, struct saved *saved)
{
	saved_put(saved, log->halvings);
	saved_put(saved, log->room);
	saved_put(saved, log->n);
	FOREACH(slice, log->slices, log->n) {
		saved_put(saved, (*slice)->n_rows);
		saved_put_bytes(saved, *slice, slice_bytes(*slice));
	}
}

static void restore_intervals(struct interval_log *log, size_t width, struct saved *saved)
{
	log->halvings = saved_get(saved);
	log->room = saved_get(saved);
	for (size_t n = saved_get_count(saved); n > 0 && !saved->failed; n--) {
		struct slice *slice = slice_new(width, saved_get_count(saved));

		saved_get_bytes(saved, slice, slice_bytes(slice));
		*PUSH(log->slices, log->n) = slice;
	}
}

void session_save(const struct session *s, struct saved *saved)
{
	const uint64_t *const times[N_TIMES] = TIMES(s);

	save_target(s->target, saved);
	saved_put(saved, s->descriptors);
	saved_put_text(saved, s->created_at);
	saved_put(saved, s->paused);
	FOREACH(time, &times[0], N_TIMES)
		saved_put(saved, **time);
	saved_put(saved, s->warnings.n);
	FOREACH(warning, s->warnings.items, s->warnings.n)
		saved_put_text(saved, *warning);
	saved_put_bytes(saved, &s->opened_cpus, sizeof(s->opened_cpus));
	saved_put_bytes(saved, &s->rusage, sizeof(s->rusage));
	save_intervals(&s->intervals, saved);
	saved_put_fd(saved, s->sentinel.fd);
	counters_save(s->counters, saved);
}

static int restore_fields(struct session *s, struct saved *saved, struct error *err)
{
	uint64_t *const times[N_TIMES] = TIMES(s);
	uint64_t descriptors = saved_get(saved);

	s->title = xstrdup(s->target->title);
	s->created_at = xstrdup(saved_get_text(saved));
	s->paused = saved_get(saved);
	FOREACH(time, &times[0], N_TIMES)
		**time = saved_get(saved);
	for (size_t n = saved_get_count(saved); n > 0; n--)
		strv_add(&s->warnings, saved_get_text(saved));
	saved_get_bytes(saved, &s->opened_cpus, sizeof(s->opened_cpus));
	saved_get_bytes(saved, &s->rusage, sizeof(s->rusage));
	restore_intervals(&s->intervals, s->plan->n_cells, saved);

	s->sentinel.fd = saved_get_fd(saved);
	int r = counters_restore(s->plan, s->target, saved, &s->counters);
	if (r < 0)
		return error_set(err, r, "its counters are not what this version would open");
	return quota_resize(s->account, MAX_DESCRIPTORS_PER_USER, &s->descriptors, descriptors,
			    err);
}

int session_restore(const struct start_spec *spec, const struct peer *peer, struct saved *saved,
		    interval_sink *sink, void *userdata, struct session **ret_session,
		    struct error *err)
{
	AUTO(session) struct session *s = session_allocate(spec, peer, sink, userdata);

	s->target = restore_target(saved);
	int r = session_make_plan(s, spec, peer, err);
	if (r == 0)
		r = restore_fields(s, saved, err);
	if (r < 0)
		return r;

	/* The sentinel needs a new ring, which fails if it has hung up meanwhile. */
	if (s->sentinel.fd >= 0) {
		sentinel_adopt(&s->sentinel, s->sentinel.fd);
		if (s->sentinel.fd < 0 &&
		    task_lives_undumpable((struct task_id){ s->target->pid, s->target->pid }))
			counters_flag(s->counters, NO_CELL, TALLY_ESCAPED);
	}
	s->next_drain_ns = NEVER;
	s->state = SESSION_RUNNING;
	if (target_has_ended(s->target) || kernel.now_ns() >= s->stop_ns)
		session_warn(
			s,
			"its end came while the daemon was restarting, so it lasted until the daemon was back");
	*ret_session = STEAL(s);
	return 0;
}
