#include "daemon/api/checkpoints.h"

#include "common/base/alloc.h"
#include "daemon/api/audit.h"
#include "daemon/api/service.h"
#include "daemon/session/render.h"

#define WARNING_INTERRUPTED                                                                        \
	"the daemon ended before the session did; these counts go up to its last checkpoint"

/* Intervals are turned into JSON about this many cells at a time, which bounds the memory. */
#define CELLS_PER_PIECE 400

struct snapshot {
	struct job job;
	struct checkpoints *checkpoints;
	struct store_write write;
	struct plan *plan;
	struct part_labels labels;
	struct slice **intervals; /* those that the store lacks */
	size_t n_intervals;
	bool last_is_open; /* it will grow, so it gets a piece that the next write replaces */
	int status;
	struct error err;
};

static void add_pieces(struct snapshot *snapshot)
{
	struct store_write *write = &snapshot->write;
	struct run *run = &write->result->variants[0].runs[0];
	size_t cells = 0;

	for (size_t i = 0; i < snapshot->n_intervals; i++) {
		const struct slice *slice = snapshot->intervals[i];

		render_interval(snapshot->plan, &snapshot->labels, slice,
				run_add_interval(run, 0, 0));
		cells += slice->n_rows * snapshot->plan->n_metrics;
		if (cells < CELLS_PER_PIECE &&
		    i + 1 + snapshot->last_is_open < snapshot->n_intervals)
			continue;

		store_write_add_pieces(write, &(struct piece_cursor){ .result = write->result,
								      .intervals_only = true });
		FOREACH(interval, run->intervals, run->n_intervals)
			interval_clear(interval);
		free(STEAL(run->intervals));
		run->n_intervals = cells = 0;
	}
}

static void store_snapshot(struct job *job)
{
	struct snapshot *snapshot = (struct snapshot *)job;
	struct store_write *write = &snapshot->write;

	add_pieces(snapshot);
	snapshot->status = store_write(service.store, write, &snapshot->err);
	/* Better the last checkpoint than nothing. */
	if (snapshot->status < 0 && write->state == STORED_DONE)
		store_abandon(service.store, write->id.text, &(struct error){ 0 });
	store_write_clear(write);
}

static void on_snapshot_stored(struct job *job)
{
	AUTO_FREE struct snapshot *snapshot = (struct snapshot *)job;
	struct checkpoints *c = snapshot->checkpoints;
	const struct error *err = &snapshot->err;

	FOREACH(slice, snapshot->intervals, snapshot->n_intervals)
		slice_free(*slice);
	free(snapshot->intervals);
	free(snapshot->labels.items);
	plan_free(snapshot->plan);

	c->is_writing = false;
	free(STEAL(c->failure));
	/* The store has lost the earlier writes, so everything is written again. */
	if (snapshot->status == -ESTALE && !snapshot->write.drops_pieces) {
		c->n_intervals = 0;
		c->saving = SAVING_PENDING;
		checkpoints_write(c);
		return;
	}
	if (snapshot->status < 0) {
		c->n_intervals = 0;
		c->failure =
			xasprintf("%s%s%s", err->message, err->remedy[0] ? "; " : "", err->remedy);
	}
	if (c->saving == SAVING_UNDER_WAY)
		c->saving = c->failure ? SAVING_FAILED : SAVING_DONE;
	if (c->saving == SAVING_FAILED)
		audit_refused(c->owner, "a result", err);
	c->written(c->userdata);
}

static void copy_new_intervals(struct checkpoints *c, struct snapshot *snapshot)
{
	struct interval_log *log = session_interval_log(c->session);
	size_t first = c->halvings == log->halvings ? c->n_intervals : 0;

	snapshot->write.drops_pieces = first == 0;
	for (size_t i = first; i < log->n; i++)
		*PUSH(snapshot->intervals, snapshot->n_intervals) = slice_copy(log->slices[i]);
	snapshot->write.n_replaced_pieces = first > 0 && c->has_open_interval;
	snapshot->last_is_open = c->has_open_interval = log->room > 0;
	c->n_intervals = log->n - c->has_open_interval;
	c->halvings = log->halvings;
}

void checkpoints_write(struct checkpoints *c)
{
	if (c->saving != SAVING_PENDING || c->is_writing)
		return;

	bool has_ended = session_state(c->session) == SESSION_ENDED;
	const struct part_labels *labels = session_labels(c->session);
	struct snapshot *snapshot = NEW(struct snapshot);
	struct result *result = session_result(c->session);

	if (has_ended) {
		c->saving = SAVING_UNDER_WAY;
	} else {
		result->variants[0].runs[0].end = END_INTERRUPTED;
		strv_add(&result->warnings, WARNING_INTERRUPTED);
	}
	*snapshot = (struct snapshot){
		.job = { .run = store_snapshot,
			 .done = on_snapshot_stored,
			 .owner = c->owner->uid },
		.checkpoints = c,
		.write = store_write_begin(c->id, c->owner->uid,
					   has_ended ? STORED_DONE : STORED_CHECKPOINT),
		.plan = plan_hold(session_plan(c->session)),
		.labels = { xmemdup(labels->items, labels->n * sizeof(*labels->items)), labels->n },
	};
	snapshot->write.result = result;
	copy_new_intervals(c, snapshot);
	c->is_writing = true;
	worker_submit(service.store_worker, &snapshot->job);
}
