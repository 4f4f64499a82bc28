#include "daemon/session/attach.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "daemon/pmu/kernel.h"
#include "daemon/session/thread_batch.h"

#define SLICE_NS NS_PER_MS
#define MOST_ROUNDS 60
#define MOST_RESTARTS 4 /* without a record of births */

struct attach {
	const struct target *target;
	struct thread_batch batch;
	struct account *account;
	uint64_t *descriptors, fixed_descriptors;

	struct attach_log log;
	struct births *births;
	unsigned restarts, rounds;

	/* A round lists the threads, decides, and then opens the queue. */
	struct task_ids listing, queue;
	struct task_ids suspects; /* of the round before; sorted by tid */
	size_t n_listed, n_opened;
	bool is_listing;

	size_t n_uncertain, n_refused;
};

static void ids_clear(struct task_ids *ids)
{
	free(ids->items);
	*ids = (struct task_ids){ 0 };
}

struct attach *attach_new(struct target *target, const struct peer *peer, struct counters *counters,
			  struct sentinel *sentinel, struct account *account, uint64_t *descriptors)
{
	struct attach *attach = NEW(struct attach);

	*attach = (struct attach){
		.target = target,
		.batch = { .target = target, .peer = policy_confirm(peer), .counters = counters },
		.account = account,
		.fixed_descriptors = *descriptors,
	};
	/*
	 * A thread with a sentinel may pass half of a group to a new thread without the open
	 * failing. So the sentinel is opened early only on a held process, which starts none.
	 */
	if (target->held.fd >= 0)
		attach->batch.sentinel = sentinel;
	attach->descriptors = descriptors;
	return attach;
}

void attach_set_profiler(struct attach *attach, struct profiler *profiler)
{
	attach->batch.profiler = profiler;
}

void attach_free(struct attach *attach)
{
	if (!attach)
		return;
	attach_log_clear(&attach->log);
	births_free(attach->births);
	ids_clear(&attach->listing);
	ids_clear(&attach->queue);
	ids_clear(&attach->suspects);
	free(attach);
}

static int open_tasks(struct attach *attach, const struct task_id *tasks, size_t n,
		      struct error *err)
{
	struct attach_log_entry entries[THREAD_BATCH_MOST_THREADS];

	int r = thread_batch_run(&attach->batch, tasks, n, entries, err);
	for (size_t i = 0; r == 0 && i < n; i++)
		attach_log_add(&attach->log, &entries[i]);
	return r;
}

static int charge(struct attach *attach, size_t n_threads, struct error *err)
{
	uint64_t needed = attach->fixed_descriptors + n_threads * thread_batch_cost(&attach->batch);

	return quota_resize(attach->account, MAX_DESCRIPTORS_PER_USER, attach->descriptors, needed,
			    err);
}

static void close_task(struct attach *attach, pid_t tid)
{
	thread_batch_close(&attach->batch, tid);
	attach_log_remove(&attach->log, tid);
}

/* Closing a thread's counters takes their inherited copies away too. */
static void restart(struct attach *attach)
{
	thread_batch_close(&attach->batch, ALL_THREADS);
	attach_log_clear(&attach->log);
	ids_clear(&attach->suspects);
	attach->births = births_open();
	attach->restarts++;
}

static int compare_tids(const void *left, const void *right)
{
	const struct task_id *a = left, *b = right;

	return (a->tid > b->tid) - (a->tid < b->tid);
}

static bool was_suspect(const struct attach *attach, const struct task_id *task)
{
	return attach->suspects.n > 0 && bsearch(task, attach->suspects.items, attach->suspects.n,
						 sizeof(*task), compare_tids);
}

/*
 * Queue a thread that lacks counters. One whose birth is unclear waits a round as a suspect: by
 * then most have exited, or their record has arrived.
 */
static void weigh(struct attach *attach, const struct task_id *task, struct task_ids *suspects)
{
	struct task_id culprit;
	enum coverage coverage =
		attach_log_coverage(&attach->log, attach->births, task->tid, &culprit);
	bool is_persistent = was_suspect(attach, task) && attach->births;

	if (coverage == COVERED)
		return;
	if (coverage == UNCOVERED ||
	    (coverage == UNRECORDED && is_persistent && births_are_complete(attach->births))) {
		*PUSH(attach->queue.items, attach->queue.n) = *task;
		return;
	}
	*PUSH(suspects->items, suspects->n) = *task;
	/* Once its ancestor is opened anew, it was clearly born before. */
	if (coverage == BORN_MEANWHILE && is_persistent) {
		close_task(attach, culprit.tid);
		*PUSH(attach->queue.items, attach->queue.n) = culprit;
	}
}

static void sort_unique(struct task_ids *ids)
{
	size_t kept = 0;

	if (ids->n > 1)
		qsort(ids->items, ids->n, sizeof(*ids->items), compare_tids);
	for (size_t i = 0; i < ids->n; i++)
		if (kept == 0 || ids->items[kept - 1].tid != ids->items[i].tid)
			ids->items[kept++] = ids->items[i];
	ids->n = kept;
}

