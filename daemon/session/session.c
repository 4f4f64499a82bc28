#include "daemon/session/session.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "daemon/pmu/kernel.h"
#include "daemon/policy/machine.h"
#include "daemon/session/render.h"
#include "daemon/session/state.h"

#define DRAIN_EVERY_NS (10 * NS_PER_MS)
/* CPUs come and go, and cgroups are removed, without any descriptor telling. */
#define PATROL_EVERY_NS NS_PER_S
#define RUSAGE_EVERY_NS NS_PER_S /* nothing can be read of a process once it is reaped */
#define MANY_SESSIONS 16
#define TICK_GRID_DIVISOR 50
#define COARSEST_TICK_GRID_NS (2 * NS_PER_MS)
#define CPUS_PER_SLICE 8
#define TEXT_PER_VALUE 256
#define HISTORY_BYTES_PER_VALUE 8
#define TARGET_DESCRIPTORS 2 /* the pidfd and the sentinel, or the cgroup */

static int check_limits(const struct start_spec *spec, struct error *err)
{
	const uint64_t *limits = settings.numbers;

	if (spec->interval_ns > 0 && spec->interval_ns < limits[MIN_INTERVAL])
		return settings_refuse(MIN_INTERVAL, spec->interval_ns, limits[MIN_INTERVAL], err);
	if (spec->lease_seconds * NS_PER_S > limits[MAX_LEASE])
		return settings_refuse(MAX_LEASE, spec->lease_seconds * NS_PER_S, limits[MAX_LEASE],
				       err);
	return 0;
}

/* What the whole, or one part, comes to in a reply. Long texts count as further values. */
static uint64_t count_values(const struct plan_metric *metrics, size_t n)
{
	uint64_t values = n, text = 0;

	FOREACH(metric, metrics, n) {
		values += count_values(metric->inputs.items, metric->inputs.n);
		text += strlen(metric->name) + strlen(metric->formula_text ?: "") +
			strlen(metric->reason ?: "") + strlen(metric->unit ?: "");
	}
	return values + text / TEXT_PER_VALUE;
}

/* Each Read and each tick renders a row of values for each part, while every other call waits. */
static int check_values(const struct session *s, uint64_t n_rows, struct error *err)
{
	uint64_t needed = n_rows * s->values_per_row, limit = settings.numbers[MAX_SESSION_VALUES];

	return needed > limit ? settings_refuse(MAX_SESSION_VALUES, needed, limit, err) : 0;
}

int session_make_plan(struct session *s, const struct start_spec *spec, const struct peer *peer,
		      struct error *err)
{
	SCOPED(strv) struct strv metrics = { 0 };
	SCOPED(strv) struct strv optional = { 0 };
	struct start_spec counted = *spec;

	if (s->target->kind == TARGET_PROCESS && !spec->target.on_exec && !spec->target.each_exec) {
		rusage_select(&s->rusage, spec, &metrics, &optional);
		counted.metrics = metrics;
		counted.optional_metrics = optional;
	}
	/* The period is then that of the profiler, which has events of its own. */
	if (spec->by_process || spec->by_function)
		counted.sample_period = 0;
	int r = plan_new(&counted, s->target->kind, peer, &s->plan, err);
	if (r == 0)
		s->values_per_row = count_values(s->plan->metrics, s->plan->n_metrics);
	return r;
}

static int prepare(struct session *s, const struct start_spec *spec, const struct peer *peer,
		   int pidfd, struct error *err)
{
	int r = check_limits(spec, err);
	if (r == 0)
		r = quota_resize(s->account, MAX_DESCRIPTORS_PER_USER, &s->descriptors,
				 TARGET_DESCRIPTORS, err);
	if (r == 0)
		r = target_open(&spec->target, peer, pidfd, &s->target, err);
	if (r == 0)
		r = session_make_plan(s, spec, peer, err);
	if (r == 0)
		r = profiler_new(spec, s->plan, s->target, peer, s->account, &s->profiler,
				 &s->warnings, err);
	if (r < 0)
		return r;

	s->title = xstrdup(s->target->title);
	strv_extend(&s->warnings, &s->plan->warnings);
	s->counters = counters_new(s->plan);
	if (s->target->kind == TARGET_PROCESS) {
		s->attach = attach_new(s->target, peer, s->counters, &s->sentinel, s->account,
				       &s->descriptors);
		attach_set_profiler(s->attach, s->profiler);
		return 0;
	}

	uint64_t needed = s->descriptors;
	for (int cpu = -1; (cpu = cpulist_next(&s->target->cpus, cpu)) >= 0;)
		needed += counters_cpu_cost(s->counters, s->target, cpu);
	return quota_resize(s->account, MAX_DESCRIPTORS_PER_USER, &s->descriptors, needed, err);
}

