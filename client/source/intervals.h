/* Arithmetic on intervals: counts are added, the higher level is kept, formulas are derived anew.
 */
#pragma once

#include "common/model/result.h"

/* Add the interval that follows `sum`, which may be zeroed. interval_derive must follow. */
void interval_extend(struct interval *sum, const struct interval *next);
/* The same for one that covers the same time on another target. */
void interval_join(struct interval *sum, const struct interval *beside);
/* Take off an interval that has the same start. interval_derive must follow. */
void interval_subtract(struct interval *whole, const struct interval *beginning);
void interval_derive(struct interval *interval);
/* A measure of its size. */
size_t interval_count_values(const struct interval *interval);

/* Merge each two neighbours. */
void run_halve_intervals(struct run *run);
/* Merge the intervals whose middles fall into the same stretch of this length, from `origin_ns`. */
void run_coarsen_intervals(struct run *run, uint64_t origin_ns, uint64_t length_ns);
/* Keep the intervals whose middles lie in the span, and make the totals their sum. */
void run_cut(struct run *run, uint64_t from_ns, uint64_t to_ns);

/*
 * Coarsen a result's intervals, and drop their parts if need be, until a table of them has about
 * this many rows. If even that is too many, drop them. Returns whether anything changed.
 */
bool result_fit_intervals(struct result *result, size_t most_rows);
/* run_cut for each run. Runs that have no interval there are dropped; returns how many are left. */
size_t result_cut(struct result *result, uint64_t from_ns, uint64_t to_ns);