/* Fill the queue from the listing. Returns whether the attach goes on. */
static bool decide(struct attach *attach)
{
	struct task_ids suspects = { 0 };

	sort_unique(&attach->listing);
	if (attach->log.n == 0) {
		FOREACH(task, attach->listing.items, attach->listing.n)
			*PUSH(attach->queue.items, attach->queue.n) = *task;
		return attach->queue.n > 0;
	}

	bool is_last = ++attach->rounds >= MOST_ROUNDS;
	if (is_last)
		ids_clear(&attach->suspects);
	FOREACH(task, attach->listing.items, attach->listing.n)
		weigh(attach, task, &suspects);
	sort_unique(&attach->queue);
	ids_clear(&attach->suspects);
	attach->suspects = suspects;

	attach->n_uncertain = suspects.n + attach->queue.n;
	if (attach->n_uncertain == 0 || is_last ||
	    (!attach->births && attach->restarts == MOST_RESTARTS))
		return false;
	if (!attach->births)
		restart(attach);
	return true;
}

static int finish(struct attach *attach, struct error *err)
{
	size_t n_open = 0;

	FOREACH(entry, attach->log.entries, attach->log.n) {
		n_open += entry->is_open;
		attach->n_refused += entry->is_refused;
	}
	/* While the process lives, its pid has been its own all along. */
	if (n_open == 0 || target_has_ended(attach->target))
		return target_explain_ended(attach->target, err);
	return charge(attach, n_open, err);
}

static int list_more(struct attach *attach, struct error *err)
{
	int r = 0;

	if (!attach->is_listing) {
		ids_clear(&attach->listing);
		attach->n_listed = 0;
		attach->is_listing = true;
		r = task_list_threads(attach->target->pid, &attach->listing);
	} else {
		r = task_list_children(attach->listing.items[attach->n_listed++], &attach->listing);
	}
	if (r == -EOPNOTSUPP)
		return error_raise(
			err, r, ERROR_COUNTING_FAILED, "",
			"this kernel cannot list a process's children: it lacks CONFIG_PROC_CHILDREN");
	if (r < 0 && r != -ESRCH)
		return counters_explain(r, attach->target->title, err);

	attach->is_listing = attach->target->children && attach->n_listed < attach->listing.n;
	return 0;
}

/* One small piece of work. Returns 1 if there is more, and may set *wait_ns. */
static int advance(struct attach *attach, uint64_t *wait_ns, struct error *err)
{
	if (attach->n_opened < attach->queue.n) {
		/* While threads are being born, a large batch would leave more in doubt. */
		size_t most = attach->births ? 1 : thread_batch_capacity(&attach->batch);
		size_t n = MIN(attach->queue.n - attach->n_opened, most);

		int r = open_tasks(attach, attach->queue.items + attach->n_opened, n, err);
		if (r < 0)
			return r;
		attach->n_opened += n;
		/* A thread that was being born meanwhile needs a moment to appear in /proc. */
		if (attach->n_opened == attach->queue.n)
			*wait_ns = BIRTH_TAKES_NS;
		return 1;
	}

	int r = list_more(attach, err);
	if (r < 0 || attach->is_listing)
		return r < 0 ? r : 1;
	if (attach->births)
		births_update(attach->births);
	ids_clear(&attach->queue);
	attach->n_opened = 0;
	if (!decide(attach))
		return finish(attach, err);

	if (attach->queue.n == 0 && attach->log.n > 0)
		*wait_ns = BIRTH_TAKES_NS;
	r = charge(attach, attach->log.n + attach->queue.n, err);
	return r < 0 ? r : 1;
}

int attach_step(struct attach *attach, uint64_t *ret_next_ns, struct error *err)
{
	uint64_t until_ns = kernel.now_ns() + SLICE_NS, wait_ns = 0;
	int r;

	/* One held thread needs no listing. Opening it takes `held`, so this happens once. */
	if (attach->target->held.fd >= 0) {
		const struct task_id held = { attach->target->pid, attach->target->pid };

		r = charge(attach, 1, err) ?: open_tasks(attach, &held, 1, err);
		if (r < 0)
			return r;
		if (!attach->batch.saw_siblings)
			return finish(attach, err);
	}

	if (attach->births)
		births_update(attach->births);
	do
		r = advance(attach, &wait_ns, err);
	while (r == 1 && wait_ns == 0 && kernel.now_ns() < until_ns);
	*ret_next_ns = kernel.now_ns() + wait_ns;
	return r;
}

bool attach_report_missed(const struct attach *attach, struct strv *warnings)
{
	if (attach->n_uncertain > 0)
		strv_add_once(warnings,
			      "%zu threads were born during the attach, and may not be counted",
			      attach->n_uncertain);
	if (attach->n_refused > 0)
		strv_add_once(warnings,
			      "%zu threads of descendants are not yours to count, and are left out",
			      attach->n_refused);
	return attach->n_uncertain + attach->n_refused > 0;
}