struct session *session_allocate(const struct start_spec *spec, const struct peer *peer,
				 interval_sink *sink, void *userdata)
{
	struct session *s = NEW(struct session);

	*s = (struct session){
		.account = account_of(peer->uid),
		.sink = sink,
		.userdata = userdata,
		.user_only = spec->user_only,
		.sends_samples = spec->send_samples,
		.each_exec = spec->target.each_exec,
		.paused = spec->paused,
		.interval_ns = spec->interval_ns,
		.duration_ns = spec->duration_ns,
		.sentinel = { .fd = -1 },
		.expire_ns = NEVER,
	};
	dict_extend(&s->tags, &spec->tags);
	return s;
}

int session_new(const struct start_spec *spec, const struct peer *peer, int pidfd,
		interval_sink *sink, void *userdata, struct session **ret_session,
		struct error *err)
{
	AUTO(session) struct session *s = session_allocate(spec, peer, sink, userdata);

	int r = prepare(s, spec, peer, pidfd, err);
	if (r == 0)
		*ret_session = STEAL(s);
	return r;
}

static void release_kernel(struct session *s)
{
	if (s->sampler)
		sampler_stop(s->sampler);
	sentinel_close(&s->sentinel);
	attach_free(STEAL(s->attach));
	profiler_stop(s->profiler);
	counters_free(STEAL(s->counters));
	target_free(STEAL(s->target));
	quota_resize(s->account, MAX_DESCRIPTORS_PER_USER, &s->descriptors, 0, NULL);
}

void session_free(struct session *s)
{
	if (!s)
		return;
	release_kernel(s);
	sampler_free(s->sampler);
	profiler_free(s->profiler);
	regions_clear(&s->regions);
	interval_log_clear(&s->intervals);
	slice_free(s->totals);
	free(s->labels.items);
	plan_free(s->plan);
	strv_clear(&s->warnings);
	dict_clear(&s->tags);
	free(s->title);
	free(s->created_at);
	free(s);
}

/* Returns 1 while there are more. */
static int open_some_cpus(struct session *s, struct error *err)
{
	unsigned opened = 0;

	for (int cpu = -1; (cpu = cpulist_next(&s->target->cpus, cpu)) >= 0;) {
		if (cpulist_has(&s->opened_cpus, cpu))
			continue;
		if (opened++ == CPUS_PER_SLICE)
			return 1;

		int r = counters_add_cpu(s->counters, s->target, cpu);
		if (r == -ENOENT && s->target->kind == TARGET_CGROUP) {
			error_fill(err, ERROR_NO_SUCH_TARGET, "",
				   "cannot count %s: it has no perf_event controller", s->title);
			return error_advise(
				err, r,
				"it must not be mounted as cgroup version 1; without systemd, write +pids to the root cgroup's cgroup.subtree_control");
		}
		if (r < 0)
			return counters_explain(r, s->title, err);
		cpulist_add(&s->opened_cpus, cpu);
	}
	return 0;
}

static uint64_t later(uint64_t now_ns, uint64_t delay_ns)
{
	return delay_ns > 0 ? now_ns + delay_ns : NEVER;
}

static int begin(struct session *s, struct error *err)
{
	if (s->attach) {
		if (attach_report_missed(s->attach, &s->warnings))
			counters_flag(s->counters, NO_CELL, TALLY_MISSED_TASKS);
		attach_free(STEAL(s->attach));
		if (s->plan->n_cells > 0 && s->sentinel.fd < 0)
			sentinel_open(&s->sentinel, s->target->pid);
	}
	int r = s->plan->sample_period > 0 ? sampler_new(s->plan, s->counters, s->account,
							 s->sends_samples, &s->sampler, err)
					   : profiler_begin(s->profiler, err);
	if (r < 0)
		return r;

	/* As at every later reading, the time is taken first. */
	uint64_t now_ns = s->started_ns = s->polled_ns = s->cut_ns = kernel.now_ns();
	counters_begin(s->counters);
	r = check_values(s, 1 + session_labels(s)->n, err);
	if (r < 0)
		return r;

	rusage_begin(&s->rusage, s->target->pid);
	s->next_rusage_ns = later(now_ns, s->rusage.total.wanted ? RUSAGE_EVERY_NS : 0);
	s->created_at = clock_format(clock_realtime_ns());
	s->next_tick_ns = later(now_ns, s->interval_ns);
	s->stop_ns = later(now_ns, s->duration_ns);
	s->next_drain_ns = later(now_ns, s->sampler || s->profiler ? DRAIN_EVERY_NS : 0);
	bool patrols = s->target->kind != TARGET_PROCESS || s->plan->needs_regular_reads;
	s->next_patrol_ns = later(now_ns, patrols ? PATROL_EVERY_NS : 0);
	s->state = SESSION_RUNNING;
	return 0;
}

