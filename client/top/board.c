#include "client/top/board.h"

#include <math.h>

#include "client/analysis/growth.h"
#include "client/analysis/topdown.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

const char *const column_names[] = {
	[COLUMN_ID] = "id",   [COLUMN_NAME] = "name",     [COLUMN_CPU] = "cpu",
	[COLUMN_CPI] = "cpi", [COLUMN_FAULTS] = "faults", [COLUMN_SWITCHES] = "switches",
};

double run_seconds(const struct run *run)
{
	const struct value *wall = run ? metrics_find(&run->metrics, "wall-clock") : NULL;

	return value_is_known(wall) ? wall->number : 0;
}

static int compare_ids(const void *a, const void *b)
{
	const struct line *x = a, *y = b;

	return x->id != y->id ? (x->id > y->id) - (x->id < y->id)
			      : (x->birth > y->birth) - (x->birth < y->birth);
}

void board_begin(struct board *board)
{
	if (board->n > 0)
		qsort(board->lines, board->n, sizeof(*board->lines), compare_ids);
	board->n_old = board->n;
	strv_clear(&board->notes);
	FOREACH(line, board->lines, board->n)
		line->seen = false;
}

struct line *board_line(struct board *board, int id, uint64_t birth, const char *name)
{
	const struct line key = { .id = id, .birth = birth };
	struct line *line = NULL;

	if (board->n_old > 0)
		line = bsearch(&key, board->lines, board->n_old, sizeof(key), compare_ids);
	if (!line) {
		line = PUSH(board->lines, board->n);
		*line = key;
		for (size_t i = 0; i < HISTORY; i++)
			line->history[i] = NAN;
	}
	line->seen = true;
	line->with_children = false;
	string_set(&line->name, name ?: "");
	string_set(&line->excuse, NULL);
	FOREACH(figure, line->figures, N_COLUMNS)
		*figure = (struct figure){ .status = STATUS_NOT_COUNTED };
	FOREACH(share, line->shares, SHARES)
		share->status = STATUS_NOT_COUNTED;
	return line;
}

/* Columns that are in doubt for the same reason share a note. */
static void note_doubt(struct board *board, const char *title, const struct value *value)
{
	if (!value->reason)
		return;
	FOREACH(note, board->notes.items, board->notes.n) {
		const char *colon = strstr(*note, ": ");

		if (!colon || !streq(colon + 2, value->reason))
			continue;
		AUTO_FREE char *titles = xstrndup(*note, colon - *note);
		AUTO_FREE char *joined = xasprintf("%s, %s%s", titles, title, colon);
		if (!strstr(titles, title))
			string_set(note, joined);
		return;
	}
	strv_add_once(&board->notes, "%s: %s", title, value->reason);
}

static struct figure rate(struct board *board, const char *title, const struct value *growth,
			  double seconds)
{
	if (!growth)
		return (struct figure){ .status = STATUS_NOT_COUNTED };
	note_doubt(board, title, growth);
	return (struct figure){ growth->number / seconds, growth->status };
}

/* A CPU's clock also runs while it idles, so its use comes as an average since the start. */
static void add_busy_time(struct metrics *growth, const struct value *now, double now_s,
			  const struct value *before, double before_s)
{
	double busy =
		now->number * now_s - (value_is_known(before) ? before->number * before_s : 0);
	struct value *value = metrics_add(growth, "busy", "s", MAX(0, MIN(busy, now_s - before_s)));

	value_degrade(value, now->status, now->reason);
	if (before && !value_is_known(before))
		value_degrade(value, STATUS_NOT_COUNTED, NULL);
}

static struct figure cpi_of(struct board *board, const struct metrics *growth)
{
	const struct value *cpi = metrics_find(growth, "cpi");
	const struct value *instructions = metrics_find(growth, "instructions");

	if (!cpi)
		return (struct figure){ .status = STATUS_UNSUPPORTED };
	/* That an idle line has none needs no note. */
	if (cpi->is_implausible || !value_is_known(instructions) || instructions->number > 0)
		note_doubt(board, "CPI", cpi);
	return (struct figure){ cpi->number, cpi->status };
}

