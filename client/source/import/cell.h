/* What perf stat said of one event on one CPU or thread, and the value that follows from it. */
#pragma once

#include "client/source/import/catalog.h"
#include "common/model/value.h"

#define REASON_UNREAD "perf printed <not counted>"

/* Zeroed, perf said nothing. */
struct cell {
	bool present;
	/* COUNTED, or the lack that perf reported. NOT_COUNTED here has an unknown enabled time. */
	enum status status;
	/* From text, only running_ns is exact: perf prints the rest rounded. */
	struct reading reading;
	double printed;       /* from text: the number, which perf has scaled */
	bool unread;          /* from text: <not counted>, with no enabled time */
	bool has_shares_only; /* the text has no running time: the reading's times are to scale */
	bool is_rough; /* the percentage is too coarse to tell the count or the enabled time */
	double relative_error; /* of the mean of several runs */
	uint32_t n_runs;       /* 0 if the text does not say */
};

/* The cells of one place. */
struct cell_row {
	const struct cell *cells; /* by event */
	size_t n;
	bool from_text;
	bool on_one_cpu;
};

/*
 * Append the metric's value, unless none of its events has a cell. Returns whether it had to guess
 * that text from several kinds of core is about a task, rather than about CPUs.
 */
bool cell_row_evaluate(const struct cell_row *row, const struct catalog_metric *metric,
		       struct metrics *into);