static void drain(struct session *s)
{
	if (!s->sampler && !s->profiler)
		return;
	if (s->sampler)
		sampler_drain(s->sampler, !s->paused, s->started_ns);
	profiler_drain(s->profiler, !s->paused);
	s->next_drain_ns = kernel.now_ns() + DRAIN_EVERY_NS;
}

/* A pause disables no counter, since others may share it: what it counts meanwhile is dropped. */
static void take_reading(struct session *s, enum poll_mode mode, uint64_t now_ns)
{
	counters_poll(s->counters, s->paused ? POLL_DISCARD : mode);
	drain(s);
	if (mode == POLL_FINAL || s->rusage.interval.wanted)
		rusage_poll(&s->rusage, s->target->pid, !s->paused);
	if (!s->paused)
		s->active_ns += now_ns - s->polled_ns;
	s->polled_ns = now_ns;
}

/*
 * Reading a CPU interrupts it. So a reading that another session has taken since ours fell due
 * serves us too, under the time at which it was taken.
 */
static void take_due_reading(struct session *s, uint64_t due_ns)
{
	uint64_t read_ns = counters_read_ns(s->counters);

	if (!s->paused && read_ns >= MAX(due_ns, s->polled_ns))
		take_reading(s, POLL_SHARED, read_ns);
	else
		take_reading(s, POLL_COUNT, kernel.now_ns());
}

static void cut_interval(struct session *s)
{
	AUTO(slice) struct slice *interval = counters_cut(s->counters);

	interval->start_ns = s->cut_ns - s->started_ns;
	interval->end_ns = s->polled_ns - s->started_ns;
	interval->active_ns = s->active_ns - s->active_at_cut_ns;
	interval->ticks = MAX(s->ticks, 1);
	if (s->sampler)
		sampler_cut(s->sampler, interval);
	s->cut_ns = s->polled_ns;
	s->active_at_cut_ns = s->active_ns;
	s->ticks = 0;

	/* Many values can come of few cells, and storing the intervals renders them all. */
	uint64_t bytes = MAX(slice_bytes(interval),
			     HISTORY_BYTES_PER_VALUE * s->values_per_row * interval->n_rows);
	interval_log_add(&s->intervals, interval, settings.numbers[MAX_HISTORY_SIZE] / bytes);
	s->sink(s->userdata, interval);
}

/* Deadlines are absolute, so lateness does not add up. Ticks that were missed are merged. */
static void pass_ticks(struct session *s, uint64_t now_ns)
{
	uint64_t passed = (now_ns - s->next_tick_ns) / s->interval_ns + 1;

	s->ticks += passed;
	s->next_tick_ns += passed * s->interval_ns;
}

static void adopt_new_cpus(struct session *s)
{
	struct cpulist online;
	struct error ignored;

	if (!s->target->all_cpus || cpus_read("online", &online) < 0)
		return;
	for (int cpu = -1; (cpu = cpulist_next(&online, cpu)) >= 0;) {
		if (cpulist_has(&s->opened_cpus, cpu))
			continue;
		pmus_refresh_masks();

		uint64_t had = s->descriptors,
			 needed = had + counters_cpu_cost(s->counters, s->target, cpu);
		if (!s->sampler &&
		    quota_resize(s->account, MAX_DESCRIPTORS_PER_USER, &s->descriptors, needed,
				 &ignored) == 0 &&
		    counters_add_cpu(s->counters, s->target, cpu) == 0) {
			cpulist_add(&s->opened_cpus, cpu);
			continue;
		}
		quota_resize(s->account, MAX_DESCRIPTORS_PER_USER, &s->descriptors, had, NULL);
		counters_flag(s->counters, NO_CELL, TALLY_CPU_AWAY);
	}
}