static void set_shares(struct board *board, struct line *line, const struct metrics *growth)
{
	static const char *const names[SHARES] = { "topdown.retiring", "topdown.bad-speculation",
						   "topdown.frontend-bound",
						   "topdown.backend-bound" };

	for (size_t i = 0; i < SHARES; i++) {
		const struct value *share = metrics_find(growth, names[i]);

		if (!value_is_known(share))
			continue;
		line->shares[i] = (struct figure){ share->number, share->status };
		note_doubt(board, "top-down", share);
	}
}

void board_measure(struct board *board, struct line *line, const struct metrics *now, double now_s,
		   const struct metrics *before, double before_s)
{
	SCOPED(metrics) struct metrics growth = { 0 };
	double seconds = now_s - before_s;

	if (seconds <= 0)
		return;
	FOREACH(value, now->values, now->n) {
		const struct value *earlier = before ? metrics_find(before, value->name) : NULL;

		if (streq(value->name, "cpus-utilized"))
			add_busy_time(&growth, value, now_s, earlier, before_s);
		else
			metrics_add_growth(&growth, value, earlier);
	}

	metrics_derive(&growth);
	topdown_check_shares(&growth);
	const struct value *busy = metrics_find(&growth, "busy")
					   ?: metrics_find(&growth, "task-clock")
					   ?: metrics_find(&growth, "cpu-clock");
	line->figures[COLUMN_CPU] = rate(board, "CPU%", busy, seconds);
	line->figures[COLUMN_CPI] = cpi_of(board, &growth);
	set_shares(board, line, &growth);
	line->figures[COLUMN_FAULTS] =
		rate(board, "faults", metrics_find(&growth, "page-faults"), seconds);
	line->figures[COLUMN_SWITCHES] =
		rate(board, "switches", metrics_find(&growth, "context-switches"), seconds);
}

static void line_clear(struct line *line)
{
	free(line->name);
	free(line->user);
	free(line->excuse);
}

void board_end(struct board *board)
{
	size_t kept = 0;

	FOREACH(line, board->lines, board->n) {
		const struct figure *use = &line->figures[COLUMN_CPU];

		if (!line->seen) {
			line_clear(line);
			continue;
		}
		memmove(line->history, line->history + 1, (HISTORY - 1) * sizeof(*line->history));
		line->history[HISTORY - 1] = figure_is_known(use) ? (float)use->number : NAN;
		board->lines[kept++] = *line;
	}
	board->n = kept;
	board_sort(board);
}

static int compare_lines(const void *a, const void *b, void *context)
{
	const struct board *board = context;
	const struct line *x = a, *y = b;
	const struct figure *p = &x->figures[board->sort], *q = &y->figures[board->sort];
	int order = 0;

	if (board->sort == COLUMN_ID)
		order = compare_ids(a, b);
	else if (board->sort == COLUMN_NAME)
		order = strverscmp(x->name, y->name);
	else if (figure_is_known(p) != figure_is_known(q))
		return figure_is_known(p) ? -1 : 1;
	else if (figure_is_known(p))
		order = (p->number < q->number) - (p->number > q->number);
	return (board->reversed ? -order : order) ?: compare_ids(a, b);
}

void board_sort(struct board *board)
{
	if (board->n > 0)
		qsort_r(board->lines, board->n, sizeof(*board->lines), compare_lines, board);
}

struct figure board_total(const struct board *board, enum column column)
{
	struct figure total = { 0 };
	size_t known = 0, excused = 0;

	FOREACH(line, board->lines, board->n) {
		const struct figure *figure = &line->figures[column];

		excused += line->excuse != NULL;
		if (figure_is_known(figure)) {
			total.number += figure->number;
			total.status = MAX(total.status, figure->status);
			known++;
		}
	}
	if (known == 0 || excused > 0)
		total.status = known == 0 ? STATUS_NOT_COUNTED : STATUS_PARTIAL;
	return total;
}

void board_clear(struct board *board)
{
	FOREACH(line, board->lines, board->n)
		line_clear(line);
	free(board->lines);
	free(board->title);
	strv_clear(&board->notes);
}
