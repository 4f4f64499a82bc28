#include "daemon/session/thread_batch.h"

#include "daemon/pmu/kernel.h"

#define OPEN_TRIES 20

struct candidate {
	struct roster_entry *entry;
	int task_fd;
	struct task_status status;
	int result; /* 0 while all is well */
};

struct candidates {
	struct candidate items[OPENING_MOST_THREADS];
	size_t n;
};

static void candidates_clear(struct candidates *candidates)
{
	FOREACH(candidate, candidates->items, candidates->n)
		close_fd(&candidate->task_fd);
}

size_t opening_capacity(const struct opening *opening)
{
	size_t cost = MAX(counters_thread_cost(opening->counters), 1);

	return MAX(MIN(OPENER_BATCH / cost, OPENING_MOST_THREADS), 1);
}

static int explain(const struct opening *opening, int code, struct error *err)
{
	return code == -ESRCH ? code : counters_explain(code, opening->target->title, err);
}

static int check(const struct opening *opening, struct candidate *candidate, struct error *err)
{
	int r = candidate->task_fd < 0 ? candidate->task_fd
				       : task_read_status(candidate->task_fd, &candidate->status);

	return r < 0 ? explain(opening, r, err)
		     : policy_check_task(&opening->peer, &candidate->status, err);
}

static int check_before(const struct opening *opening, struct candidate *candidate,
			struct error *err)
{
	struct target *target = opening->target;

	if (target->held_fd >= 0 && candidate->entry->task.tid == target->pid) {
		candidate->task_fd = steal_fd(&target->held_fd);
		return 0;
	}
	candidate->task_fd = task_open(candidate->entry->task);
	return check(opening, candidate, err);
}

static void add(const struct opening *opening, struct candidate *candidate, uint64_t before_ns,
		const int *opened)
{
	bool on_exec = opening->target->on_exec;

	candidate->result =
		counters_add_thread(opening->counters, candidate->entry->task,
				    on_exec ? "" : candidate->status.name, on_exec, opened);
	candidate->entry->before_ns = before_ns;
	candidate->entry->after_ns = kernel.now_ns();
}

static void open_together(struct opening *opening, struct candidates *candidates)
{
	struct open_request requests[OPENER_BATCH];
	size_t starts[OPENING_MOST_THREADS] = { 0 }, n = 0;
	int fds[OPENER_BATCH];

	for (size_t i = 0; i < candidates->n; i++) {
		starts[i] = n;
		if (candidates->items[i].result == 0)
			n += counters_request_thread(opening->counters,
						     candidates->items[i].entry->task.tid,
						     opening->target->on_exec, requests + n);
	}

	uint64_t before_ns = kernel.now_ns();
	bool takes_sentinel = opening->sentinel && n > 0 && n < OPENER_BATCH;
	if (takes_sentinel)
		requests[n] = sentinel_request(opening->target->pid);
	if (n > 0)
		kernel.open_events(requests, n + takes_sentinel, -1, fds);
	if (takes_sentinel)
		sentinel_adopt(STEAL(opening->sentinel), fds[n]);

	for (size_t i = 0; i < candidates->n; i++)
		if (candidates->items[i].result == 0)
			add(opening, &candidates->items[i], n > 0 ? before_ns : kernel.now_ns(),
			    n > 0 ? fds + starts[i] : NULL);
}

static int check_after(struct opening *opening, struct candidate *candidate, struct error *err)
{
	for (unsigned tries = 1; candidate->result == -EAGAIN && tries < OPEN_TRIES; tries++)
		add(opening, candidate, kernel.now_ns(), NULL);
	if (candidate->result < 0)
		return explain(opening, candidate->result, err);

	int r = check(opening, candidate, err);
	if (r < 0)
		counters_remove_thread(opening->counters, candidate->entry->task.tid);
	else if (candidate->status.n_threads > 1)
		opening->saw_siblings = true;
	return r;
}

/* Record what a check gave. Returns it only if it ends the attach. */
static int judge(const struct opening *opening, struct candidate *candidate, int result)
{
	struct roster_entry *entry = candidate->entry;

	candidate->result = result;
	entry->is_open = result == 0;
	entry->is_refused = result == -EACCES && entry->task.pid != opening->target->pid;
	return result == -ESRCH || entry->is_refused ? 0 : result;
}

int opening_run(struct opening *opening, const struct task_id *tasks, size_t n,
		struct roster_entry *ret_entries, struct error *err)
{
	SCOPED(candidates) struct candidates candidates = { 0 };
	int r = 0;

	for (size_t i = 0; r == 0 && i < n; i++) {
		struct candidate *candidate = &candidates.items[candidates.n++];

		ret_entries[i] = (struct roster_entry){ .task = tasks[i] };
		candidate->entry = &ret_entries[i];
		r = judge(opening, candidate, check_before(opening, candidate, err));
	}
	if (r == 0)
		open_together(opening, &candidates);
	FOREACH(candidate, candidates.items, candidates.n)
		if (r == 0 && candidate->entry->is_open)
			r = judge(opening, candidate, check_after(opening, candidate, err));
	return r;
}
