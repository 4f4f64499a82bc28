#include "daemon/session/thread_batch.h"

#include "common/base/cleanup.h"
#include "daemon/pmu/kernel.h"

#define OPEN_TRIES 20

struct candidate {
	struct attach_log_entry *entry;
	struct task_file file;
	struct task_status status;
	int result; /* 0 while all is well */
};

struct candidates {
	struct candidate items[THREAD_BATCH_MOST_THREADS];
	size_t n;
};

static void candidates_clear(struct candidates *candidates)
{
	FOREACH(candidate, candidates->items, candidates->n)
		task_file_clear(&candidate->file);
}

size_t thread_batch_cost(const struct thread_batch *batch)
{
	return counters_thread_cost(batch->counters) + profiler_thread_cost(batch->profiler);
}

void thread_batch_close(const struct thread_batch *batch, pid_t tid)
{
	counters_remove_thread(batch->counters, tid);
	profiler_remove_thread(batch->profiler, tid);
}

size_t thread_batch_capacity(const struct thread_batch *batch)
{
	size_t cost = MAX(thread_batch_cost(batch), 1);

	return MAX(MIN(OPENER_BATCH / cost, THREAD_BATCH_MOST_THREADS), 1);
}

static int explain(const struct thread_batch *batch, int code, struct error *err)
{
	return code == -ESRCH ? code : counters_explain(code, batch->target->title, err);
}

static int check(const struct thread_batch *batch, struct candidate *candidate, struct error *err)
{
	int r = task_read_status(&candidate->file, &candidate->status);

	return r < 0 ? explain(batch, r, err)
		     : policy_check_task(&batch->peer, &candidate->status, err);
}

static int check_before(const struct thread_batch *batch, struct candidate *candidate,
			int folder_fd, struct error *err)
{
	struct target *target = batch->target;

	if (target->held.fd >= 0 && candidate->entry->task.tid == target->pid) {
		candidate->file = target->held;
		target->held.fd = -1;
		return 0;
	}

	int r = task_open(candidate->entry->task, folder_fd, &candidate->file);
	return r < 0 ? explain(batch, r, err) : check(batch, candidate, err);
}

static void add(const struct thread_batch *batch, struct candidate *candidate, uint64_t before_ns,
		const int *opened)
{
	bool on_exec = batch->target->on_exec;

	candidate->result =
		counters_add_thread(batch->counters, candidate->entry->task,
				    on_exec ? "" : candidate->status.name, on_exec, opened);
	if (candidate->result == 0) {
		candidate->result = profiler_add_thread(batch->profiler, candidate->entry->task,
							candidate->status.name, on_exec);
		if (candidate->result < 0)
			thread_batch_close(batch, candidate->entry->task.tid);
	}
	candidate->entry->before_ns = before_ns;
	candidate->entry->after_ns = kernel.now_ns();
}

static void open_together(struct thread_batch *batch, struct candidates *candidates)
{
	struct open_request requests[OPENER_BATCH];
	size_t starts[THREAD_BATCH_MOST_THREADS] = { 0 }, n = 0;
	int fds[OPENER_BATCH];

	for (size_t i = 0; i < candidates->n; i++) {
		starts[i] = n;
		if (candidates->items[i].result == 0)
			n += counters_request_thread(batch->counters,
						     candidates->items[i].entry->task.tid,
						     batch->target->on_exec, requests + n);
	}

	uint64_t before_ns = kernel.now_ns();
	bool takes_sentinel = batch->sentinel && n > 0 && n < OPENER_BATCH;
	if (takes_sentinel)
		requests[n] = sentinel_request(batch->target->pid);
	if (n > 0)
		kernel.open_events(requests, n + takes_sentinel, -1, fds);
	if (takes_sentinel)
		sentinel_adopt(STEAL(batch->sentinel), fds[n]);

	for (size_t i = 0; i < candidates->n; i++)
		if (candidates->items[i].result == 0)
			add(batch, &candidates->items[i], n > 0 ? before_ns : kernel.now_ns(),
			    n > 0 ? fds + starts[i] : NULL);
}

static int check_after(struct thread_batch *batch, struct candidate *candidate, struct error *err)
{
	for (unsigned tries = 1; candidate->result == -EAGAIN && tries < OPEN_TRIES; tries++)
		add(batch, candidate, kernel.now_ns(), NULL);
	if (candidate->result < 0)
		return explain(batch, candidate->result, err);

	int r = policy_still_holds(&batch->peer, &candidate->file, &candidate->status)
			? 0
			: check(batch, candidate, err);
	if (r < 0)
		thread_batch_close(batch, candidate->entry->task.tid);
	else if (candidate->status.n_threads > 1)
		batch->saw_siblings = true;
	return r;
}

/* Record what a check gave. Returns it only if it ends the attach. */
static int judge(const struct thread_batch *batch, struct candidate *candidate, int result)
{
	struct attach_log_entry *entry = candidate->entry;

	candidate->result = result;
	entry->is_open = result == 0;
	entry->is_refused = result == -EACCES && entry->task.pid != batch->target->pid;
	return result == -ESRCH || entry->is_refused ? 0 : result;
}

int thread_batch_run(struct thread_batch *batch, const struct task_id *tasks, size_t n,
		     struct attach_log_entry *ret_entries, struct error *err)
{
	AUTO_CLOSE int folder_fd = n > 1 ? task_open_folder(tasks[0].pid) : -1;
	SCOPED(candidates) struct candidates candidates = { 0 };
	int r = 0;

	for (size_t i = 0; r == 0 && i < n; i++) {
		struct candidate *candidate = &candidates.items[candidates.n++];

		ret_entries[i] = (struct attach_log_entry){ .task = tasks[i] };
		candidate->entry = &ret_entries[i];
		r = judge(batch, candidate,
			  check_before(batch, candidate,
				       tasks[i].pid == tasks[0].pid ? folder_fd : -1, err));
	}
	if (r == 0)
		open_together(batch, &candidates);
	FOREACH(candidate, candidates.items, candidates.n)
		if (r == 0 && candidate->entry->is_open)
			r = judge(batch, candidate, check_after(batch, candidate, err));
	return r;
}