static void run_due(struct session *s, uint64_t now_ns)
{
	bool ticks = now_ns >= s->next_tick_ns, patrols = now_ns >= s->next_patrol_ns;

	if (ticks) {
		pass_ticks(s, now_ns);
		ticks = quota_may_tick(s->account, now_ns);
	}
	if (patrols) {
		s->next_patrol_ns +=
			((now_ns - s->next_patrol_ns) / PATROL_EVERY_NS + 1) * PATROL_EVERY_NS;
		adopt_new_cpus(s);
	}
	if (ticks)
		take_due_reading(s, s->next_tick_ns - s->interval_ns);
	else if (patrols)
		take_due_reading(s, s->next_patrol_ns - PATROL_EVERY_NS);
	else if (now_ns >= s->next_drain_ns)
		drain(s);
	if (ticks)
		cut_interval(s);
	if (now_ns >= s->next_rusage_ns) {
		s->next_rusage_ns = now_ns + RUSAGE_EVERY_NS;
		rusage_poll(&s->rusage, s->target->pid, !s->paused);
	}
	quota_count_tick(s->account, now_ns, kernel.now_ns());
}

int session_tick(struct session *s, struct error *err)
{
	if (s->state == SESSION_OPENING) {
		int r = s->attach ? attach_step(s->attach, &s->next_step_ns, err)
				  : open_some_cpus(s, err);
		return r == 0 ? begin(s, err) : MIN(r, 0);
	}
	if (s->state != SESSION_RUNNING)
		return 0;

	uint64_t now_ns = kernel.now_ns();
	if (now_ns >= MIN(s->stop_ns, s->expire_ns))
		session_end(s, s->stop_ns <= s->expire_ns ? END_STOPPED : END_EXPIRED);
	else if (now_ns >= s->next_patrol_ns && target_has_ended(s->target))
		session_end(s, END_EXITED);
	else
		run_due(s, now_ns);
	return 0;
}

/* When there are many sessions, their ticks wait for a common grid, and share wake-ups. */
static uint64_t on_grid(const struct session *s, uint64_t due_ns)
{
	uint64_t grid_ns = MIN(s->interval_ns / TICK_GRID_DIVISOR, COARSEST_TICK_GRID_NS);

	if (grid_ns == 0 || quota_in_use(MAX_SESSIONS_PER_USER) < MANY_SESSIONS)
		return due_ns;
	return roundup(due_ns, grid_ns);
}

uint64_t session_deadline(const struct session *s)
{
	if (s->state != SESSION_RUNNING)
		return s->state == SESSION_OPENING ? s->next_step_ns : NEVER;

	uint64_t reading_ns = on_grid(s, MIN(s->next_tick_ns, s->next_patrol_ns)),
		 end_ns = MIN(s->stop_ns, s->expire_ns);
	uint64_t chore_ns = MIN(s->next_drain_ns, s->next_rusage_ns);
	return MIN(reading_ns, MIN(chore_ns, end_ns));
}

void session_watched_fds(const struct session *s, int ret_fds[SESSION_WATCHED_FDS])
{
	ret_fds[0] = s->state == SESSION_RUNNING ? s->target->pidfd : -1;
	ret_fds[1] = s->sentinel.fd;
}

void session_notice(struct session *s)
{
	if (s->state != SESSION_RUNNING)
		return;
	if (target_has_ended(s->target))
		session_end(s, END_EXITED);
	else if (sentinel_check(&s->sentinel, s->target->pid))
		counters_flag(s->counters, NO_CELL, TALLY_ESCAPED);
}

void session_refresh(struct session *s)
{
	if (s->state == SESSION_RUNNING)
		take_reading(s, POLL_FINAL, kernel.now_ns());
}

void session_set_paused(struct session *s, bool paused)
{
	if (s->state != SESSION_RUNNING || s->paused == paused)
		return;
	take_reading(s, POLL_FINAL, kernel.now_ns());
	s->paused = paused;
}

int session_mark(struct session *s, const char *region, bool is_end, struct error *err)
{
	int r = is_end ? 0 : check_values(s, 2 + session_labels(s)->n + s->regions.n, err);
	if (r < 0)
		return r;

	take_reading(s, POLL_FINAL, kernel.now_ns());
	AUTO(slice) struct slice *totals = counters_totals(s->counters);

	totals->active_ns = s->active_ns;
	return regions_mark(&s->regions, s->plan, region, is_end, totals, err);
}

void session_next_run(struct session *s)
{
	if (s->state != SESSION_RUNNING || !s->each_exec)
		return;
	counters_reset(s->counters);
	regions_clear(&s->regions);
	s->active_ns = s->active_at_cut_ns = 0;
}

void session_warn(struct session *s, const char *warning)
{
	strv_add_once(&s->warnings, "%s", warning);
}

void session_expire_at(struct session *s, uint64_t time_ns)
{
	s->expire_ns = time_ns;
}

void session_flush(struct session *s)
{
	take_reading(s, POLL_FINAL, kernel.now_ns());
	if (s->interval_ns > 0) {
		uint64_t until_ns = MIN(s->polled_ns, s->stop_ns);

		if (until_ns >= s->next_tick_ns)
			pass_ticks(s, until_ns);
		cut_interval(s);
	}
}

