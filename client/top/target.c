#include "client/top/target.h"

#include <fcntl.h>

#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/base/text.h"

static void list_threads(const struct target_source *source, struct strv *into)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", source->pid);

	if (source->spec->by_thread)
		file_list_at(AT_FDCWD, path, into);
	strv_sort(into);
}

static int start(struct target_source *source, struct error *err)
{
	strv_clear(&source->threads);
	list_threads(source, &source->threads);
	return meter_start(&source->meter, source->connection, source->spec, source->pidfd, err);
}

/* The kernel bills a new thread to the one that started it, until a new session gives it a line. */
static bool threads_have_changed(const struct target_source *source)
{
	SCOPED(strv) struct strv now = { 0 };

	list_threads(source, &now);
	if (!strv_equal(&now, &source->threads))
		return true;
	return source->spec->by_thread && source->spec->target.children &&
	       source->meter.latest->warnings.n > 0;
}

static void show(const struct target_source *source, struct board *board)
{
	const struct run *now = meter_run(source->meter.latest);
	const struct run *before = meter_run(source->meter.previous);

	board_begin(board);
	FOREACH(part, now->parts.items, now->parts.n) {
		const struct part *earlier = meter_same_part(before, part, part - now->parts.items);
		int id = source->spec->by_thread ? part->thread : part->cpu;
		const struct value *clock = metrics_find(&part->metrics, "task-clock");
		struct line *line = board_line(board, id, 0, part->name);

		board_measure(board, line, &part->metrics, run_seconds(now),
			      earlier ? &earlier->metrics : NULL, run_seconds(before));
		/* That is how the daemon remarks on a thread that is billed for others. */
		line->with_children = source->spec->by_thread && clock &&
				      clock->status == STATUS_COUNTED && clock->reason;
	}
	FOREACH(warning, source->meter.latest->warnings.items, source->meter.latest->warnings.n)
		strv_add_once(&board->notes, "%s", *warning);
	board->ended = now->end != END_RUNNING;
	board_end(board);
}

int target_source_refresh(struct target_source *source, struct board *board, struct error *err)
{
	if (!source->meter.id)
		return start(source, err);

	int r = meter_read(&source->meter, source->connection, err);
	if (r < 0)
		return r;
	show(source, board);
	if (board->ended || !threads_have_changed(source))
		return 0;

	r = meter_stop(&source->meter, source->connection, err);
	if (r == 0)
		r = start(source, err);
	board->ended = r < 0 && err->kind == ERROR_NO_SUCH_TARGET;
	return board->ended ? 0 : r;
}

void target_source_clear(struct target_source *source)
{
	meter_clear(&source->meter);
	strv_clear(&source->threads);
}
