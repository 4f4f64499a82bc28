#include "daemon/session/spaces.h"

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/base/tree.h"

#define COMMAND_SIZE 16 /* the kernel's TASK_COMM_LEN */
#define CHARGE_STEP ((uint64_t)64 << 10)
#define NODE_BYTES 48 /* what a tree and malloc add to an item */
/* They bound the work for one record, and for one reply. */
#define MOST_MAPPINGS 4096
#define MOST_ROWS 65536
#define ROW_BYTES (sizeof(struct row) + NODE_BYTES + 2 * sizeof(struct row *))

struct file {
	struct profile_file mapped;
	size_t number; /* in `sampled_files`, from 1; 0 until a sample falls in it */
};

struct mapping {
	uint64_t start, end, offset;
	struct file *file; /* NULL for plain memory */
};

struct process {
	pid_t pid;
	char command[COMMAND_SIZE];
	pid_t maps_of; /* it has this process's mappings from before the profile; 0 after an exec */
	unsigned n_threads;
	struct mapping *mappings; /* later ones cover earlier ones */
	size_t n_mappings;
	uint64_t checked_in; /* the round of its last check; 0 after a fork or an exec */
	bool is_withheld;    /* it failed one */
	bool has_rows;
};

/* It has no padding, so memcmp compares two. */
struct row_key {
	const struct process *process;
	uint64_t file, address;
	int32_t maps_of, code;
};

struct row {
	struct row_key key;
	uint64_t samples[PROFILE_MAX_EVENTS];
};

struct spaces {
	struct split split;
	struct peer peer;
	struct account *account;
	uint64_t bytes, charged, round;
	bool is_full; /* a record was dropped, so the mappings can no longer be trusted */

	struct tree living, files, rows;
	struct process **exited; /* those that rows point to */
	struct file **sampled_files;
	struct row **row_list;
	size_t n_exited, n_sampled_files, n_rows;

	uint64_t thinning; /* one sample in this many is kept */
	unsigned short seed[3];
};

static int compare_pids(const void *left, const void *right)
{
	const pid_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static int compare_files(const void *left, const void *right)
{
	const struct profile_file *a = left, *b = right;

	return (a->inode > b->inode) - (a->inode < b->inode)
		       ?: strcmp(a->build_id ?: "", b->build_id ?: "") ?: strcmp(a->path, b->path);
}

static int compare_row_keys(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct row_key));
}

struct spaces *spaces_new(struct split split, const struct peer *peer, struct account *account)
{
	struct spaces *spaces = NEW(struct spaces);

	*spaces = (struct spaces){
		.split = split,
		.peer = policy_confirm(peer),
		.account = account,
		.round = 1,
		.thinning = 1,
		.living.compare = compare_pids,
		.files.compare = compare_files,
		.rows.compare = compare_row_keys,
	};
	return spaces;
}

static bool reserve(struct spaces *spaces, size_t bytes)
{
	uint64_t needed = spaces->bytes + bytes;

	if (needed > spaces->charged &&
	    quota_resize(spaces->account, MAX_RING_MEMORY_PER_USER, &spaces->charged,
			 roundup(needed, CHARGE_STEP), &(struct error){ 0 }) < 0)
		spaces->is_full = true;
	if (!spaces->is_full)
		spaces->bytes = needed;
	return !spaces->is_full;
}

void spaces_close(struct spaces *spaces)
{
	quota_resize(spaces->account, MAX_RING_MEMORY_PER_USER, &spaces->charged, 0, NULL);
}

static void free_process(void *process)
{
	free(((struct process *)process)->mappings);
	free(process);
}

static void free_file(void *item)
{
	struct profile_file *file = item;

	free(file->path);
	free(file->build_id);
	free(file);
}

void spaces_free(struct spaces *spaces)
{
	if (!spaces)
		return;
	spaces_close(spaces);
	tree_empty(&spaces->living, free_process);
	tree_empty(&spaces->files, free_file);
	tree_empty(&spaces->rows, free);
	FOREACH(process, spaces->exited, spaces->n_exited)
		free_process(*process);
	free(spaces->exited);
	free(spaces->sampled_files);
	free(spaces->row_list);
	free(spaces);
}

size_t spaces_bytes(const struct spaces *spaces)
{
	return spaces->bytes;
}

static void forget_mappings(struct spaces *spaces, struct process *process)
{
	spaces->bytes -= process->n_mappings * 2 * sizeof(struct mapping);
	free(STEAL(process->mappings));
	process->n_mappings = 0;
}

