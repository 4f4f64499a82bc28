#include "client/top/processes.h"

#include <pwd.h>
#include <sys/syscall.h>

#include "client/top/proc.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

#define SESSIONS_KEY "MaxSessionsPerUser"
#define DEFAULT_SESSIONS 256
/* One in this many of the user's sessions is left for their other work. */
#define SPARE_DIVISOR 4
/* A refused process is tried again after this many refreshes. */
#define RETRY_REFRESHES 10
#define LONGEST_ANCESTRY 64

struct process {
	struct proc_entry entry;
	uint64_t recent_ticks; /* of CPU time since the last refresh, by /proc */
	struct meter meter;
	bool is_new, with_children;
	bool ran, ran_before; /* between the session's last two reads, and the two before */
	char *refusal;
	unsigned wait; /* refreshes until it is tried again */
};

struct processes {
	struct connection *connection;
	struct start_spec spec; /* a shallow copy */
	size_t limit, budget;   /* of sessions: the daemon's, and our share */
	struct process *items;  /* by rising pid */
	size_t n, n_counted;
	struct dict users; /* names by uid */
	bool has_begun;
};

static size_t share_of(size_t sessions)
{
	return MAX(1, sessions - (sessions + SPARE_DIVISOR - 1) / SPARE_DIVISOR);
}

struct processes *processes_new(struct connection *connection, const struct description *daemon,
				const struct start_spec *spec)
{
	struct processes *all = NEW(struct processes);
	double limit = description_number(&daemon->limits, SESSIONS_KEY, DEFAULT_SESSIONS);

	all->connection = connection;
	all->spec = *spec;
	all->spec.target = (struct target_spec){ .pidfd = true };
	all->limit = (size_t)MAX(1, MIN(limit, INT32_MAX));
	all->budget = share_of(all->limit);
	return all;
}

static void process_clear(struct process *process)
{
	meter_clear(&process->meter);
	string_set(&process->refusal, NULL);
}

void processes_free(struct processes *all)
{
	if (!all)
		return;
	FOREACH(process, all->items, all->n)
		process_clear(process);
	free(all->items);
	dict_clear(&all->users);
	free(all);
}

static int compare_pid(const void *pid, const void *process)
{
	return *(const pid_t *)pid - ((const struct process *)process)->entry.pid;
}

static struct process *find(const struct processes *all, pid_t pid)
{
	return all->n > 0 ? bsearch(&pid, all->items, all->n, sizeof(*all->items), compare_pid)
			  : NULL;
}

static int stop(struct processes *all, struct process *process, struct error *err)
{
	all->n_counted -= process->meter.id != NULL;
	process->ran = process->ran_before = false;
	return meter_stop(&process->meter, all->connection, err);
}

/* Move what is known of a process that is still there into `into`. */
static void carry_over(struct process *old, const struct proc_entry *entry, struct process *into)
{
	*into = *old;
	into->is_new = false;
	into->recent_ticks = entry->ticks - MIN(old->entry.ticks, entry->ticks);
	into->with_children = entry->reaped_faults != old->entry.reaped_faults;
	/* An exec may have made it one that can be counted. */
	into->wait = old->wait > 0 && streq(old->entry.name, entry->name) ? old->wait - 1 : 0;
	old->meter = (struct meter){ 0 };
	old->refusal = NULL;
}

static int rescan(struct processes *all, struct error *err)
{
	SCOPED(proc_list) struct proc_list list = { 0 };

	int r = proc_list_fill(&list, geteuid());
	if (r < 0)
		return error_set(err, r, "cannot list /proc: %s", strerror(-r));

	struct process *items = xcalloc(list.n, sizeof(*items));
	for (size_t i = 0; i < list.n; i++) {
		const struct proc_entry *entry = &list.items[i];
		struct process *old = find(all, entry->pid);

		items[i] = (struct process){ .is_new = true, .recent_ticks = entry->ticks };
		if (old && old->entry.birth == entry->birth)
			carry_over(old, entry, &items[i]);
		items[i].entry = *entry;
	}
	FOREACH(process, all->items, all->n) {
		r = r < 0 ? r : stop(all, process, err);
		process_clear(process);
	}
	free(all->items);
	all->items = items;
	all->n = list.n;
	return r;
}

/* Mark the lines that the new processes have been on so far. Returns whether there are any. */
static bool mark_ancestors(struct processes *all)
{
	bool any = false;

	FOREACH(process, all->items, all->n) {
		struct process *ancestor = process;

		if (!process->is_new)
			continue;
		any = true;
		for (int i = 0; i < LONGEST_ANCESTRY && ancestor && ancestor->is_new; i++)
			ancestor = find(all, ancestor->entry.parent);
		if (ancestor && !ancestor->is_new)
			ancestor->with_children = true;
	}
	return any;
}

static double task_seconds(const struct run *run)
{
	const struct value *clock = run ? metrics_find(&run->metrics, "task-clock") : NULL;

	return value_is_known(clock) ? clock->number : 0;
}

