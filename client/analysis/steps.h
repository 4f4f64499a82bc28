/*
 * Where a series changes its level: binary segmentation (Scott and Knott, 1974) by Student's t,
 * and a test of two steps at once where one alone does not stand out. The risk of a false step is
 * shared among all the places that are tried.
 */
#pragma once

#include <stddef.h>

/* A stretch of the series between two steps. */
struct level {
	size_t start;    /* the index of its first number */
	double *numbers; /* less the lone spikes */
	size_t n;
};

struct levels {
	struct level *items; /* in order; at least one */
	size_t n;
	double stdev, freedom; /* of the numbers about their levels; both 0 for one number */
};

/* n is at least 1. The noise is taken to be `least_stdev` or more. */
struct levels levels_find(const double *numbers, size_t n, double least_stdev);
void levels_clear(struct levels *levels);