static void add_mapping(struct spaces *spaces, struct process *process, struct mapping mapping)
{
	spaces->is_full |= process->n_mappings == MOST_MAPPINGS;
	/* An array that grows by doubling may take twice its length. */
	if (reserve(spaces, 2 * sizeof(mapping)))
		*PUSH(process->mappings, process->n_mappings) = mapping;
}

static void retire_process(struct spaces *spaces, struct process *process)
{
	tree_remove(&spaces->living, process);
	forget_mappings(spaces, process);
	if (process->has_rows) {
		*PUSH(spaces->exited, spaces->n_exited) = process;
	} else {
		spaces->bytes -= sizeof(*process) + NODE_BYTES;
		free(process);
	}
}

static struct process *add_process(struct spaces *spaces, pid_t pid, const char *command)
{
	if (!reserve(spaces, sizeof(struct process) + NODE_BYTES))
		return NULL;

	struct process *process = NEW(struct process);
	process->pid = process->maps_of = pid;
	TEXT_COPY(process->command, command);
	return tree_insert(&spaces->living, process);
}

/* One that was born while the counters were being opened has no record of its birth. */
static struct process *process_of(struct spaces *spaces, pid_t pid)
{
	struct process *process = tree_find(&spaces->living, &pid);
	struct task_status status;

	if (process || spaces->is_full)
		return process;
	bool lives = task_status((struct task_id){ pid, pid }, &status) == 0;
	process = add_process(spaces, pid, lives ? status.name : PROFILE_UNKNOWN);
	if (process)
		process->n_threads = lives ? status.n_threads : 1;
	return process;
}

void spaces_note_thread(struct spaces *spaces, struct task_id task, const char *name)
{
	if (!tree_find(&spaces->living, &task.pid) && task.pid == task.tid)
		add_process(spaces, task.pid, name);

	struct process *process = process_of(spaces, task.pid);
	if (process)
		process->n_threads = 0; /* unknown: it is kept until its pid is used again */
}

void spaces_note_fork(struct spaces *spaces, pid_t parent_pid, struct task_id child)
{
	struct process *parent = process_of(spaces, parent_pid);

	if (!parent)
		return;
	if (child.pid == parent_pid) {
		parent->n_threads += parent->n_threads > 0;
		return;
	}

	struct process *process = tree_find(&spaces->living, &child.pid);
	if (process)
		retire_process(spaces, process);
	process = add_process(spaces, child.pid, parent->command);
	if (!process)
		return;
	process->n_threads = 1;
	process->maps_of = parent->maps_of;
	process->is_withheld = parent->is_withheld;
	FOREACH(mapping, parent->mappings, parent->n_mappings)
		add_mapping(spaces, process, *mapping);
}

void spaces_note_exit(struct spaces *spaces, pid_t pid)
{
	struct process *process = tree_find(&spaces->living, &pid);

	/* It is sampled for a moment yet on its way out, so it keeps its name. */
	if (process && process->n_threads > 0 && --process->n_threads == 0)
		forget_mappings(spaces, process);
}

void spaces_note_exec(struct spaces *spaces, pid_t pid, const char *name)
{
	struct process *process = process_of(spaces, pid);

	if (!process)
		return;
	forget_mappings(spaces, process);
	TEXT_COPY(process->command, name);
	process->n_threads = 1;
	process->maps_of = 0;
	process->checked_in = 0;
}

static struct file *intern_file(struct spaces *spaces, const struct profile_file *mapped)
{
	struct file *file = tree_find(&spaces->files, mapped);

	if (file || !reserve(spaces, sizeof(*file) + strlen(mapped->path) + (size_t)3 * NODE_BYTES))
		return file;
	file = NEW(struct file);
	file->mapped = profile_file_copy(mapped);
	return tree_insert(&spaces->files, file);
}

void spaces_note_map(struct spaces *spaces, pid_t pid, uint64_t start, uint64_t length,
		     uint64_t offset, const struct profile_file *file)
{
	struct process *process = process_of(spaces, pid);
	struct mapping added = { start, start + length, offset, NULL };
	bool covers_file = false;
	size_t kept = 0;

	if (!process)
		return;
	FOREACH(mapping, process->mappings, process->n_mappings) {
		if (mapping->start >= added.start && mapping->end <= added.end) {
			spaces->bytes -= 2 * sizeof(*mapping);
			continue;
		}
		covers_file |= mapping->file && mapping->start < added.end && mapping->end > start;
		process->mappings[kept++] = *mapping;
	}
	process->n_mappings = kept;

	/* A JIT maps plain memory all the time, which matters only where a file was before. */
	if (file)
		added.file = intern_file(spaces, file);
	if (file || covers_file)
		add_mapping(spaces, process, added);
}

void spaces_recheck(struct spaces *spaces)
{
	spaces->round++;
}