void session_end(struct session *s, enum run_end end)
{
	if (s->state != SESSION_RUNNING)
		return;
	if (target_has_ended(s->target))
		end = END_EXITED;
	else if (sentinel_check(&s->sentinel, s->target->pid))
		counters_flag(s->counters, NO_CELL, TALLY_ESCAPED);

	session_flush(s);
	if (s->sampler && sampler_has_unreported_loss(s->sampler))
		strv_add_once(
			&s->warnings,
			"a sampling ring was full at the end, so more samples may be lost than are reported; use a longer sample period");

	const struct part_labels *labels = counters_labels(s->counters);
	s->labels =
		(struct part_labels){ xmemdup(labels->items, labels->n * sizeof(*labels->items)),
				      labels->n };
	s->totals = counters_totals(s->counters);
	s->end = end;
	s->state = SESSION_ENDED;
	release_kernel(s);
}

struct result *session_result(const struct session *s)
{
	AUTO(slice)
	struct slice *totals = s->totals ? slice_copy(s->totals) : counters_totals(s->counters);
	struct result *result = NEW(struct result);

	*result = (struct result){
		.origin = ORIGIN_DAEMON,
		.created_at = xstrdup(s->created_at),
		.host = machine_describe(),
		.user_only = s->user_only,
	};
	dict_extend(&result->tags, &s->tags);
	strv_extend(&result->warnings, &s->warnings);

	struct run *run = variant_add_run(result_add_variant(result, s->title),
					  s->state == SESSION_ENDED ? s->end : END_RUNNING);
	run->started_at = xstrdup(s->created_at);
	totals->active_ns = s->active_ns;
	render_totals(s->plan, session_labels(s), totals,
		      s->sampler ? sampler_totals(s->sampler) : NULL, run, &result->warnings);
	rusage_render(&s->rusage.total, &run->metrics);
	profiler_render(s->profiler, run, &result->warnings);
	regions_render(&s->regions, s->plan, totals, s->state == SESSION_ENDED || s->each_exec, run,
		       &result->warnings);
	return result;
}

void session_add_intervals(const struct session *s, struct result *result)
{
	const struct part_labels *labels = session_labels(s);

	if (check_values(s, s->intervals.n * (1 + labels->n), &(struct error){ 0 }) < 0) {
		strv_add(
			&result->warnings,
			"its intervals so far are more than MaxSessionValues= allows in one reply; perfmonctl watch prints them");
		return;
	}
	FOREACH(slice, s->intervals.slices, s->intervals.n)
		render_interval(s->plan, labels, *slice,
				run_add_interval(&result->variants[0].runs[0], 0, 0));
}

enum session_state session_state(const struct session *s)
{
	return s->state;
}

const char *session_title(const struct session *s)
{
	return s->title;
}

void session_describe(const struct session *s, struct entry *into)
{
	into->created_at = xstrdup(s->created_at);
	into->title = xstrdup(s->title);
	into->state = xstrdup(s->state == SESSION_ENDED ? "ended"
			      : s->paused               ? "paused"
							: "running");
	dict_extend(&into->tags, &s->tags);
	FOREACH(metric, s->plan->metrics, s->plan->n_metrics)
		strv_add(&into->metrics, metric->name);
	rusage_add_names(&s->rusage.total, &into->metrics);
}

bool session_is_paused(const struct session *s)
{
	return s->paused;
}

bool session_is_user_only(const struct session *s)
{
	return s->user_only;
}

bool session_has_intervals(const struct session *s)
{
	return s->interval_ns > 0;
}

const struct profiler *session_profiler(const struct session *s)
{
	return s->profiler;
}

struct plan *session_plan(const struct session *s)
{
	return s->plan;
}

const struct part_labels *session_labels(const struct session *s)
{
	return s->counters ? counters_labels(s->counters) : &s->labels;
}

struct interval_log *session_interval_log(struct session *s)
{
	return &s->intervals;
}

size_t session_bytes(const struct session *s)
{
	size_t bytes = sizeof(*s) + plan_bytes(s->plan) + s->labels.n * sizeof(struct part_label) +
		       regions_bytes(&s->regions) + profiler_bytes(s->profiler) +
		       (s->totals ? slice_bytes(s->totals) : 0);

	for (size_t i = 0; s->sampler && i < s->plan->n_events; i++)
		bytes += sampler_totals(s->sampler)[i].histogram.n * sizeof(struct bin);
	return bytes;
}
