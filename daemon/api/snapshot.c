#include "daemon/api/snapshot.h"

#include "common/base/alloc.h"
#include "daemon/session/render.h"

#define WARNING_INTERRUPTED                                                                        \
	"the daemon ended before the session did; these counts go up to its last checkpoint"

void snapshot_take(struct snapshot *snapshot, struct session *session, struct id id, uid_t owner,
		   struct stored_mark *mark)
{
	bool is_checkpoint = session_state(session) != SESSION_ENDED;
	const struct part_labels *labels = session_labels(session);
	struct interval_log *history = session_interval_log(session);
	struct result *result = session_result(session);

	if (is_checkpoint) {
		result->variants[0].runs[0].end = END_INTERRUPTED;
		strv_add(&result->warnings, WARNING_INTERRUPTED);
	}
	*snapshot = (struct snapshot){
		.write = store_write_begin(id, owner,
					   is_checkpoint ? STORED_CHECKPOINT : STORED_DONE),
		.plan = plan_hold(session_plan(session)),
		.labels = { xmemdup(labels->items, labels->n * sizeof(*labels->items)), labels->n },
	};
	snapshot->write.result = result;

	size_t first = mark->halvings == history->halvings ? mark->n_intervals : 0;
	snapshot->write.drops_pieces = first == 0;
	for (size_t i = first; i < history->n; i++)
		*PUSH(snapshot->intervals, snapshot->n_intervals) = slice_copy(history->slices[i]);
	interval_log_seal(history);
	*mark = (struct stored_mark){ history->n, history->halvings };
}

int snapshot_store(struct snapshot *snapshot, struct store *store, struct error *err)
{
	struct store_write *write = &snapshot->write;
	struct run *run = &write->result->variants[0].runs[0];

	FOREACH(slice, snapshot->intervals, snapshot->n_intervals)
		render_interval(snapshot->plan, &snapshot->labels, *slice,
				run_add_interval(run, 0, 0));
	store_write_add_pieces(
		write, &(struct piece_cursor){ .result = write->result, .intervals_only = true });

	int r = store_write(store, write, err);
	/* Better the last checkpoint than nothing. */
	if (r < 0 && write->state == STORED_DONE)
		store_abandon(store, write->id.text, &(struct error){ 0 });
	store_write_clear(write);
	return r;
}

void snapshot_clear(struct snapshot *snapshot)
{
	FOREACH(slice, snapshot->intervals, snapshot->n_intervals)
		slice_free(*slice);
	free(snapshot->intervals);
	free(snapshot->labels.items);
	plan_free(snapshot->plan);
	store_write_clear(&snapshot->write);
}
