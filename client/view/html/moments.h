/* A run's intervals, merged into no more columns than a plot has room for, and their numbers. */
#pragma once

#include "client/view/html/plot.h"
#include "common/model/result.h"

/* How a metric is drawn over time. It borrows from the run. */
struct curve {
	const struct value *first; /* for its name, unit and kind */
	struct formula *formula;   /* NULL unless the intervals have its inputs */
	struct strv inputs;
	double ceiling; /* for busy CPUs, how many there are; else 0 */
	int rank;
};

struct curves {
	struct curve *items;
	size_t n;
};

/*
 * One for each metric of the intervals, or of their parts, that is ever known: busy time, ratios,
 * then counts. `cpus` is the most that one of them can keep busy, or 0 if that is not known.
 */
struct curves curves_of(const struct run *run, bool of_parts, unsigned cpus);
void curves_clear(struct curves *curves);
/* That of the axis. */
const char *curve_unit(const struct curve *curve);
/* A number on that axis, in words. */
struct label curve_text(const struct curve *curve, double number);
/* figure_begin, with the unit, and if values are `merged` by time alone, a word on that. */
void curve_begin_figure(FILE *out, const struct curve *curve, bool merged);

/* Which intervals go into which column. */
struct columns {
	const struct run *run;
	size_t n, each; /* columns, and the usual number of intervals in one */
	size_t *starts; /* the first interval of each, and then their number */
	struct axis time;
};

struct columns columns_of(const struct run *run, size_t most);
/* The ends of column i, in seconds. */
struct extent columns_span(const struct columns *columns, size_t i);
void columns_clear(struct columns *columns);

/* One curve over one column. Zeroed, it is empty. */
struct moment {
	/* After moment_finish. The number is a total over its time, or a formula over sums. */
	double number;
	enum mark mark;
	struct extent range; /* of the single intervals */

	double sum, seconds;
	size_t n_known;
	struct metrics inputs;
	bool has_unknown, has_pause;
};

/* `metrics` are those of interval i, or of one of its parts. */
void moment_add(struct moment *moment, const struct curve *curve, const struct run *run, size_t i,
		const struct metrics *metrics);
void moment_finish(struct moment *moment, const struct curve *curve, const struct columns *columns);

/*
 * The line that names the peak, and for the page's script the words for every moment. There are
 * columns->n of them in each row. `names` are those of the rows, or NULL for a single one.
 */
void moments_print(FILE *out, const struct moment *moments, const struct curve *curve,
		   const struct columns *columns, const struct strv *names);
/* The index of the highest, by its number or else by its highest single interval. */
size_t moments_peak(const struct moment *moments, size_t n, bool of_intervals);