/*
 * A failed check stands until the next exec. A thread that has exited cannot be asked, so then its
 * last check stands, or its parent's.
 */
static bool may_see_addresses(struct spaces *spaces, struct process *process, struct task_id task)
{
	bool is_due = process->is_withheld ? process->checked_in == 0
					   : process->checked_in != spaces->round;
	struct task_status status;

	if (is_due && spaces->peer.uid != 0) {
		int r = task_status(task, &status);

		if (r == -ESRCH)
			r = task_status((struct task_id){ task.pid, task.pid }, &status);
		if (r == 0)
			r = policy_check_task(&spaces->peer, &status, &(struct error){ 0 });
		if (r != -ESRCH)
			process->is_withheld = r < 0;
		process->checked_in = spaces->round;
	}
	return !process->is_withheld;
}

static size_t index_of_file(struct spaces *spaces, struct file *file)
{
	if (file->number == 0) {
		*PUSH(spaces->sampled_files, spaces->n_sampled_files) = file;
		file->number = spaces->n_sampled_files;
	}
	return file->number - 1;
}

static void locate(struct spaces *spaces, const struct process *process, uint64_t address,
		   struct row_key *key)
{
	for (size_t i = process->n_mappings; i-- > 0;) {
		const struct mapping *mapping = &process->mappings[i];

		if (address < mapping->start || address >= mapping->end)
			continue;
		if (!mapping->file)
			break;
		key->code = CODE_FILE;
		key->file = index_of_file(spaces, mapping->file);
		key->address = address - mapping->start + mapping->offset;
		return;
	}
	key->code = CODE_MEMORY;
	key->process = process;
	key->address = address;
	key->maps_of = process->maps_of;
}

/* Keep half of the samples, as if the periods had been twice as long. That empties many rows. */
static void thin_rows(struct spaces *spaces)
{
	size_t kept = 0;

	spaces->thinning *= 2;
	FOREACH(row, spaces->row_list, spaces->n_rows) {
		uint64_t left = 0;

		FOREACH(samples, &(*row)->samples[0], PROFILE_MAX_EVENTS) {
			*samples = *samples / 2 + (*samples % 2 && erand48(spaces->seed) < 0.5);
			left += *samples;
		}
		if (left > 0) {
			spaces->row_list[kept++] = *row;
			continue;
		}
		tree_remove(&spaces->rows, *row);
		free(*row);
		spaces->bytes -= ROW_BYTES;
	}
	spaces->n_rows = kept;
}

bool spaces_add_sample(struct spaces *spaces, const struct code_sample *sample)
{
	const struct split *split = &spaces->split;
	struct process *process = process_of(spaces, sample->task.pid);
	struct row_key key = { .process = split->process ? process : NULL };

	if (spaces->is_full)
		return false;
	if (erand48(spaces->seed) * (double)spaces->thinning >= 1)
		return true;
	if (split->function && sample->in_kernel)
		key.code = CODE_KERNEL;
	else if (split->function && !may_see_addresses(spaces, process, sample->task))
		key.code = CODE_WITHHELD;
	else if (split->function)
		locate(spaces, process, sample->address, &key);

	struct row *row = tree_find(&spaces->rows, &key);
	if (!row) {
		if (!reserve(spaces, ROW_BYTES))
			return false;
		row = *PUSH(spaces->row_list, spaces->n_rows) = NEW(struct row);
		row->key = key;
		tree_insert(&spaces->rows, row);
		process->has_rows |= key.process != NULL;
	}
	row->samples[sample->event]++;
	while (spaces->n_rows >= MOST_ROWS)
		thin_rows(spaces);
	return true;
}

static void export_row(const struct row *row, struct profile *profile)
{
	const struct process *process = row->key.process;
	struct profile_row *copy = PUSH(profile->rows, profile->n_rows);

	*copy = (struct profile_row){
		.pid = process ? process->pid : 0,
		.command = process && profile->by_process ? xstrdup(process->command) : NULL,
		.code = row->key.code,
		.file = row->key.file,
		.address = row->key.address,
		.maps_of = row->key.maps_of,
	};
	memcpy(copy->samples, row->samples, sizeof(copy->samples));
}

void spaces_export(const struct spaces *spaces, struct profile *into)
{
	FOREACH(event, &into->events[0], into->n_events) {
		event->period *= spaces->thinning;
		event->weight *= (double)spaces->thinning;
		event->lost /= spaces->thinning;
	}
	FOREACH(file, spaces->sampled_files, spaces->n_sampled_files)
		*PUSH(into->files, into->n_files) = profile_file_copy(&(*file)->mapped);
	FOREACH(row, spaces->row_list, spaces->n_rows)
		export_row(*row, into);
}
