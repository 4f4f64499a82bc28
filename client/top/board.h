/* What top shows: a line for each process, thread or CPU. A source fills it, the screen draws it.
 */
#pragma once

#include "common/model/result.h"

#define HISTORY 120

enum column {
	COLUMN_ID,
	COLUMN_NAME,
	COLUMN_CPU, /* CPUs kept busy: 1 is a whole one */
	COLUMN_CPI,
	COLUMN_FAULTS,   /* a second */
	COLUMN_SWITCHES, /* a second */
	N_COLUMNS,
};

#define SHARES 4 /* level 1 of top-down analysis, without SMT contention */

struct figure {
	double number;
	enum status status;
};

struct line {
	int id;
	uint64_t birth; /* tells apart two that have had the same id */
	char *name, *user;
	struct figure figures[N_COLUMNS]; /* from COLUMN_CPU on */
	struct figure shares[SHARES];
	char *excuse;           /* why it is not counted, or NULL */
	bool with_children;     /* the figures may include children that have no line */
	float history[HISTORY]; /* of COLUMN_CPU, newest last; NAN where unknown */
	bool seen;
};

/* Zeroed, it is empty. */
struct board {
	char *title;
	const char *id_title, *noun; /* "PID" and "processes" */
	struct line *lines;
	size_t n, n_old;
	struct strv notes;
	bool shows_topdown; /* in place of faults and switches */
	bool ended;         /* the target has, and these are its last figures */

	enum column sort;
	bool reversed;
};

/* As --sort takes them. */
extern const char *const column_names[N_COLUMNS];

/* A refresh: begin, ask once for each line that is still there, and end. */
void board_begin(struct board *board);
/* Its figures start as unknown. The pointer lasts until the next call. */
struct line *board_line(struct board *board, int id, uint64_t birth, const char *name);
/*
 * Set the figures from the growth between two totals, which were `before_s` and `now_s` into their
 * session. `before` is NULL at its start. What is in doubt becomes a note.
 */
void board_measure(struct board *board, struct line *line, const struct metrics *now, double now_s,
		   const struct metrics *before, double before_s);
void board_end(struct board *board);

/* Ids and names rise, figures fall, and unknown figures are last either way. */
void board_sort(struct board *board);
/* A column that can be added up, over the lines that have it. */
struct figure board_total(const struct board *board, enum column column);
void board_clear(struct board *board);

static inline bool figure_is_known(const struct figure *figure)
{
	return figure->status <= STATUS_PARTIAL;
}

/* The wall-clock of a session's totals; 0 for NULL. */
double run_seconds(const struct run *run);
