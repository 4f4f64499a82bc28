/* The sections that pages are made of. Each prints nothing if there is nothing of its kind. */
#pragma once

#include "client/analysis/comparison.h"
#include "client/view/layout/format.h"

/* Of one run, each under a heading of its own. `cpus` is the machine's, or 0. */
void html_timeline(FILE *out, const struct run *run, unsigned cpus);
void html_heat_maps(FILE *out, const struct run *run);
void html_parts(FILE *out, const struct run *run);
void html_latencies(FILE *out, const struct run *run);

/* Of all runs of a variant: its regions, functions and processes. */
void html_profiles(FILE *out, const struct variant *variant);
/* Its top-down shares. `side` goes into the title, unless it is NULL. */
void html_slots(FILE *out, const struct variant *variant, const char *side);
/* Time per group and per row, of a variant that has rows. */
int html_rows(FILE *out, const struct variant *variant, struct error *err);

/* Returns whether the variants, of which there is at least one, scan a numeric parameter. */
bool html_scan(FILE *out, const struct result *result, const struct strv *metrics);
/* The outcome of the gates, and then each judgement. */
void html_verdict(FILE *out, const struct comparison *comparison);

/* Parts of one sort are drawn together. */
enum part_sort {
	SORT_CPU,
	SORT_THREAD,
	SORT_PROCESS,
	SORT_FUNCTION,
	SORT_REGION,
	SORT_OTHER
};

enum part_sort html_part_sort(const struct part *part);
/* "CPU", "thread" and so on. */
const char *html_sort_noun(enum part_sort sort);
/* "CPU 3", "gzip (1234)" and so on. The caller frees it. */
char *html_part_name(const struct part *part);
/* How busy a part was, to rank it by: a CPU's busy time, else its first time or its first count. */
const struct value *html_part_activity(const struct part *part);