static int read_one(struct processes *all, struct process *process, struct error *err)
{
	struct meter *meter = &process->meter;

	int r = meter_read(meter, all->connection, err);
	if (r < 0)
		return r == -EREMOTEIO ? stop(all, process, err) : r;
	process->ran_before = process->ran;
	process->ran =
		task_seconds(meter_run(meter->latest)) > task_seconds(meter_run(meter->previous));
	return 0;
}

static const char *user_name(struct processes *all, uid_t uid)
{
	AUTO_FREE char *key = xasprintf("%u", uid);

	if (!dict_get(&all->users, key)) {
		const struct passwd *account = getpwuid(uid);

		dict_set(&all->users, key, account ? account->pw_name : key);
	}
	return dict_get(&all->users, key);
}

static void show(struct processes *all, const struct process *process, struct board *board)
{
	const struct proc_entry *entry = &process->entry;
	const struct run *now = meter_run(process->meter.latest);
	const struct run *before = meter_run(process->meter.previous);
	struct line *line = board_line(board, entry->pid, entry->birth, entry->name);

	string_set(&line->user, geteuid() == 0 ? user_name(all, entry->uid) : NULL);
	if (now) {
		board_measure(board, line, &now->metrics, run_seconds(now),
			      before ? &before->metrics : NULL, run_seconds(before));
		line->with_children = process->with_children;
	} else if (process->refusal) {
		string_set(&line->excuse, process->refusal);
	} else if (!process->is_new) {
		string_set(&line->excuse, "over the limit on sessions");
	}
}

/* Only a refusal of this very program is an error, at the start: then nothing can be counted. */
static int start(struct processes *all, struct process *process, struct error *err)
{
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, process->entry.pid, 0);
	struct proc_entry again;

	if (pidfd < 0 || !proc_read(process->entry.pid, &again) ||
	    again.birth != process->entry.birth) {
		string_set(&process->refusal, "it has ended");
		return 0;
	}

	int r = meter_start(&process->meter, all->connection, &all->spec, pidfd, err);
	all->n_counted += r == 0;
	if (r != -EREMOTEIO)
		return r;
	if (streq(err->subject, SESSIONS_KEY) && all->n_counted > 0) {
		/* The user has sessions elsewhere, so our share is of what is left. */
		all->budget = share_of(all->n_counted);
		return 0;
	}

	/* The line already says which process it is. */
	AUTO_FREE char *prefix = xasprintf("cannot count process %d: ", process->entry.pid);
	string_set(&process->refusal, text_after(err->message, prefix) ?: err->message);
	process->wait = RETRY_REFRESHES;
	if (!all->has_begun && process->entry.pid == getpid() && err->kind != ERROR_QUOTA_EXCEEDED)
		return r;
	return 0;
}

/* The busiest first; among equals, one that has a session keeps it. */
static int compare_claims(const void *a, const void *b)
{
	const struct process *x = *(struct process *const *)a, *y = *(struct process *const *)b;

	if (x->recent_ticks != y->recent_ticks)
		return x->recent_ticks > y->recent_ticks ? -1 : 1;
	return (!!y->meter.id - !!x->meter.id) ?: y->entry.pid - x->entry.pid;
}

/* Give the sessions to those with the best claim. `shed` begins afresh those that have run. */
static int allot(struct processes *all, bool shed, struct error *err)
{
	AUTO_FREE struct process **claims = xcalloc(all->n, sizeof(struct process *));
	size_t n = 0;
	int r = 0;

	FOREACH(process, all->items, all->n)
		if (process->meter.id || process->wait == 0)
			claims[n++] = process;
	qsort(claims, n, sizeof(struct process *), compare_claims);

	for (size_t i = 0; i < n && r == 0; i++) {
		struct process *process = claims[i];
		const struct run *run = meter_run(process->meter.latest);

		/* The scan comes before the reads, so a new child may date from either interval. */
		if (i >= all->budget || (shed && (process->ran || process->ran_before)) ||
		    (run && run->end != END_RUNNING))
			r = stop(all, process, err);
		string_set(&process->refusal, NULL);
	}
	for (size_t i = 0; i < n && r == 0 && all->n_counted < all->budget; i++)
		if (!claims[i]->meter.id)
			r = start(all, claims[i], err);
	return r;
}

static void add_notes(const struct processes *all, struct board *board)
{
	size_t waiting = 0;

	FOREACH(process, all->items, all->n)
		waiting += !process->meter.id && !process->refusal;
	if (waiting > 0)
		strv_add_once(&board->notes,
			      "only the %zu busiest are counted, to leave room under " SESSIONS_KEY
			      "=%zu",
			      all->budget, all->limit);
}

int processes_refresh(struct processes *all, struct board *board, struct error *err)
{
	int r = rescan(all, err);
	bool any_new = mark_ancestors(all);

	FOREACH(process, all->items, all->n)
		if (r == 0 && process->meter.id)
			r = read_one(all, process, err);
	if (r < 0)
		return r;

	board_begin(board);
	FOREACH(process, all->items, all->n)
		show(all, process, board);
	board_end(board);

	r = allot(all, any_new, err);
	add_notes(all, board);
	all->has_begun = true;
	return r;
}
