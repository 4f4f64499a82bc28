/* A run's intervals, merged into no more selections of time than a plot has room for. */
#pragma once

#include "client/view/html/axis.h"
#include "common/model/result.h"

/* How a metric is drawn over time. It borrows from the run. */
struct gauge {
	const char *name;
	const char *remark; /* on what it includes; may be NULL */
	bool is_rate;       /* an amount, to be divided by time; else a quotient already */
	char below[128];  /* the metric that a ratio divides by; empty if it is weighted by time */
	char unit[16];    /* for the axis */
	char meaning[64]; /* such as "per second" */
};

struct gauges {
	struct gauge *items;
	size_t n;
};

/* One for each metric of the intervals, or of their parts, that is ever known. Ratios are first. */
struct gauges gauges_of(const struct run *run, bool of_parts);
void gauges_clear(struct gauges *gauges);
/* figure_begin, with the unit, and if values are `merged` by time alone, a word on that. */
void gauge_begin_figure(FILE *out, const struct gauge *gauge, bool merged);

/* One gauge over some intervals. Zeroed, it is empty. */
struct selection {
	double sum, weight;
	struct extent range; /* of the single intervals */
	enum status status;  /* the worst of the known ones */
	bool has_unknown;
};

/* `metrics` are the interval's, or those of one of its parts. */
void selection_add(struct selection *selection, const struct gauge *gauge,
		   const struct interval *interval, const struct metrics *metrics);
/* Partial if it lacks some intervals, and not counted if it lacks all. */
enum status selection_status(const struct selection *selection);
/* A total over its time, or a ratio of sums: never a plain mean of quotients. */
double selection_number(const struct selection *selection);

/* Which intervals go into which selection. */
struct slicing {
	const struct run *run;
	size_t n, each; /* selections, and intervals in each but the last */
	struct axis time;
};

struct slicing slicing_of(const struct run *run, size_t most);
/* The ends of selection i, in seconds. */
struct extent slicing_span(const struct slicing *slicing, size_t i);
